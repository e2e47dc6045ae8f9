#include "meter/leftovers.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/secrets.h"
#include "meter/processes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KILLED_MAX = 20, COMMAND_BYTES = 200 };

/* A descriptor's link has the owner's right to write if the file is open for that. */
static void note_written_files(const Watch *watch, const Process *process, Map *seen, Outcome *outcome)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD fds = openat(watch->jail->handles[HANDLE_PROCESSES], arena_format(&arena, "%s/fd", process->folder),
                           O_PATH | O_CLOEXEC);
    SCOPED_FOLDER *listing = fds < 0 ? NULL : folder_list(fds);
    for (const struct dirent *entry; listing && (entry = folder_next(listing));) {
        struct stat status;
        bool writes = fstatat(fds, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode & S_IWUSR;
        const char *path = writes ? read_link(&arena, fds, entry->d_name) : NULL;
        if (!path || *path != '/' || ends_with(path, " (deleted)") || !plan_locate(&arena, watch->plan, &path) ||
            !path_within(path, watch->plan->folder) || map_get(seen, path))
            continue;
        path = arena_string(outcome->arena, path);
        map_put(outcome->arena, seen, path, seen);
        LIST_ADD(outcome->arena, &outcome->unfinished, path_below(path, watch->plan->folder));
    }
}

static const char *command_of(const Watch *watch, const Process *process, Arena *arena)
{
    char line[COMMAND_BYTES] = {0};
    SCOPED_FD file = openat(watch->jail->handles[HANDLE_PROCESSES], arena_format(arena, "%s/cmdline", process->folder),
                            O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, line, sizeof line - 1);
    for (ssize_t at = 0; at < length - 1; at++)
        line[at] = (char)(line[at] ? line[at] : ' ');
    /* A secret that is cut in two would no longer be blanked. */
    Text whole = text_of(line);
    return length > 0
               ? arena_copy(arena, line, whole.length - (length == sizeof line - 1 ? secrets_unfinished(whole) : 0))
               : NULL;
}

/* By now the gate answers no more, so none of them can open another file. */
void note_leftovers(const Watch *watch, Outcome *outcome)
{
    SCOPED_ARENA arena = {0};
    ProcessList processes = {0};
    Map seen = {0};
    if (!list_processes(&arena, watch->jail, &processes))
        outcome_decide(outcome, REASON_HOST, "cannot tell what the payload left running: %m");
    FOR_EACH (process, processes) {
        if (process->is_init || !process->is_alive)
            continue;
        const char *command = outcome->killed.count < KILLED_MAX ? command_of(watch, process, outcome->arena) : NULL;
        if (command)
            LIST_ADD(outcome->arena, &outcome->killed, command);
        note_written_files(watch, process, &seen, outcome);
    }
}
