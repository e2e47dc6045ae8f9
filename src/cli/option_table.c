#include "cli/option_table.h"

#define IN(member) offsetof(Options, member)

/* A SETTING is the policy field that has its name for a flag. Without a value, it turns that field on. */
const OptionSpec OPTIONS[] = {
    {HEADING, .help = "Input", .is_for_runs = true},
    {STRING, "-c", "CODE", IN(code), "the code itself"},
    {STRING, "--code", "FILE", IN(file), "a file of code, whatever its name"},
    {STRING, "--language", "NAME", IN(language), "bash, python or node; else it is detected"},
    {SWITCH, "--jsonl", NULL, IN(run.serves_many), "read one JSON request a line from stdin"},
    {STRING, "--jobs", "N", IN(jobs), "requests to run at once (default 1, in order)"},

    {HEADING, .help = "Policy", .is_for_runs = true},
    {STRING, "--profile", "NAME", IN(run.sources.profile), "high, medium (default), low, build, dev, task or auto"},
    {STRING, "--risk-level", "NAME", IN(run.sources.profile), "the same as --profile"},
    {LIST, "--policy", "FILE", IN(policy_files), "an INI file laid over the profile; repeatable"},
    {LIST, "--approve", "RULE", IN(run.approved), "let an 'ask' rule through; repeatable"},
    {SWITCH, "--audit-only", NULL, IN(run.is_audit_only), "report findings but refuse nothing; the jail still holds"},
    {STRING, "--agent-id", "ID", IN(run.agent), "who is asking; turns on the ledger, trust and quotas"},
    {STRING, "--justification", "TEXT", IN(run.justification), "why, for the records"},
    {SWITCH, "--trust-request-ids", NULL, IN(run.trusts_request_ids), "believe the agent_id of requests"},

    {HEADING, .help = "Limits (times take s m h, sizes k m g)", .is_for_runs = true},
    {SETTING, "--timeout", "TIME", .help = "wall time"},
    {SETTING, "--memory", "SIZE", .help = "real memory of all processes"},
    {SETTING, "--cpu", "CORES", .help = "cores; times the timeout, the CPU time"},
    {SETTING, "--processes", "N", .help = "processes at once"},
    {SETTING, "--disk", "SIZE", .help = "scratch space, and each file"},
    {SETTING, "--max-output", "SIZE", .help = "output kept in the result, of each stream"},

    {HEADING, .help = "The jail", .is_for_runs = true},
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

    {HEADING, .help = "The network", .is_for_runs = true},
    {SETTING, "--network", "MODE", .help = "none, loopback, allowlist or public"},
    {SETTING, "--allow-host", "HOST[:PORT]", .help = "a name, *.name, address or range to reach; repeatable"},
    {SETTING, "--deny-host", "HOST[:PORT]", .help = "never reach it, whatever allows it; repeatable"},
    {SETTING, "--credential", "NAME=HOST[,HOST]",
     .help = "let requests to those hosts use a variable, unseen; repeatable"},
    {SETTING, "--allow-http", "RULE", .help = "only such requests to a host: 'GET example.com/docs/**'; repeatable"},
    {SETTING, "--allow-private", "CIDR", .help = "let allowed names lead into this private range"},
    {SETTING, "--publish", "[HOSTPORT:]PORT", .help = "reach that port of the jail on your 127.0.0.1; repeatable"},
    {SETTING, "--lend-socket", "PATH", .help = "let it connect, as you, to this Unix socket; repeatable"},

    {HEADING, .help = "Images", .is_for_runs = true},
    {SETTING, "--image", "NAME", .help = "take the system from this image, and not from the host"},
    {SETTING, "--root", .help = "be user 0 in a copy-on-write image"},

    {HEADING, .help = "Sessions", .is_for_runs = true},
    {STRING, "--session", "NAME", IN(run.session.name), "one jail for many commands; the first use starts it"},
    {SETTING, "--idle", "TIME", .help = "end the session after so long without a command (default 30m)"},
    {SWITCH, "--background", NULL, IN(is_background), "return at once, and let the command go on as a job"},

    {HEADING, .help = "Keeping changes", .is_for_runs = true},
    {STRING, "--sandbox", "NAME", IN(run.sandbox), "keep the changes, /tmp and the home between runs"},
    {SWITCH, "--apply", NULL, IN(run.applies), "apply the changes if the run succeeds; this can be undone"},
    {SWITCH, "--include-hooks", NULL, IN(run.includes_hooks),
     "let changes to git hooks and other files that the host runs stay"},
    {STRING, "--state", "DIR", IN(run.state), "where sandboxes, images and the ledger are kept"},
    {SWITCH, "--stat", NULL, IN(wants_stat), "for 'sandbox diff': one line a file, and totals"},
    {SWITCH, "--json", NULL, IN(wants_json), "print 'sandbox diff' or 'doctor' as records"},

    {HEADING, .help = "Reading the ledger"},
    {STRING, "--since", "WHEN", IN(filter.since), "records from a date, or from a time ago such as 2h or 7d"},
    {STRING, "--until", "WHEN", IN(filter.until), "records from before a date, or a time ago"},
    {STRING, "--status", "STATUS", IN(filter.status), "requests that ended so"},
    {STRING, "--rule", "RULE", IN(filter.rule), "requests that met this rule, family of rules or alert"},
    {STRING, "--file", "PATH", IN(filter.file), "requests that changed this file, or any in this folder"},
    {STRING, "--type", "TYPE", IN(filter.type), "only records of this type"},
    {STRING, "--head", "CHECKPOINT", IN(head), "for 'log verify': what 'log head' printed, or a file of it"},
    {STRING, "--older-than", "WHEN", IN(older_than), "for 'log prune'; the default is 30d"},
    {SWITCH, "--sandboxes", NULL, IN(prunes_sandboxes), "for 'log prune': also drop old sandboxes that hold no work"},

    {HEADING, .help = "Tasks"},
    {SWITCH, "--tasks", NULL, IN(offers_tasks), "for 'mcp': offer the tool execute_task"},
    {STRING, "--max-level", "N", IN(level_max), "for 'mcp': the highest level of a task (default 3)"},
    {STRING, "--agent", "NAME", IN(task_agent), "for 'task': claude-code, opencode or a policy's"},
    {STRING, "--level", "N", IN(level), "for 'task': 1 reads, 2 writes, 3 (default) fetches, 4 only audits"},
    {STRING, "--output", "DIR", IN(output), "for 'task': a new folder for the results"},

    {HEADING, .help = "Other commands"},
    {SWITCH, "--no-session", NULL, IN(wants_no_session), "for a hook: give each command a jail of its own"},
    {STRING, "--conversation", "NAME", IN(conversation), "written by a hook: use the session of that conversation"},
    {SWITCH, "--all", NULL, IN(stops_all), "for 'session stop': all that live"},
    {SWITCH, "--skip-ignored", NULL, IN(skips_ignored), "for 'sandbox diff' and 'apply': leave out what git ignores"},
    {SWITCH, "--force", NULL, IN(is_forced), "for 'sandbox apply' and 'undo': replace what conflicts, and keep it"},
    {STRING, "--format", "NAME", IN(format), "jsonl (default), table or cypher"},

    {HEADING, .help = "Output", .is_for_runs = true},
    {SWITCH, "--raw", NULL, IN(run.is_raw), "pass stdout and stderr through instead of printing records"},
    {SWITCH, "--tty", NULL, IN(run.has_terminal),
     "give the payload a terminal, relayed to yours; also -t; implies --raw"},
    {STRING, "--audit-fd", "N", IN(audit_fd), "write the records to this descriptor"},
    {SWITCH, "--ledger", NULL, IN(run.wants_ledger), "store the records, even without an agent id"},
    {SWITCH, "--stream", NULL, IN(run.streams), "also print output and sample records while it runs"},
    {SWITCH, "--dry-run", NULL, IN(is_dry_run), "print the check and the plan of the jail; run nothing"},
    {SWITCH, "--help", NULL, IN(wants_help), "describe one command"},
    {SWITCH, "--version", NULL, IN(wants_version), "print the version"},
    {0},
};

const OptionSpec *option_named(Text name)
{
    if (text_is(name, "-h"))
        name = text_of("--help");
    if (text_is(name, "-t"))
        name = text_of("--tty");
    for (const OptionSpec *spec = OPTIONS; spec->help; spec++)
        if (spec->name && text_is(name, spec->name))
            return spec;
    return NULL;
}
