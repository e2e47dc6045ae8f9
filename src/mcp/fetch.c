#include "mcp/fetch.h"

#include "audit/record/folders.h"
#include "base/fd.h"
#include "base/secrets.h"
#include "task/task.h"

#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* In base64, and once more as text, this still fits the 10 MiB line that the official clients take. */
enum { DOWNLOAD_BYTES_MAX = 3 * 1024 * 1024, FILES_MAX = 1000, NAMES_BYTES_MAX = 256 * 1024 };

typedef struct {
    Arena *arena;
    SandboxClient client;
    FileChanges results;
    json_t *files;
    size_t room;
    off_t offset; /* in the file that is next */
    Error *error;
} Download;

static bool starts_inside_secret(Arena *arena, int file, off_t offset)
{
    size_t before = (size_t)MIN(offset, SECRET_BYTES_MAX);
    char *bytes = arena_alloc_unset(arena, before + SECRET_BYTES_MAX, 1);
    ssize_t count = before ? pread(file, bytes, before + SECRET_BYTES_MAX, offset - (off_t)before) : 0;
    if (count <= (ssize_t)before)
        return false;
    Text whole = secrets_blank(arena, (Text){bytes, (size_t)count});
    Text rest = secrets_blank(arena, (Text){bytes + before, (size_t)count - before});
    return rest.length > whole.length || memcmp(text_end(whole) - rest.length, rest.start, rest.length) != 0;
}

/* A piece ends before what could be the start of a secret, so that the next piece has all of it. */
static bool add_piece(Download *download, const char *path)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD file = open_result(&download->client, path, download->error);
    struct stat status;
    char *bytes = arena_alloc_unset(&arena, download->room, 1);
    if (file < 0)
        return false;
    if (starts_inside_secret(&arena, file, download->offset))
        return fail(download->error, "offset: use a next_offset that a download has returned");
    ssize_t count = fstat(file, &status) == 0 ? pread(file, bytes, download->room, download->offset) : -1;
    if (count < 0)
        return fail_errno(download->error, "cannot read '%.200s'", path);
    bool is_whole = download->offset + count >= status.st_size;
    Text piece = {bytes, (size_t)count - (is_whole ? 0 : secrets_unfinished((Text){bytes, (size_t)count}))};
    download->room = is_whole ? download->room - piece.length : 0;
    download->offset = is_whole ? 0 : download->offset + (off_t)piece.length;
    piece = secrets_blank(&arena, piece);
    append(download->files, pack("{so ss sI}", "path", json_of_text(text_of(path)), "content", base64_of(&arena, piece),
                                 "size", (json_int_t)status.st_size));
    return true;
}

static bool wanted_paths(Download *download, const json_t *given, StringList *paths)
{
    for (size_t index = 0; index < json_array_size(given); index++) {
        const char *path =
            inner_path(download->arena, json_string_value(json_array_get(given, index)), download->error);
        if (!path)
            return false;
        LIST_ADD(download->arena, paths, path);
    }
    FOR_EACH (result, download->results)
        if (!json_array_size(given))
            LIST_ADD(download->arena, paths, result->path);
    return true;
}

static json_t *fetch(Download *download, const json_t *arguments)
{
    StringList paths = {0};
    json_auto_t *files = download->files = json_array();
    download->room = DOWNLOAD_BYTES_MAX;
    download->offset = json_integer_value(json_object_get(arguments, "offset"));
    if (!wanted_paths(download, json_object_get(arguments, "paths"), &paths))
        return NULL;
    while (paths.count && download->room > SECRET_BYTES_MAX && json_array_size(files) < FILES_MAX) {
        if (!add_piece(download, paths.items[0]))
            return NULL;
        paths = list_from(paths, !download->offset);
    }
    json_t *answer = pack("{sO}", "files", files);
    if (paths.count) {
        size_t listed = 0;
        for (size_t bytes = 0; listed < paths.count && bytes < NAMES_BYTES_MAX; listed++)
            bytes += strlen(paths.items[listed]);
        put(answer, "remaining", json_of_strings((StringList){paths.items, listed}));
        if (listed < paths.count)
            put_count(put_object(answer, "omitted"), "remaining", paths.count - listed);
        put_count(answer, "next_offset", (uint64_t)download->offset);
    }
    return answer;
}

static json_t *list(Arena *arena, FileChanges results)
{
    json_t *files = json_array();
    ChangedPaths all = {0};
    FOR_EACH (result, results) {
        const char *change = result->before ? "modified" : "created";
        LIST_ADD(arena, &all, (ChangedPath){result->path, change});
        if (all.count <= FILES_MAX)
            append(files, pack("{so ss}", "path", json_of_text(text_of(result->path)), "change", change));
    }
    json_t *answer = pack("{ss so}", "status", "ok", "files", files);
    if (results.count > FILES_MAX) {
        put_count(put_object(answer, "omitted"), "files", results.count - FILES_MAX);
        put(answer, "files_by_folder", count_by_folder(all));
    }
    return answer;
}

/* A sandbox is made by its first run, and until then is an empty one. */
json_t *work_on_files(Arena *arena, const Front *front, Tool tool, const char *name, const json_t *arguments,
                      Error *error)
{
    const char *state = front->own->state;
    Download download = {arena, CLIENT_CLOSED, .error = error};
    bool exists = sandbox_peek(arena, state, name, &download.client.sandbox, error);
    if ((!exists && error->code != ERROR_ABSENT) || !blank_task_keys(arena, &front->options->sources, error))
        return NULL;
    SandboxRequest request = {state, name, .cancellation = front->cancellation, .patience = INFINITY,
                              .joins_session = tool != TOOL_CLEANUP};
    bool is_done = !exists || (client_open(arena, &request, (SandboxNeeds){0}, &download.client, error) &&
                               (tool == TOOL_CLEANUP ? client_do(&download.client, SANDBOX_DROP_WORK, error)
                                                     : sandbox_results(&download.client, &download.results, error)));
    json_t *answer = !is_done               ? NULL
                     : tool == TOOL_CLEANUP ? pack("{sb}", "removed", true)
                     : tool == TOOL_STATUS  ? list(arena, download.results)
                                            : fetch(&download, arguments);
    client_close(&download.client);
    return answer;
}
