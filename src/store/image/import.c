#include "store/image/import.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/units.h"
#include "store/entry.h"
#include "store/image/assemble.h"
#include "store/image/image.h"
#include "store/image/layer.h"
#include "store/image/layout.h"
#include "store/image/skopeo.h"
#include "store/image/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

/* In the folder of work. */
#define DOWNLOADED "download"
#define UNPACKED "layers"
#define ASSEMBLED "image"

#define SESSION_NEEDS_SANDBOX "To commit a session, give it --sandbox from its first use"

enum { FEEDER_BYTES = 256 * 1024 };

static bool begin(const ImageImport *import, ImageWork *work, Error *error)
{
    return image_name_is_free(import->store, import->name, error) && image_work_begin(import->store, work, error) &&
           ((mkdirat(work->folder, UNPACKED, S_IRWXU) == 0 && mkdirat(work->folder, ASSEMBLED, S_IRWXU) == 0) ||
            fail_to_store(error));
}

static bool unpack(ImageImport *import, const ImageWork *work, Unpacking unpacking, Error *error)
{
    const ImageStore *store = import->store;
    unpacking.target = arena_format(store->arena, "%s/%s/" UNPACKED, store->path, work->name);
    unpacking.stored = folder_names(store->arena, arena_format(store->arena, "%s/" STORE_LAYERS, store->path));
    unpacking.bytes_max = import->bytes_max;
    bool is_unpacked = image_unpack(store->arena, &unpacking, error);
    import->about = unpacking.about;
    return is_unpacked;
}

static bool finish(ImageImport *import, const ImageWork *work, Error *error)
{
    const ImageStore *store = import->store;
    Assembly assembly = {store->path, arena_format(store->arena, "%s/" UNPACKED, work->name),
                         arena_format(store->arena, "%s/" ASSEMBLED, work->name), import->about.layers,
                         import->bytes_max};
    if (!image_assemble(store->arena, &assembly, error))
        return false;
    import->left_out = assembly.left_out;
    import->about.bytes = assembly.bytes;
    import->about.created = (uint64_t)calendar_now();
    SCOPED_FD image = open_beneath(work->folder, ASSEMBLED, O_PATH | O_DIRECTORY);
    return ((image >= 0 && about_write(image, &import->about)) || fail_to_store(error)) &&
           image_publish(store, assembly.image, import->about.digest, import->name, error);
}

static ssize_t copy_block(int source, int socket)
{
    static char block[FEEDER_BYTES];
    ssize_t count = read(source, block, sizeof block);
    return count > 0 && !write_all(socket, (Text){block, (size_t)count}) ? -1 : count;
}

/* Returns 0 or an errno. */
static int feed(int source, int socket)
{
    struct stat status;
    if (!close_all_but((int[]){source, socket}, 2) || fstat(source, &status) != 0)
        return errno;
    for (;;) {
        ssize_t count =
            S_ISREG(status.st_mode) ? sendfile(socket, source, NULL, FEEDER_BYTES) : copy_block(source, socket);
        if (count <= 0)
            return count ? errno : 0;
    }
}

/* A child copies the bytes to the role unread, as the source's own descriptor would allow fchmod. */
static bool unpack_stream(ImageImport *import, const ImageWork *work, int source, Error *error)
{
    SCOPED_FD socket = -1;
    if (isatty(source))
        return fail(error, "it is a terminal; pipe an archive in, or name a file or a folder");
    pid_t feeder = fork_connected(&socket);
    if (feeder == 0)
        _exit(feed(source, socket));
    if (feeder < 0)
        return fail_errno(error, "cannot start a process");
    bool is_unpacked = unpack(import, work, (Unpacking){SOURCE_STREAM, socket, ""}, error);
    /* The role sees the end only when the child exits, whose status is settled by then. */
    int status = kill(feeder, SIGKILL) == 0 ? await_child(feeder) : -1;
    if (status > 0 && WIFEXITED(status) && WEXITSTATUS(status) != EPIPE)
        return fail(error, "cannot read it: %s", strerror(WEXITSTATUS(status)));
    return is_unpacked && (status == 0 || fail(error, "it was not read to its end"));
}

static bool unpack_file(ImageImport *import, const ImageWork *work, int source, Error *error)
{
    struct stat status;
    if (fstat(source, &status) != 0 || !S_ISDIR(status.st_mode))
        return unpack_stream(import, work, source, error);
    const char *path = fd_real_path(import->store->arena, source);
    if (!path)
        return fail_errno(error, "cannot find it");
    if (path_within(import->store->path, path))
        return fail(error, "it holds the image store itself; name a state folder outside it with --state");
    return unpack(import, work, (Unpacking){SOURCE_FOLDER, -1, path}, error);
}

static bool fail_to(const char *verb, const char *object, Error *error)
{
    return fail(error, "cannot %s %.300s: %s", verb, object, error->message);
}

bool image_import(ImageImport *import, const char *source, Error *error)
{
    SCOPED_IMAGE_WORK work = {NULL, -1, -1};
    SCOPED_FD file = source ? open(source, O_RDONLY | O_NOCTTY | O_CLOEXEC) : -1;
    if (source && file < 0)
        return fail_errno(error, "cannot open %s", source);
    return begin(import, &work, error) &&
           ((unpack_file(import, &work, source ? file : STDIN_FILENO, error) && finish(import, &work, error)) ||
            fail_to("import", source ? source : "stdin", error));
}

bool image_pull(ImageImport *import, const char *reference, Error *error)
{
    SCOPED_IMAGE_WORK work = {NULL, -1, -1};
    if (!begin(import, &work, error))
        return false;
    const char *layout = arena_format(import->store->arena, "%s/%s/" DOWNLOADED, import->store->path, work.name);
    return (skopeo_copy(reference, layout, error) &&
            unpack(import, &work, (Unpacking){SOURCE_DOWNLOAD, -1, layout}, error) && finish(import, &work, error)) ||
           fail_to("pull", reference, error);
}

static bool unpack_system_layer(ImageImport *import, const ImageWork *work, const Sandbox *sandbox, Error *error)
{
    Arena *arena = import->store->arena;
    SCOPED_FD lock = -1;
    Unpacking unpacking = {SOURCE_SYSTEM_LAYER, -1, arena_format(arena, "%s/" SANDBOX_SYSTEM, sandbox->path)};
    const char *digest = NULL;
    const char *name = NULL;
    if (!image_of_sandbox(arena, sandbox->path, &digest, &name) || access(unpacking.path, F_OK) != 0)
        return errno == ENOENT
                   ? fail(error, "it has no system layer; a run with --image, --root and --sandbox makes one")
                   : fail_errno(error, "cannot read which image it belongs to");
    if (!image_hold(arena, import->store->folder, name, &unpacking.about, &lock, error))
        return false;
    if (!equal(unpacking.about.digest, digest))
        return fail(error, "it belongs to the image %s, and '%s' is another one now", digest, name);
    return unpack(import, work, unpacking, error);
}

/* A folder that root has closed may hold one too. */
static bool find_edited_files(ImageImport *import, const Sandbox *sandbox, Error *error)
{
    Arena *arena = import->store->arena;
    StringList paths = {0};
    if (!read_strings(arena, sandbox->own.root, SANDBOX_SCRATCH "/" SCRATCH_SYSTEM_FILES, &paths))
        return errno == ENOENT || fail_errno(error, "cannot read which of its files came from your settings");
    FOR_EACH (path, paths) {
        struct stat status;
        SCOPED_FD file = open_beneath(sandbox->own.root, arena_format(arena, SANDBOX_SYSTEM "%s", *path), O_PATH);
        if (file < 0 ? errno == EACCES : fstat(file, &status) == 0 && S_ISREG(status.st_mode))
            LIST_ADD(arena, &import->edited, *path);
    }
    return true;
}

bool image_commit(ImageImport *import, const SandboxRequest *request, Error *error)
{
    Arena *arena = import->store->arena;
    SCOPED_IMAGE_WORK work = {NULL, -1, -1};
    SCOPED_SANDBOX sandbox = SANDBOX_CLOSED;
    if (!sandbox_lock(arena, request, &sandbox, error))
        return error->code == ERROR_ABSENT ? fail_as(error, ERROR_ABSENT, "%s. " SESSION_NEEDS_SANDBOX, error->message)
                                           : false;
    if (!sandbox_read_about(&sandbox, error) || !begin(import, &work, error))
        return false;
    return (unpack_system_layer(import, &work, &sandbox, error) && find_edited_files(import, &sandbox, error) &&
            finish(import, &work, error)) ||
           fail_to("commit", arena_format(arena, "the sandbox '%s'", sandbox.name), error);
}
