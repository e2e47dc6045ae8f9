/* Files on their way into a sandbox and out of it. No path is trusted, and no link is followed. */
#include "task/task.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>

const char *inner_path(Arena *arena, const char *path, Error *error)
{
    const char *plain = path_resolve(arena, "/", path) + 1;
    if (*path != '/' && *plain && !list_contains(list_split(arena, path, "/"), ".."))
        return plain;
    error_set(error, "'%.200s' is not a path inside the sandbox; give it from the top of the workspace, without '..'",
              path);
    return NULL;
}

int create_beneath(Arena *arena, int folder, const char *path, bool is_executable)
{
    const char *slash = strchr(path, '/');
    if (!slash)
        return openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_executable ? 0777 : 0666);
    const char *name = text_copy(arena, text_between(path, slash));
    SCOPED_FD next =
        mkdirat(folder, name, 0777) == 0 || errno == EEXIST ? open_beneath(folder, name, O_PATH | O_DIRECTORY) : -1;
    return next < 0 ? -1 : create_beneath(arena, next, slash + 1, is_executable);
}

bool sandbox_results(Sandbox *sandbox, FileChanges *results, Error *error)
{
    FileChanges pending = {0};
    if (!layer_pending(&sandbox->layer, &pending, error))
        return false;
    FOR_EACH (change, pending)
        if (S_ISREG(change->after))
            LIST_ADD(sandbox->layer.arena, results, *change);
    return true;
}

/* The rest of a real workspace is not ours to hand out: the jail may mask it. */
int open_result(const Sandbox *sandbox, FileChanges results, const char *path, Error *error)
{
    int folder = path_within(sandbox->workspace, sandbox->path) ? sandbox->layer.workspace : -1;
    FOR_EACH (result, results)
        folder = equal(result->path, path) ? sandbox->layer.upper : folder;
    struct stat status;
    SCOPED_FD file = folder < 0 ? -1 : tree_open(folder, path);
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        return fd_take(&file);
    error_set(error,
              "'%.200s' is not a regular file that was created or changed in the sandbox; in a workspace that is "
              "written directly, read it with a command",
              path);
    return -1;
}

void drop_if_unchanged(const char *state, const char *name)
{
    SCOPED_ARENA arena = {0};
    __attribute__((cleanup(sandbox_close))) Sandbox sandbox;
    FileChanges pending = {0};
    Error error;
    if (!sandbox_peek(&arena, state, name, &sandbox, &error))
        return;
    if (!sandbox_open(&arena, state, name, NULL, -1, &sandbox, &error) ||
        !layer_pending(&sandbox.layer, &pending, &error) || (!pending.count && !sandbox_remove(&sandbox, &error)))
        warn_user("%s", error.message);
    else if (pending.count)
        warn_user("the changes stay in the sandbox %s; see 'jailexec sandbox diff %s'", name, name);
}
