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

bool sandbox_results(SandboxClient *client, FileChanges *results, Error *error)
{
    SandboxCommand described = {SANDBOX_DESCRIBE};
    if (!client_command(client, &described, error))
        return false;
    FOR_EACH (change, described.contents.pending)
        if (S_ISREG(change->after))
            LIST_ADD(client->sandbox.arena, results, *change);
    return true;
}

typedef struct {
    const char *path;
    int file;
} Opening;

static void code_path(Codec *codec, void *call)
{
    code_string(codec, &((Opening *)call)->path);
}

static void code_file(Codec *codec, void *call)
{
    code_fd(codec, &((Opening *)call)->file);
}

/* The rest of a real workspace is not ours to hand out: the jail may mask it. */
static bool serve_open(Arena *arena, void *call, Error *error)
{
    static int latest = -1;
    static Changes pending;
    Opening *opening = call;
    Sandbox *sandbox = served_sandbox();
    const char *source = NULL;
    (void)arena;
    fd_close(&latest);
    opening->file = -1;
    if (!pending.count && !store_list(sandbox, CHANGE_PENDING, &pending, error))
        return false;
    FOR_EACH (change, pending)
        source = S_ISREG(change->mode) && equal(change->path, opening->path) ? change->source : source;
    if (source)
        latest = subtree_open(&sandbox->own, source);
    else if (path_within(sandbox->workspace, sandbox->path))
        latest = subtree_open(&sandbox->host, opening->path);
    opening->file = latest;
    return true;
}
FILES_JOB(OPEN_RESULT, Opening, serve_open, code_path, code_file);

int open_result(SandboxClient *client, const char *path, Error *error)
{
    Opening opening = {path, -1};
    struct stat status;
    bool is_answered = !client->state || client_call(client, OPEN_RESULT, &opening, error);
    SCOPED_FD file = opening.file;
    if (is_answered && file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        return fd_take(&file);
    if (is_answered)
        error_set(error,
                  "'%.200s' is not a regular file that was created or changed in the sandbox; in a workspace that is "
                  "written directly, read it with a command",
                  path);
    return -1;
}

bool drop_if_unchanged(const char *state, const char *name)
{
    SCOPED_ARENA arena = {0};
    SCOPED_CLIENT client = CLIENT_CLOSED;
    SandboxCommand described = {SANDBOX_DESCRIBE};
    SandboxRequest request = {state, name, .cancellation = -1, .patience = INFINITY};
    Error error;
    if (!sandbox_peek(&arena, state, name, &client.sandbox, &error))
        return error.code == ERROR_ABSENT;
    bool is_read = client_open(&arena, &request, (SandboxNeeds){0}, &client, &error) &&
                   sandbox_is_sound(&client.sandbox, &error) && client_command(&client, &described, &error);
    const char *held = is_read ? describe_contents(&arena, &described.contents) : NULL;
    bool is_removed = is_read && !held && client_do(&client, SANDBOX_REMOVE, &error);
    if (!is_removed && !held)
        warn_user("%s", error.message);
    else if (held)
        warn_user("the sandbox %s stays, as it holds %s; see 'jailexec sandbox %s %s'", name, held,
                  described.contents.pending.count ? "diff" : "undo", name);
    return is_removed;
}
