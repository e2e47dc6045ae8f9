#include "meter/leftovers.h"

#include "base/fd.h"
#include "base/path.h"
#include "meter/processes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A descriptor's link has the owner's right to write if the file is open for that. */
static void add_written_files(Arena *arena, const JailPlan *plan, const Process *process, Map *seen, StringList *files)
{
    SCOPED_ARENA scratch = {0};
    SCOPED_FOLDER *table = opendir(arena_format(&scratch, "%s/fd", process->folder));
    for (const struct dirent *entry; table && (entry = folder_next(table));) {
        struct stat status;
        bool writes =
            fstatat(dirfd(table), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode & S_IWUSR;
        const char *path = writes ? read_link(&scratch, dirfd(table), entry->d_name) : NULL;
        if (!path || *path != '/' || ends_with(path, " (deleted)") || !plan_locate(&scratch, plan, &path) ||
            !path_within(path, plan->folder) || map_get(seen, path))
            continue;
        path = arena_string(arena, path);
        map_put(arena, seen, path, seen);
        LIST_ADD(arena, files, path_below(path, plan->folder));
    }
}

static const char *command_of(Arena *arena, const Process *process)
{
    char line[LEFTOVER_BYTES_MAX + 1] = {0};
    SCOPED_FD file = open(arena_format(arena, "%s/cmdline", process->folder), O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, line, LEFTOVER_BYTES_MAX);
    for (ssize_t at = 0; at < length - 1; at++)
        line[at] = (char)(line[at] ? line[at] : ' ');
    return length > 0 ? arena_string(arena, line) : NULL;
}

bool list_leftovers(Arena *arena, const JailPlan *plan, const Members *members, Report *report)
{
    ProcessList processes = {0};
    Map seen = {0};
    if (!list_processes(arena, members, &processes))
        return false;
    FOR_EACH (process, processes) {
        if (process->is_init || !process->is_alive)
            continue;
        const char *command = report->commands.count < LEFTOVERS_MAX ? command_of(arena, process) : NULL;
        if (command)
            LIST_ADD(arena, &report->commands, command);
        add_written_files(arena, plan, process, &seen, &report->unfinished);
    }
    return true;
}
