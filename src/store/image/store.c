#include "store/image/store.h"

#include "base/fd.h"
#include "base/tree.h"
#include "model/image.h"
#include "store/entry.h"
#include "store/files.h"
#include "store/image/digest.h"
#include "store/image/layer.h"
#include "store/image/layout.h"
#include "store/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

enum { SANDBOX_IMAGE_BYTES_MAX = 1024 };

static int open_locked(const ImageStore *store, const char *path, int operation)
{
    SCOPED_FD folder = open_beneath(store->folder, path, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && flock(folder, operation) == 0 ? fd_take(&folder) : -1;
}

static int lock_store(const ImageStore *store)
{
    return open_locked(store, ".", LOCK_EX);
}

static const char *new_work_name(Arena *arena)
{
    return arena_format(arena, STORE_WORK "/%08x%08x", randombytes_random(), randombytes_random());
}

/* It needs no new folder, so it works on a full disk. */
static bool discard(const ImageStore *store, const char *path)
{
    return renameat(store->folder, path, store->folder, new_work_name(store->arena)) == 0;
}

static bool list_folder(const ImageStore *store, const char *path, StringList *names)
{
    SCOPED_FD fd = open_beneath(store->folder, path, O_PATH | O_DIRECTORY);
    SCOPED_FOLDER *folder = fd < 0 ? NULL : folder_list(fd);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));)
        LIST_ADD(store->arena, names, arena_string(store->arena, entry->d_name));
    return folder && !errno;
}

/* While an import is at work, this is left to its end. An image that cannot be read may have any layer. */
static bool discard_unused_layers(const ImageStore *store)
{
    Arena *arena = store->arena;
    SCOPED_FD lock = open_locked(store, STORE_LAYERS, LOCK_EX | LOCK_NB);
    StringList images = {0};
    StringList layers = {0};
    Map used = {0};
    if (lock < 0)
        return errno == EWOULDBLOCK;
    if (!list_folder(store, STORE_NAMES, &images) || !list_folder(store, STORE_LAYERS, &layers))
        return false;
    FOR_EACH (name, images) {
        ImageAbout about;
        SCOPED_FD image = open_beneath(store->folder, arena_format(arena, STORE_NAMES "/%s", *name), O_PATH);
        if (image < 0 || !about_read(arena, image, &about))
            return true;
        FOR_EACH (layer, about.layers)
            map_put(arena, &used, digest_digits(*layer), &used);
    }
    FOR_EACH (layer, layers)
        if (!map_get(&used, *layer) && !discard(store, arena_format(arena, STORE_LAYERS "/%s", *layer)))
            return false;
    return true;
}

typedef struct {
    const char *work;
    const char *name;
} Removal;

static void code_removal(Codec *codec, void *call)
{
    code_string(codec, &((Removal *)call)->work);
    code_string(codec, &((Removal *)call)->name);
}

static bool serve_removal(Arena *arena, void *call, Error *error)
{
    const Removal *removal = call;
    SCOPED_FD work = reach_open(removal->work, O_PATH | O_DIRECTORY);
    (void)arena;
    return (work >= 0 && tree_remove(work, removal->name)) ||
           fail_errno(error, "cannot remove %s/%s", removal->work, removal->name);
}
FILES_JOB(REMOVE, Removal, serve_removal, code_removal, code_nothing, true);

/* Under the store's lock, so that a new folder is not taken before its maker has locked it. */
static int take_leftover(const ImageStore *store, const char *name)
{
    SCOPED_FD lock = lock_store(store);
    return lock < 0 ? -1 : open_locked(store, arena_format(store->arena, STORE_WORK "/%s", name), LOCK_EX | LOCK_NB);
}

static void sweep(const ImageStore *store)
{
    const char *work = arena_format(store->arena, "%s/" STORE_WORK, store->path);
    StringList names = {0};
    Files files = {0};
    Error error;
    SCOPED_FD lock = lock_store(store);
    if (lock < 0 || !discard_unused_layers(store) || !list_folder(store, STORE_WORK, &names))
        warn_user("cannot tidy the image store %s: %m", store->path);
    fd_close(&lock);
    FOR_EACH (name, names) {
        SCOPED_FD leftover = take_leftover(store, *name);
        if (leftover >= 0 &&
            !((files.is_running ||
               files_start(&files, (FilesStart){{.writable = {&work, 1}, .obeys_modes = true}}, &error)) &&
              files_call(&files, REMOVE, store->arena, &(Removal){work, *name}, &error)))
            warn_user("%s", error.message);
    }
    files_stop(&files);
}

bool image_store_open(Arena *arena, const char *state, bool creates, ImageStore *store, Error *error)
{
    SCOPED_FD folder = -1;
    *store = (ImageStore){arena, state, image_store_path(arena, state), -1};
    if (creates && !make_image_store(store->path, error))
        return false;
    if (!open_image_store(store->path, &folder, error))
        return !creates && error->code == ERROR_ABSENT;
    store->folder = fd_take(&folder);
    sweep(store);
    return true;
}

void image_store_close(ImageStore *store)
{
    if (store->folder >= 0)
        sweep(store);
    fd_close(&store->folder);
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

StringList image_names(const ImageStore *store)
{
    StringList names = folder_names(store->arena, arena_format(store->arena, "%s/" STORE_NAMES, store->path));
    FOR_EACH (name, names)
        *name = image_name_of(store->arena, *name);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

bool image_describe(const ImageStore *store, const char *name, ImageAbout *about, bool *is_in_use, Error *error)
{
    SCOPED_FD lock = lock_store(store);
    SCOPED_FD image =
        lock < 0 ? -1 : open_beneath(store->folder, image_folder(store->arena, name), O_RDONLY | O_DIRECTORY);
    if (image < 0 && errno == ENOENT)
        return fail_no_image(name, error);
    if (image < 0 || !about_read(store->arena, image, about))
        return fail(error, "cannot read the image '%s' (%m); drop it, and import it again", name);
    *is_in_use = flock(image, LOCK_EX | LOCK_NB) != 0;
    return true;
}

bool image_of_sandbox(Arena *arena, const char *sandbox_path, const char **digest, const char **name)
{
    Text content;
    Error ignored;
    if (!read_plain_file(arena, AT_FDCWD, arena_format(arena, "%s/" SANDBOX_IMAGE, sandbox_path),
                         SANDBOX_IMAGE_BYTES_MAX, &content))
        return false;
    StringList words = list_split(arena, content.start, " \n");
    errno = EBADMSG;
    if (words.count != 2 || !is_digest(words.items[0]) || !image_name_is_valid(words.items[1], &ignored))
        return false;
    *digest = words.items[0];
    *name = words.items[1];
    return true;
}

/* A sandbox loses nothing if the image that takes the name has the digest that it needs. */
static bool has_no_sandbox(const ImageStore *store, const char *name, const char *next_digest, Error *error)
{
    StringList sandboxes = sandbox_names(store->arena, store->state);
    FOR_EACH (each, sandboxes) {
        Sandbox sandbox;
        const char *digest = NULL;
        const char *image = NULL;
        if (sandbox_locate(store->arena, store->state, *each, &sandbox, error) &&
            image_of_sandbox(store->arena, sandbox.path, &digest, &image) && equal(image, name) &&
            !equal(digest, next_digest))
            return fail_as(error, ERROR_IN_USE,
                           "the sandbox '%s' keeps changes to the image '%s'; first run 'jailexec sandbox drop %s'%s",
                           *each, name, *each, *next_digest ? ", or choose another name" : "");
    }
    return true;
}

/* With the store locked. `image` is -1 if there is none of that name. */
static bool take_image(const ImageStore *store, const char *name, int *image, Error *error)
{
    *image = open_locked(store, image_folder(store->arena, name), LOCK_EX | LOCK_NB);
    if (*image >= 0 || errno == ENOENT)
        return true;
    if (errno != EWOULDBLOCK)
        return fail_errno(error, "cannot open the image '%s'", name);
    return fail_as(error, ERROR_IN_USE,
                   "the image '%s' is in use; wait for its runs to end, and stop the sessions that 'jailexec session "
                   "list' shows in it",
                   name);
}

bool image_drop(const ImageStore *store, const char *name, Error *error)
{
    if (store->folder < 0)
        return fail_no_image(name, error);
    SCOPED_FD lock = lock_store(store);
    SCOPED_FD image = -1;
    if (lock < 0)
        return fail_to_store(error);
    return take_image(store, name, &image, error) && (image >= 0 || fail_no_image(name, error)) &&
           has_no_sandbox(store, name, "", error) &&
           (discard(store, image_folder(store->arena, name)) || fail_to_store(error));
}

bool image_name_is_free(const ImageStore *store, const char *name, Error *error)
{
    SCOPED_FD lock = lock_store(store);
    SCOPED_FD image = -1;
    return lock < 0 ? fail_to_store(error) : take_image(store, name, &image, error);
}

bool image_publish(const ImageStore *store, const char *made, const char *digest, const char *name, Error *error)
{
    SCOPED_FD lock = lock_store(store);
    SCOPED_FD old = -1;
    if (lock < 0)
        return fail_to_store(error);
    if (!take_image(store, name, &old, error) || (old >= 0 && !has_no_sandbox(store, name, digest, error)))
        return false;
    return renameat2(store->folder, made, store->folder, image_folder(store->arena, name),
                     old >= 0 ? RENAME_EXCHANGE : 0) == 0 ||
           fail_to_store(error);
}

bool image_work_begin(const ImageStore *store, ImageWork *work, Error *error)
{
    SCOPED_FD lock = lock_store(store);
    *work = (ImageWork){new_work_name(store->arena), -1, -1};
    return (lock >= 0 && (work->layers = open_locked(store, STORE_LAYERS, LOCK_SH)) >= 0 &&
            mkdirat(store->folder, work->name, S_IRWXU) == 0 &&
            (work->folder = open_locked(store, work->name, LOCK_EX)) >= 0) ||
           fail_to_store(error);
}

void image_work_end(ImageWork *work)
{
    fd_close(&work->folder);
    fd_close(&work->layers);
}
