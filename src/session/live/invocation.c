#include "session/live/invocation.h"

#include "base/fd.h"
#include "session/launch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* All is in one line, so that the command's lines keep their numbers. With stderr closed, "set -x" shows none of it. */
#define RUNS_CODE                                                                                         \
    "builtin eval \"$BASH_EXECUTION_STRING\"; { BASH_JAILEXEC=$?; __jailexec_save || :; set +x; } 2>&-; " \
    "builtin exit \"$BASH_JAILEXEC\""
#define RUNS_PROGRAM "builtin trap - EXIT; builtin exec -- \"$@\""

/* Near the end a write fails and a smaller one may still succeed, so a state that gets there may have a gap. */
enum { STATE_ROOM = 2 * SHELL_BYTES_MAX };

const char *script_in_jail(const Use *use)
{
    const char *real = use->call.script;
    return real ? plan_real_path(use->run->arena, &use->run->plan, real) : NULL;
}

static StringList environment_of(const Use *use)
{
    Arena *arena = use->run->arena;
    StringList environment = {0};
    FOR_EACH (variable, use->run->launch.environment)
        LIST_ADD(arena, &environment,
                 starts_with(*variable, "PWD=") ? arena_format(arena, "PWD=%s", use->folder) : *variable);
    return environment;
}

/* The driver's input: two texts, each ended by a NUL. */
static void add_script(const Use *use, Text code, Queue *queue)
{
    const char *restoring =
        shell_restoring(use->run->arena, &use->session->first, &use->assignment.shell, use->call.request.variables);
    queue_add(queue, (Text){restoring, strlen(restoring) + 1});
    queue_add(queue, code);
    queue_add(queue, (Text){"", 1});
}

/* Its size is fixed, so the payload cannot make it hold more memory than a state may have. */
static bool open_script(Invocation *invocation, const Use *use, Text code, size_t room)
{
    Queue script = {0};
    add_script(use, code, &script);
    int file = invocation->command.driver = memfd_create("shell", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_open = file >= 0 && write_all(file, queue_content(&script)) && lseek(file, 0, SEEK_SET) == 0 &&
                   ftruncate(file, (off_t)(script.length + room)) == 0 &&
                   fcntl(file, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
    invocation->state_start = script.length;
    invocation->command.has_driver = true;
    queue_free(&script);
    return is_open || fail_errno(&use->run->error, "cannot pass the command to the shell");
}

static StringList through_bash(const Use *use, const char *what, const char *name, StringList arguments)
{
    Arena *arena = use->run->arena;
    StringList argv = list_split(arena, "bash -c", " ");
    LIST_ADD(arena, &argv,
             arena_format(arena, ". %s; %s", shell_quote(arena, use->session->drivers[LANGUAGE_BASH]), what));
    LIST_ADD(arena, &argv, name);
    list_extend(arena, &argv, arguments);
    return argv;
}

static bool invoke_bash(Invocation *invocation, const Use *use)
{
    Run *run = use->run;
    const char *script = script_in_jail(use);
    invocation->command.argv = through_bash(use, RUNS_CODE, script ? script : "bash", use->call.request.argv);
    /* Many scripts find their own folder by it. */
    if (script)
        LIST_ADD(run->arena, &invocation->command.environment, arena_format(run->arena, "BASH_SOURCE=%s", script));
    if (!open_script(invocation, use, run->submission.code, STATE_ROOM))
        return false;
    invocation->state = use->call.request.is_background ? -1 : invocation->command.driver;
    return true;
}

static bool needs_shell(const Use *use)
{
    return !use->call.request.operation && (!shell_is_new(&use->assignment.shell) || use->call.request.variables.count);
}

static bool invoke_program(Invocation *invocation, const Use *use)
{
    StringList argv = use->call.request.argv;
    invocation->is_ours = needs_shell(use);
    invocation->command.operation = use->call.request.operation;
    invocation->command.argv =
        needs_shell(use) ? through_bash(use, RUNS_PROGRAM " 253>&-", "bash", argv) : argv_in_jail(use->run, argv);
    const char *umask = shell_entry(&use->assignment.shell, "umask");
    invocation->command.has_umask = use->call.request.operation && umask && starts_with(umask, "umask ");
    if (invocation->command.has_umask)
        invocation->command.umask = (mode_t)strtoul(umask + strlen("umask "), NULL, 8) & ACCESSPERMS;
    return !needs_shell(use) || open_script(invocation, use, text_of(""), 0);
}

/* A request's variables are for one cell, so the interpreter must not start with them. */
static bool invoke_interpreter(Invocation *invocation, const Use *use, Cell *cell)
{
    Run *run = use->run;
    Language language = run->assessment.language;
    StringList argv = list_split(run->arena, language == LANGUAGE_PYTHON ? "python3" : "node", " ");
    bool has_shell = !shell_is_new(&use->assignment.shell);
    LIST_ADD(run->arena, &argv, use->session->drivers[language]);
    invocation->command.argv = has_shell ? through_bash(use, RUNS_PROGRAM, "bash", argv) : argv;
    invocation->command.has_driver = true;
    if (has_shell) {
        Use plain = *use;
        plain.call.request.variables = (StringList){0};
        add_script(&plain, text_of(""), &cell->unsent);
    }
    return (channel_pair(&cell->driver, &invocation->command.driver) &&
            fcntl(cell->driver, F_SETFL, O_NONBLOCK) == 0) ||
           fail_errno(&run->error, "cannot make the interpreter's socket");
}

bool invocation_open(Invocation *invocation, const Use *use, Cell *cell)
{
    Run *run = use->run;
    *invocation = NO_INVOCATION;
    invocation->is_ours = true;
    invocation->command.environment = environment_of(use);
    invocation->command.folder = use->real_folder;
    bool is_open = use->call.request.is_program                ? invoke_program(invocation, use)
                   : run->assessment.language == LANGUAGE_BASH ? invoke_bash(invocation, use)
                                                               : invoke_interpreter(invocation, use, cell);
    /* The records name our program, and spare their reader the driver. */
    run->launch.argv = use->call.request.operation ? use->call.request.argv : invocation->command.argv;
    run->launch.argv.count = invocation->is_ours ? 1 : run->launch.argv.count;
    return is_open;
}

/* Bash shares the file's position with us, so that says how much it has written. */
static Text read_state(const Invocation *invocation, Arena *arena)
{
    off_t start = (off_t)invocation->state_start;
    off_t length = lseek(invocation->state, 0, SEEK_CUR) - start;
    if (length <= 0 || length > STATE_ROOM)
        return text_of("");
    char *saved = arena_alloc_unset(arena, (size_t)length, 1);
    return pread(invocation->state, saved, (size_t)length, start) == length ? (Text){saved, (size_t)length}
                                                                            : text_of("");
}

ShellState invocation_changes(Invocation *invocation, const Use *use)
{
    Run *run = use->run;
    ShellState after;
    ShellState changes = {0};
    if (invocation->state < 0)
        return changes;
    Text saved = read_state(invocation, run->arena);
    if (saved.length > SHELL_BYTES_MAX) {
        LIST_ADD(run->arena, &run->warnings, SHELL_TOO_LARGE);
    } else if (shell_read(run->arena, saved, &after)) {
        changes = shell_changes(run->arena, &use->assignment.shell, &after, use->call.request.variables);
        if (*after.folder == '/' && strlen(after.folder) < PATH_MAX && !equal(after.folder, use->folder))
            changes.folder = after.folder;
    } else if (run->outcome.reason != REASON_INPUT && run->outcome.reason != REASON_HOST) {
        LIST_ADD(run->arena, &run->warnings,
                 "bash was replaced or ended before it could save its state, so the folder and the variables are those "
                 "from before this command");
    }
    LIST_ADD(run->arena, &changes.entries, shell_status(run->arena, run->outcome.exit_code));
    invocation->state = -1;
    return changes;
}

void invocation_close(Invocation *invocation)
{
    fd_close(&invocation->command.driver);
    *invocation = NO_INVOCATION;
}
