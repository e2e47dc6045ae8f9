/* Files on their way into a sandbox and out of it. No path is trusted, and no link is followed. */
#include "task/task.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/lifecycle.h"
#include "store/store.h"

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
    if (!*path)
        return open_beneath(folder, ".", O_PATH | O_DIRECTORY);
    if (!slash)
        return openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_executable ? 0777 : 0666);
    const char *name = text_copy(arena, text_between(path, slash));
    SCOPED_FD next =
        mkdirat(folder, name, 0777) == 0 || errno == EEXIST ? open_beneath(folder, name, O_PATH | O_DIRECTORY) : -1;
    return next < 0 ? -1 : create_beneath(arena, next, slash + 1, is_executable);
}

bool sandbox_results(Sandbox *sandbox, FileChanges *results, Error *error)
{
    Changes pending;
    if (!store_list(sandbox, CHANGE_PENDING, &pending, error))
        return false;
    FileChanges all = as_file_changes(sandbox->arena, pending);
    FOR_EACH (change, all)
        if (S_ISREG(change->after))
            LIST_ADD(sandbox->arena, results, *change);
    return true;
}

/* The rest of a real workspace is not ours to hand out: the jail may mask it. */
int open_result(Sandbox *sandbox, FileChanges results, const char *path, Error *error)
{
    const char *source = NULL;
    FOR_EACH (result, results)
        source = equal(result->path, path) ? result->source : source;
    int file = source                                                            ? subtree_open(&sandbox->own, source)
               : sandbox->path && path_within(sandbox->workspace, sandbox->path) ? subtree_open(&sandbox->host, path)
                                                                                 : -1;
    if (file >= 0)
        return file;
    error_set(error,
              "'%.200s' is not a regular file that was created or changed in the sandbox; in a workspace that is "
              "written directly, read it with a command",
              path);
    return -1;
}

void drop_if_unchanged(const char *state, const char *name)
{
    SCOPED_ARENA arena = {0};
    SCOPED_SANDBOX sandbox = SANDBOX_CLOSED;
    SandboxContents contents;
    Error error;
    if (!sandbox_peek(&arena, state, name, &sandbox, &error))
        return;
    bool is_read = sandbox_open_named(&arena, state, name, &sandbox, &error) && sandbox_is_sound(&sandbox, &error) &&
                   sandbox_contents(&sandbox, &contents, &error);
    const char *held = is_read ? describe_contents(&arena, &contents) : NULL;
    if (!is_read || (!held && !sandbox_remove(&sandbox, &error)))
        warn_user("%s", error.message);
    else if (held)
        warn_user("the sandbox %s stays, as it holds %s; see 'jailexec sandbox %s %s'", name, held,
                  contents.pending.count ? "diff" : "undo", name);
}
