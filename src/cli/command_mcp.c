#include "cli/commands.h"
#include "mcp/mcp.h"
#include "task/task.h"

#include <unistd.h>

enum { USUAL_JOBS = 32 };

static bool check_options(Options *options, McpOptions *mcp, Error *error)
{
    int jobs = USUAL_JOBS;
    int level = LEVEL_FETCHES;
    if (options->operands.count || options->has_separator || options->code || options->file || options->run.is_raw ||
        options->run.serves_many || options->is_dry_run)
        return fail(error, "mcp takes its requests from stdin, and no code, --raw, --jsonl or --dry-run");
    if (options->jobs && !parse_whole(options->jobs, 1, JOBS_MAX, &jobs))
        return fail(error, "--jobs takes a whole number from 1 to %d", JOBS_MAX);
    if (options->level_max &&
        (!options->offers_tasks || !parse_whole(options->level_max, LEVEL_READS, LEVEL_UNCHECKED, &level)))
        return fail(error, "--max-level takes 1, 2, 3 or 4, and needs --tasks");
    if (options->run.audit_fd == STDOUT_FILENO)
        return fail(error, "--audit-fd: stdout is the client's; use 2, or 3 and above");
    *mcp = (McpOptions){(unsigned)jobs, options->offers_tasks, (unsigned)level};
    options->run.serves_many = true;
    return true;
}

int command_mcp(Arena *arena, Options *options)
{
    Error error;
    McpOptions mcp;
    if (settle_run_options(arena, options, "--tasks --max-level --session", &error) &&
        check_options(options, &mcp, &error))
        return serve_mcp(arena, &options->run, mcp);
    warn_user("%s", error.message);
    return EXIT_JAILEXEC_FAILED;
}
