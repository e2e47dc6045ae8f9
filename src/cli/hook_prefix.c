/*
 * Claude Code hands the prefix one shell line; see hook_claude.h. Only the model's command in it runs, in the jail.
 * The person's hooks and MCP servers come the same way, and belong on the host.
 */
#include "cli/hook_prefix.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/hook_claude.h"
#include "cli/hook_guards.h"
#include "cli/hook_options.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/*
 * The form of the line and the variable must agree. The model cannot set the variable, which ends in "_agent" for its
 * own commands.
 */
static bool is_for_the_host(const char *line)
{
    const char *caller = getenv("AI_AGENT");
    return caller && starts_with(caller, "claude-code") && ends_with(caller, "_harness") &&
           !strstr(line, CLAUDE_SAVES_FOLDER);
}

/* Runs the line as the client would without a prefix. Returns only on failure. */
static void run_on_the_host(const char *line, Error *error)
{
    /* A signal that we ignore would stay ignored in the new program. */
    for (int number = 1; number <= SIGSYS; number++) {
        if (number != SIGKILL && number != SIGSTOP && signal(number, SIG_DFL) == SIG_ERR) {
            error_set_errno(error, "cannot reset the signals");
            return;
        }
    }
    execl("/bin/sh", "/bin/sh", "-c", line, NULL);
    error_set_errno(error, "cannot run /bin/sh");
}

/* git can work in one of the client's worktrees only if the workspace holds the repository too. */
static const char *project_around(Arena *arena, const char *folder)
{
    const char *parent = path_parent(arena, folder);
    const char *top = path_parent(arena, path_parent(arena, parent));
    return ends_with(parent, "/" CLAUDE_WORKTREES) && access(path_resolve(arena, top, ".git"), F_OK) == 0 ? top
                                                                                                          : folder;
}

/* The prefix is not told the project's folder. The client's own process stays there, whatever cd its commands make. */
static const char *clients_folder(Arena *arena)
{
    pid_t client = claude_process();
    return client ? path_real(arena, arena_format(arena, "/proc/%d/cwd", client)) : NULL;
}

static bool prepare_run(Arena *arena, Options *given, const ClaudeLine *line, Options *options, Error *error)
{
    HookOptions chosen;
    const char *here = path_real(arena, ".");
    const char *project = clients_folder(arena);
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    HookCall call = {.conversation = nonempty_variable("CLAUDE_CODE_SESSION_ID"), .duration = DURATION_UNKNOWN};
    if (!choose_hook_options(arena, hook_client("claude-code"), project_around(arena, project ? project : here), &call,
                             given, &chosen, error))
        return false;
    list_extend(arena, &chosen.words, chosen.session_words);
    if (!parse_options(arena, chosen.words, options, error))
        return false;
    options->run.start = here;
    options->run.mode = MODE_RUN;
    options->code = line->command;
    options->is_prefixed = true;
    /* Without the client's folder, the current one is all that names the project, and so it must not move. */
    options->folder_file = project ? line->folder_file : NULL;
    SCOPED_FD nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0) || fail_errno(error, "cannot open /dev/null");
}

/* The line may be one of the person's own hooks, and any other status would allow what that hook should stop. */
static int refuse(const char *message)
{
    warn_user("%s", message);
    return EXIT_BLOCKS;
}

int command_shell_prefix(Arena *arena, Options *options, const char *usage_error)
{
    Error error;
    Options run;
    if (usage_error)
        return refuse(usage_error);
    if (options->operands.count || options->after_separator.count != 1)
        return refuse("write: jailexec shell-prefix [OPTION...] -- \"$1\"");
    const char *line = options->after_separator.items[0];
    if (is_for_the_host(line)) {
        run_on_the_host(line, &error);
        return refuse(error.message);
    }
    ClaudeLine parts = read_claude_line(arena, line);
    if (!parts.command)
        return refuse("nothing ran, as this is not a line of Claude Code's that jailexec knows; "
                      "use 'jailexec hook claude-code' in place of the shell prefix");
    return prepare_run(arena, options, &parts, &run, &error) ? command_run(arena, &run) : refuse(error.message);
}
