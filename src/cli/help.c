#include "cli/help.h"

#include "cli/option_table.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *summary;
    const char *forms; /* a line each, without "jailexec NAME"; a tab begins what the form does */
    /* A line each. After a tab comes what it means to this command, where the table's own words would not do. */
    const char *options;
    bool takes_run_options;
    const char *example;
    const char *page;
} CommandHelp;

#define STATE "--state\twhere jailexec keeps its data\n"
#define TABLE "--format\tjsonl (default), or table for people\n"
#define POLICY "--profile\n--policy\n"
#define FILTERS                                                                                                     \
    "--since\n--until\n--agent-id\trequests of this agent\n--session\trequests of this session\n--status\n--rule\n" \
    "--file\n"

static const CommandHelp COMMANDS[] = {
    {"check", "give the policy's verdict on code, and run nothing",
     "[OPTION...]\tcheck all of stdin\n[OPTION...] -c CODE\n[OPTION...] FILE\n[OPTION...] -- PROGRAM [ARG...]\n"
     "[OPTION...] --jsonl\tone verdict for each request",
     "--language\n" POLICY "--approve\n--raw\tprint the findings as a compiler would", true,
     "check --raw --profile low -c 'ls && sudo make install'", "jailexec-check(7)"},
    {"session", "list and stop sessions, and look after their jobs",
     "list\tthe sessions that are running\nstop NAME...\tend them, with all that runs in them\n"
     "jobs NAME\tits background jobs\nlogs NAME JOB\twhat a job has printed\nkill NAME JOB\tend a job\n"
     "publish NAME [HOSTPORT:]PORT\treach that port on your 127.0.0.1",
     "--all\tfor stop: every session\n" TABLE STATE, false, "session list --format table", "jailexec-sessions(7)"},
    {"sandbox", "review, apply or drop the changes that runs have kept",
     "list\tthe sandboxes, and what each holds\ndiff NAME [PATH...]\tprint the changes as a patch\n"
     "apply NAME [PATH...]\twrite them to the workspace\nundo NAME [PATH...]\ttake the last apply back\n"
     "drop NAME [PATH...]\tthrow them away\nfork NAME NEW\tmake an independent copy",
     "--stat\tfor diff: one line a file, and totals\n--json\tfor diff: a record in place of the patch\n"
     "--skip-ignored\tfor diff and apply: leave out what git ignores\n"
     "--force\tfor apply and undo: replace what conflicts, and keep it\n--include-hooks\n"
     "--workspace\twhere the workspace is now, if it has moved\n"
     "--timeout\thow long to wait for a sandbox that is in use\n" TABLE STATE,
     false, "sandbox list --format table", "jailexec-sandbox(7)"},
    {"image", "keep container images for --image",
     "import NAME [FILE]\tan OCI layout, docker save's archive, a root's tar or a folder\n"
     "pull REFERENCE [NAME]\tfetch one from a registry, with skopeo\n"
     "commit SANDBOX NAME\tmake an image of what root has changed there\nlist\tthe images\ndrop NAME...\tremove them",
     "--disk\tthe most that an image may unpack to\n--timeout\thow long to wait for a sandbox that is in use\n" TABLE
         STATE,
     false, "image list --format table", "jailexec-images(7)"},
    {"mcp", "serve the jail to an agent, as an MCP server on stdin and stdout", "[OPTION...]",
     POLICY "--workspace\n--sandbox\n--session\tthe session of calls that name none\n"
            "--jobs\tcalls to run at once (default 32)\n--tasks\toffer the tool execute_task\n"
            "--max-level\tthe highest level of a task (default 3)",
     true, "mcp --profile medium --agent-id desktop", "jailexec-agents(7)"},
    {"hook", "jail the shell commands of Claude Code, Codex or Gemini",
     "claude-code|codex|gemini [OPTION...]\tfor the client's settings",
     "--profile\tthe default here is dev\n--policy\n--no-session\tgive each command a jail of its own\n--idle", true,
     "hook claude-code --allow-host '*.example.com'", "jailexec-agents(7)"},
    {"shell-prefix", "the same, as Claude Code's CLAUDE_CODE_SHELL_PREFIX", "[OPTION...] -- LINE",
     "--profile\tthe default here is dev\n--policy\n--no-session\tgive each command a jail of its own\n--idle", true,
     "shell-prefix -- \"$1\"", "jailexec-agents(7)"},
    {"task", "let a whole agent work in the jail, on copies of your files", "[OPTION...] DESCRIPTION [FILE...]",
     "--agent\tclaude-code, opencode or one that a policy describes\n"
     "--level\t1 reads, 2 writes, 3 (default) fetches, 4 only audits\n--output\ta new folder for the results\n"
     "--policy\n--timeout",
     true, "task 'summarise this table' sales.csv", "jailexec-agents(7)"},
    {"policy", "show, test or draft a policy",
     "show [OPTION...] [FILE...]\tprint the policy in force, as a policy file\n"
     "lint [OPTION...] [FILE...]\ttest the files and their examples\n"
     "suggest [OPTION...]\tdraft one from the records of --audit-only",
     POLICY "--agent-id\tthe policy, or the records, of this agent\n--since\tfor suggest: records from then on\n" STATE,
     false, "policy show --profile dev", "jailexec-policy(5)"},
    {"log", "read, verify, merge and prune the stored records",
     "[OPTION...]\tprint them\nverify\tprove that none was changed or removed\nhead\tprint a checkpoint for verify\n"
     "export\tprint them for another program\nimport [FILE...]\tadd another machine's\nprune\tremove the old ones",
     FILTERS "--type\n--format\tjsonl (default), or table for people; for export also cypher\n"
             "--head\tfor verify: what head printed, or a file of it\n--older-than\tfor prune; the default is 30d\n"
             "--sandboxes\tfor prune: also drop old sandboxes that hold no work\n"
             "--force\twith --sandboxes: also those that keep files that an apply replaced\n" STATE,
     false, "log --since 2h --status denied --format table", "jailexec-ledger(7)"},
    {"agent", "show each agent's trust and quota, and end a quarantine",
     "list\tevery agent that the ledger knows\nshow ID\tone of them\nrelease ID\tend its quarantine",
     TABLE POLICY STATE, false, "agent list --format table", "jailexec-ledger(7)"},
    {"report", "sum the ledger up in one HTML page", "[OPTION...] [FILE]", FILTERS STATE, false,
     "report --since 7d week.html", "jailexec-ledger(7)"},
    {"metrics", "print the ledger's counters for Prometheus", "[OPTION...]", STATE, false, "metrics",
     "jailexec-ledger(7)"},
    {"doctor", "try each layer of the jail here, and say how to mend what is missing", "[OPTION...]",
     "--json\tprint records\n" STATE, false, "doctor", "jailexec-install(7)"},
};

static const char RUN_USAGE[] = "Check code against a policy, run it in a jail, and print JSON-lines audit records.\n"
                                "\n"
                                "Usage:\n"
                                "  agent | jailexec [OPTION...]          all of stdin is one script\n"
                                "  jailexec [OPTION...] -c CODE\n"
                                "  jailexec [OPTION...] FILE [-- ARG...] any operand with a '.' or '/'\n"
                                "  jailexec [OPTION...] -- PROGRAM [ARG...]\n"
                                "  agent | jailexec [OPTION...] --jsonl  many requests\n";

static const char RUN_EPILOGUE[] =
    "\nExit status: the payload's own; 128+N after signal N, 137 over a limit; 124 on timeout;\n"
    "125 if jailexec failed; 126 if refused. See jailexec(1).\n";

static const CommandHelp *command_named(const char *name)
{
    for (const CommandHelp *command = COMMANDS; name && command < COMMANDS + COUNT_OF(COMMANDS); command++)
        if (equal(command->name, name))
            return command;
    return NULL;
}

bool is_command(const char *word)
{
    return command_named(word);
}

HelpCommand help_command(const char *command)
{
    HelpCommand asking;
    (void)snprintf(asking.line, sizeof asking.line, "jailexec %s%s--help", command ? command : "", command ? " " : "");
    return asking;
}

static void add_option(Builder *text, const OptionSpec *spec, const char *help)
{
    builder_format(text, "  %-24s %s\n", arena_format(text->arena, "%s %s", spec->name, spec->value ? spec->value : ""),
                   help);
}

static void add_table(Builder *text, bool is_whole)
{
    bool is_shown = false;
    for (const OptionSpec *spec = OPTIONS; spec->help; spec++) {
        is_shown = spec->kind == HEADING ? is_whole || spec->is_for_runs : is_shown;
        if (is_shown && spec->kind == HEADING)
            builder_format(text, "\n%s:\n", spec->help);
        else if (is_shown)
            add_option(text, spec, spec->help);
    }
}

static void add_forms(Builder *text, const CommandHelp *command)
{
    StringList forms = list_split(text->arena, command->forms, "\n");
    FOR_EACH (form, forms) {
        StringList parts = list_split(text->arena, *form, "\t");
        const char *line = arena_format(text->arena, "jailexec %s %s", command->name, parts.items[0]);
        builder_add_string(text, parts.count > 1 ? arena_format(text->arena, "  %-38s  %s\n", line, parts.items[1])
                                                 : arena_format(text->arena, "  %s\n", line));
    }
}

static void add_command(Builder *text, const CommandHelp *command)
{
    builder_format(text, "jailexec %s: %s\n\nUsage:\n", command->name, command->summary);
    add_forms(text, command);
    builder_add_string(text, "\nOptions:\n");
    StringList options = list_split(text->arena, command->options, "\n");
    FOR_EACH (option, options) {
        StringList parts = list_split(text->arena, *option, "\t");
        const OptionSpec *spec = option_named(text_of(parts.items[0]));
        add_option(text, spec, parts.count > 1 ? parts.items[1] : spec->help);
    }
    if (command->takes_run_options)
        builder_add_string(text,
                           "It also takes the options for the policy, the limits and the jail; see jailexec --help.\n");
    builder_format(text, "\nExample:\n  jailexec %s\n\nSee %s.\n", command->example, command->page);
}

static void add_overview(Builder *text, bool is_whole)
{
    builder_add_string(text, RUN_USAGE);
    builder_add_string(text, "\nOther commands, each with its own --help:\n");
    for (const CommandHelp *command = COMMANDS; command < COMMANDS + COUNT_OF(COMMANDS); command++) {
        if (is_whole)
            add_forms(text, command);
        else
            builder_format(text, "  %-13s %s\n", command->name, command->summary);
    }
    add_table(text, is_whole);
    builder_add_string(text, RUN_EPILOGUE);
}

Text help_text(Arena *arena, const char *topic)
{
    Builder text = {.arena = arena};
    const CommandHelp *command = command_named(topic);
    if (command)
        add_command(&text, command);
    else
        add_overview(&text, topic && equal(topic, "all"));
    return builder_text(&text);
}
