#include "cli/options.h"
#include "base/process.h"

#include <stdlib.h>

typedef enum { SWITCH, STRING, LIST, SETTING, HEADING } OptionKind;

typedef struct {
    OptionKind kind;
    const char *name;
    const char *value; /* its name in the help */
    size_t offset;
    const char *help;
} OptionSpec;

#define IN(member) offsetof(Options, member)

/* A SETTING is the policy field that has its name for a flag. Without a value, it turns that field on. */
static const OptionSpec OPTIONS[] = {
    {HEADING, .help = "Input"},
    {STRING, "-c", "CODE", IN(code), "the code itself"},
    {STRING, "--code", "FILE", IN(file), "a file of code, whatever its name"},
    {STRING, "--language", "NAME", IN(language), "bash, python or node; else it is detected"},
    {SWITCH, "--jsonl", NULL, IN(run.serves_many), "read one JSON request a line from stdin"},
    {STRING, "--jobs", "N", IN(jobs), "requests to run at once (default 1, in order)"},

    {HEADING, .help = "Policy"},
    {STRING, "--profile", "NAME", IN(run.sources.profile), "high, medium (default), low, build, dev, task or auto"},
    {STRING, "--risk-level", "NAME", IN(run.sources.profile), "the same as --profile"},
    {LIST, "--policy", "FILE", IN(policy_files), "an INI file laid over the profile; repeatable"},
    {LIST, "--approve", "RULE", IN(run.approved), "let an 'ask' rule through; repeatable"},
    {SWITCH, "--audit-only", NULL, IN(run.is_audit_only), "report findings but refuse nothing; the jail still holds"},
    {STRING, "--agent-id", "ID", IN(run.agent), "who is asking; turns on the ledger, trust and quotas"},
    {STRING, "--justification", "TEXT", IN(run.justification), "why, for the records"},
    {SWITCH, "--trust-request-ids", NULL, IN(run.trusts_request_ids), "believe the agent_id of requests"},

    {HEADING, .help = "Limits (times take s m h, sizes k m g)"},
    {SETTING, "--timeout", "TIME", .help = "wall time"},
    {SETTING, "--memory", "SIZE", .help = "real memory of all processes"},
    {SETTING, "--cpu", "CORES", .help = "cores; times the timeout, the CPU time"},
    {SETTING, "--processes", "N", .help = "processes at once"},
    {SETTING, "--disk", "SIZE", .help = "scratch space, and each file"},
    {SETTING, "--max-output", "SIZE", .help = "output kept in the result, of each stream"},

    {HEADING, .help = "The jail"},
    {SETTING, "--isolation", "MODE", .help = "auto (default), namespaces, landlock or none"},
    {SETTING, "--watch-files", "WHEN", .help = "note changes to files: auto (if records are kept), always or never"},
    {STRING, "--cgroup", "PATH", IN(run.cgroup), "a cgroup v2 folder to enforce the limits below, or none"},
    {SETTING, "--workspace", "DIR", .help = "the folder to work in (default: this one)"},
    {STRING, "--start-in", "DIR", IN(run.start), "a folder of the workspace to start in"},
    {SETTING, "--workspace-mode", "MODE", .help = "rw, cow, ro or none"},
    {SETTING, "--layer", "KIND", .help = "how cow is done: auto (default), overlay or copy"},
    {SETTING, "--ro", "PATH", .help = "show a host path, read-only; repeatable"},
    {SETTING, "--rw", "PATH", .help = "show a host path, writable; repeatable"},
    {SETTING, "--mask", "PATH", .help = "make a path unreadable; repeatable"},
    {SETTING, "--guard", "PATH", .help = "keep a path as it is, even a missing one; repeatable"},
    {SETTING, "--env", "NAME[=VALUE]", .help = "pass a variable in; repeatable"},
    {SETTING, "--caller-settings", "WHETHER", .help = "carry in your git settings, mirrors and authorities: yes or no"},
    {SETTING, "--secret", "NAME", .help = "pass a variable in, and blank its value in all output"},
    {SETTING, "--network", "MODE", .help = "none, loopback, allowlist or public"},
    {SETTING, "--allow-host", "HOST[:PORT]", .help = "a name, *.name, address or range to reach; repeatable"},
    {SETTING, "--deny-host", "HOST[:PORT]", .help = "never reach it, whatever allows it; repeatable"},
    {SETTING, "--credential", "NAME=HOST[,HOST]",
     .help = "let requests to those hosts use a variable, unseen; repeatable"},
    {SETTING, "--allow-http", "RULE", .help = "only such requests to a host: 'GET example.com/docs/**'; repeatable"},
    {SETTING, "--allow-private", "CIDR", .help = "let allowed names lead into this private range"},
    {SETTING, "--publish", "[HOSTPORT:]PORT", .help = "reach that port of the jail on your 127.0.0.1; repeatable"},
    {SETTING, "--lend-socket", "PATH", .help = "let it connect, as you, to this Unix socket; repeatable"},

    {HEADING, .help = "Images"},
    {SETTING, "--image", "NAME", .help = "take the system from this image, and not from the host"},
    {SETTING, "--root", .help = "be user 0 in a copy-on-write image"},

    {HEADING, .help = "Sessions"},
    {STRING, "--session", "NAME", IN(run.session.name), "one jail for many commands; the first use starts it"},
    {SETTING, "--idle", "TIME", .help = "end the session after so long without a command (default 30m)"},
    {SWITCH, "--background", NULL, IN(is_background), "return at once, and let the command go on as a job"},
    {SWITCH, "--no-session", NULL, IN(wants_no_session), "for a hook: give each command a jail of its own"},
    {STRING, "--conversation", "NAME", IN(conversation), "written by a hook: use the session of that conversation"},
    {SWITCH, "--all", NULL, IN(stops_all), "for 'session stop': all that live"},

    {HEADING, .help = "Keeping changes"},
    {STRING, "--sandbox", "NAME", IN(run.sandbox), "keep the changes, /tmp and the home between runs"},
    {SWITCH, "--apply", NULL, IN(run.applies), "apply the changes if the run succeeds; this can be undone"},
    {SWITCH, "--include-hooks", NULL, IN(run.includes_hooks),
     "let changes to git hooks and other files that the host runs stay"},
    {STRING, "--state", "DIR", IN(run.state), "where sandboxes, images and the ledger are kept"},
    {SWITCH, "--stat", NULL, IN(wants_stat), "for 'sandbox diff': one line a file, and totals"},
    {SWITCH, "--skip-ignored", NULL, IN(skips_ignored), "for 'sandbox diff' and 'apply': leave out what git ignores"},
    {SWITCH, "--force", NULL, IN(is_forced), "for 'sandbox apply' and 'undo': replace what conflicts, and keep it"},
    {SWITCH, "--json", NULL, IN(wants_json), "print 'sandbox diff' or 'doctor' as records"},

    {HEADING, .help = "The ledger"},
    {SWITCH, "--ledger", NULL, IN(run.wants_ledger), "store the records, even without an agent id"},
    {STRING, "--since", "WHEN", IN(filter.since), "records from a date, or from a time ago such as 2h or 7d"},
    {STRING, "--status", "STATUS", IN(filter.status), "requests that ended so"},
    {STRING, "--rule", "RULE", IN(filter.rule), "requests that met this rule, family of rules or alert"},
    {STRING, "--file", "PATH", IN(filter.file), "requests that changed this file, or any in this folder"},
    {STRING, "--type", "TYPE", IN(filter.type), "only records of this type"},
    {STRING, "--head", "CHECKPOINT", IN(head), "for 'log verify': what 'log head' printed, or a file of it"},
    {STRING, "--older-than", "WHEN", IN(older_than), "for 'log prune'; the default is 30d"},
    {SWITCH, "--sandboxes", NULL, IN(prunes_sandboxes), "for 'log prune': also drop old sandboxes that hold no work"},
    {STRING, "--format", "NAME", IN(format), "for 'log export': jsonl (default) or cypher"},

    {HEADING, .help = "Tasks"},
    {SWITCH, "--tasks", NULL, IN(offers_tasks), "for 'mcp': offer the tool execute_task"},
    {STRING, "--max-level", "N", IN(level_max), "for 'mcp': the highest level of a task (default 3)"},
    {STRING, "--agent", "NAME", IN(task_agent), "for 'task': claude-code, opencode or a policy's"},
    {STRING, "--level", "N", IN(level), "for 'task': 1 reads, 2 writes, 3 (default) fetches, 4 only audits"},
    {STRING, "--output", "DIR", IN(output), "for 'task': a new folder for the results"},

    {HEADING, .help = "Output"},
    {SWITCH, "--raw", NULL, IN(run.is_raw), "pass stdout and stderr through instead of printing records"},
    {SWITCH, "--tty", NULL, IN(run.has_terminal),
     "give the payload a terminal, relayed to yours; also -t; implies --raw"},
    {STRING, "--audit-fd", "N", IN(audit_fd), "write the records to this descriptor"},
    {SWITCH, "--stream", NULL, IN(run.streams), "also print output and sample records while it runs"},
    {SWITCH, "--dry-run", NULL, IN(is_dry_run), "print the check and the plan of the jail; run nothing"},
    {SWITCH, "--help", NULL, IN(wants_help), "print this"},
    {SWITCH, "--version", NULL, IN(wants_version), "print the version"},
};

static const char SYNOPSIS[] = "Check code against a policy, run it in a jail, and print JSON-lines audit records.\n"
                               "\n"
                               "Usage:\n"
                               "  agent | jailexec [OPTION...]          all of stdin is one script\n"
                               "  jailexec [OPTION...] -c CODE\n"
                               "  jailexec [OPTION...] FILE [-- ARG...] any operand with a '.' or '/'\n"
                               "  jailexec [OPTION...] -- PROGRAM [ARG...]\n"
                               "  agent | jailexec [OPTION...] --jsonl\n"
                               "  jailexec check ...                    the same inputs; nothing runs\n"
                               "  jailexec mcp [OPTION...]              an MCP server on stdin and stdout\n"
                               "  jailexec task DESCRIPTION [FILE...]   let an agent work on copies of the files\n"
                               "  jailexec hook claude-code|codex|gemini [OPTION...]\n"
                               "  jailexec shell-prefix [OPTION...] -- LINE\n"
                               "  jailexec doctor                       try each layer, and say how to mend it\n"
                               "  jailexec policy show [OPTION...]      the policy in force\n"
                               "  jailexec policy lint [FILE...]        test policy files and their examples\n"
                               "  jailexec policy suggest               a policy from the records of --audit-only\n"
                               "  jailexec log [OPTION...]              the stored records\n"
                               "  jailexec log verify|head|export|prune\n"
                               "  jailexec log import [FILE...]\n"
                               "  jailexec agent list | show ID | release ID\n"
                               "  jailexec metrics                      for Prometheus\n"
                               "  jailexec report [FILE]                one HTML page\n"
                               "  jailexec session list | stop NAME...\n"
                               "  jailexec session jobs NAME | logs NAME JOB | kill NAME JOB | publish NAME PORT\n"
                               "  jailexec sandbox list\n"
                               "  jailexec sandbox diff|apply|undo|drop NAME [PATH...]\n"
                               "  jailexec sandbox fork NAME NEW\n"
                               "  jailexec image import NAME [FILE] | pull REFERENCE [NAME]\n"
                               "  jailexec image commit SANDBOX NAME | list | drop NAME...\n";

static const char EPILOGUE[] =
    "\nExit status: the payload's own; 128+N after signal N, 137 over a limit; 124 on timeout;\n"
    "125 if jailexec failed; 126 if refused. See jailexec(1).\n";

Text usage_text(Arena *arena)
{
    Builder text = {.arena = arena};
    builder_add_string(&text, SYNOPSIS);
    for (const OptionSpec *spec = OPTIONS; spec < OPTIONS + COUNT_OF(OPTIONS); spec++) {
        if (spec->kind == HEADING)
            builder_format(&text, "\n%s:\n", spec->help);
        else
            builder_format(&text, "  %-24s %s\n",
                           arena_format(arena, "%s %s", spec->name, spec->value ? spec->value : ""), spec->help);
    }
    builder_add_string(&text, EPILOGUE);
    return builder_text(&text);
}

static const OptionSpec *spec_named(Text name)
{
    if (text_is(name, "-h"))
        name = text_of("--help");
    if (text_is(name, "-t"))
        name = text_of("--tty");
    for (const OptionSpec *spec = OPTIONS; spec < OPTIONS + COUNT_OF(OPTIONS); spec++)
        if (spec->name && text_is(name, spec->name))
            return spec;
    return NULL;
}

static void store(Arena *arena, const OptionSpec *spec, const char *value, Options *options)
{
    void *slot = (char *)options + spec->offset;
    if (spec->kind == SWITCH)
        *(bool *)slot = true;
    else if (spec->kind == STRING)
        *(const char **)slot = value;
    else if (spec->kind == LIST)
        LIST_ADD(arena, (StringList *)slot, value);
    else
        LIST_ADD(arena, &options->run.sources.flags, (Setting){field_of_flag(spec->name + 2), value ? value : "yes"});
}

/* Takes the option, and its value if that is the next word, from `rest`. */
static bool parse_option(Arena *arena, StringList *rest, Options *options, Error *error)
{
    const char *word = rest->items[0];
    const char *sign = starts_with(word, "--") ? strchr(word, '=') : NULL;
    const OptionSpec *spec = spec_named(sign ? text_between(word, sign) : text_of(word));
    *rest = list_from(*rest, 1);
    if (!spec)
        return fail(error, "unknown option %.100s; see jailexec --help", word);
    if (spec->value ? !sign && !rest->count : sign != NULL)
        return fail(error, "%s %s", spec->name, sign ? "takes no value" : "needs a value");
    const char *value = sign ? sign + 1 : NULL;
    if (!value && spec->value) {
        value = rest->items[0];
        *rest = list_from(*rest, 1);
    }
    /* An unset shell variable must not empty a list of the policy, nor replace code that was given. */
    if (value && !*value && spec->kind != STRING)
        return fail(error, "%s needs a value", spec->name);
    if ((spec->offset == IN(code) && options->code) || (spec->offset == IN(file) && options->file))
        return fail(error, "%s is given twice", spec->name);
    store(arena, spec, value, options);
    LIST_ADD(arena, &options->given, spec->name);
    LIST_ADD(arena, &options->given_values, value);
    return true;
}

bool parse_options(Arena *arena, StringList arguments, Options *options, Error *error)
{
    *options = (Options){.run = {.audit_fd = -1}};
    bool is_valid = true;
    Error later;
    while (arguments.count && !options->has_separator) {
        const char *word = arguments.items[0];
        if (word[0] == '-' && word[1] && !equal(word, "--")) {
            is_valid = parse_option(arena, &arguments, options, is_valid ? error : &later) && is_valid;
            continue;
        }
        options->has_separator = equal(word, "--");
        if (!options->has_separator)
            LIST_ADD(arena, &options->operands, word);
        arguments = list_from(arguments, 1);
    }
    options->after_separator = arguments;
    return is_valid;
}

bool has_no_foreign_option(const Options *options, const char *own, Error *error)
{
    static const char special[] =
        "--since --status --rule --file --type --head --older-than --sandboxes --format --tasks "
        "--max-level --agent --level --output --stat --skip-ignored --force --tty --session --background --all "
        "--no-session --conversation";
    FOR_EACH (name, options->given)
        if (is_word_in(*name, special) && !is_word_in(*name, own))
            return fail(error, "%s is not an option of this command; see jailexec --help", *name);
    return true;
}

bool load_policy_sources(Arena *arena, Options *options, Error *error)
{
    PolicySources *sources = &options->run.sources;
    const char *standing_policy = nonempty_variable("JAILEXEC_POLICY");
    if (!sources->profile)
        sources->profile = nonempty_variable("JAILEXEC_PROFILE");
    if (standing_policy && !policy_add_file(arena, sources, standing_policy, error))
        return false;
    FOR_EACH (file, options->policy_files)
        if (!policy_add_file(arena, sources, *file, error))
            return false;
    return true;
}
