#include "store/copy.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/units.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/fingerprint.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* An entry that the copy is to have. */
typedef struct {
    const char *path;
    struct stat status;
    bool is_earlier_change;
    bool is_present;
    const struct stat *settled; /* of the copy's entry, if nothing that the update does can change it */
} Wanted;

typedef struct {
    Arena *arena;
    const CopyRequest *request;
    struct stat top; /* of the workspace */
    LIST_OF(Wanted *) wanted;
    Map by_path;
    Map old_entries;
    LinkMemory copies;
    uint64_t bytes;
    double start;
    int failure;
} Copier;

static TreeStep stop(int *failure, int cause)
{
    *failure = cause;
    return TREE_STOP;
}

static void want(Copier *copier, const TreeEntry *entry, bool is_earlier_change)
{
    Wanted *wanted = NEW(copier->arena, Wanted);
    *wanted = (Wanted){arena_string(copier->arena, entry->path), entry->status, is_earlier_change};
    LIST_ADD(copier->arena, &copier->wanted, wanted);
    map_put(copier->arena, &copier->by_path, wanted->path, wanted);
}

static TreeStep want_earlier_change(const TreeEntry *entry, void *context)
{
    if (!is_whiteout(&entry->status))
        want(context, entry, true);
    return TREE_ENTER;
}

/* Root could read more than the payload, which has only the rights of the workspace's owner. */
static bool is_readable(const Copier *copier, const TreeEntry *entry)
{
    const struct stat *status = &entry->status;
    if (S_ISLNK(status->st_mode))
        return true;
    if (file_user() == 0)
        return owner_may_read(&copier->top, status);
    return status->st_uid == file_user() ||
           faccessat(entry->folder, entry->name, S_ISDIR(status->st_mode) ? R_OK | X_OK : R_OK, AT_EACCESS) == 0;
}

static TreeStep want_from_host(const TreeEntry *entry, void *context)
{
    Copier *copier = context;
    const CopyRequest *request = copier->request;
    const Wanted *earlier = map_get(&copier->by_path, entry->path);
    mode_t mode = entry->status.st_mode;
    if (!(S_ISREG(mode) || S_ISLNK(mode) || (S_ISDIR(mode) && strlen(entry->path) <= FOLDER_PATH_MAX)) ||
        list_contains(request->left_out, entry->path) || map_get(&request->replaced, entry->path) ||
        !is_readable(copier, entry))
        return TREE_SKIP;
    if (earlier)
        return S_ISDIR(earlier->status.st_mode) ? TREE_ENTER : TREE_SKIP;
    copier->bytes += entry_bytes(&entry->status);
    if (copier->bytes >= request->limit)
        return stop(&copier->failure, EFBIG);
    want(copier, entry, false);
    return TREE_ENTER;
}

/* A file that changed within the clock's last tick may change again unseen, so its copy is not trusted next time. */
static const char *origin_of(const Copier *copier, const Wanted *wanted)
{
    bool is_settled = seconds_of(wanted->status.st_ctim) < copier->start;
    return wanted->is_earlier_change || !is_settled ? "" : signature_of(copier->arena, &wanted->status);
}

static bool is_up_to_date(const Copier *copier, const Wanted *wanted, const TreeEntry *entry)
{
    if (S_ISDIR(wanted->status.st_mode) || S_ISDIR(entry->status.st_mode))
        return S_ISDIR(wanted->status.st_mode) && S_ISDIR(entry->status.st_mode);
    if (wanted->is_earlier_change)
        return wanted->status.st_ino == entry->status.st_ino;
    const ManifestEntry *old = map_get(&copier->old_entries, entry->path);
    return old && *old->origin && equal(old->origin, origin_of(copier, wanted)) &&
           equal(old->signature, signature_of(copier->arena, &entry->status));
}

static TreeStep keep_or_remove(const TreeEntry *entry, void *context)
{
    Copier *copier = context;
    Wanted *wanted = map_get(&copier->by_path, entry->path);
    if (wanted && (wanted->is_present = is_up_to_date(copier, wanted, entry))) {
        /* Adding or removing another name of a file moves its time of change. */
        if (!S_ISDIR(entry->status.st_mode) && entry->status.st_nlink == 1U + wanted->is_earlier_change)
            wanted->settled = memcpy(NEW(copier->arena, struct stat), &entry->status, sizeof entry->status);
        return TREE_ENTER;
    }
    bool is_writable = faccessat(entry->folder, "", W_OK, AT_EACCESS | AT_EMPTY_PATH) == 0;
    return (is_writable || chmod(fd_path(entry->folder).path, S_IRWXU) == 0) && tree_remove(entry->folder, entry->name)
               ? TREE_SKIP
               : stop(&copier->failure, errno);
}

/* An earlier change is linked in, so it takes no space twice. */
static bool add_entry(Copier *copier, const Wanted *wanted)
{
    SCOPED_ARENA arena = {0};
    const Layers *layers = &copier->request->layers;
    const struct stat owner = {.st_uid = copier->request->uid, .st_gid = copier->request->gid};
    const char *name = path_name(wanted->path);
    mode_t mode = wanted->status.st_mode;
    SCOPED_FD to = subtree_parent(layers->scratch, subpath(&arena, layers->top, wanted->path), W_OK);
    SCOPED_FD from = wanted->is_earlier_change
                         ? subtree_parent(layers->scratch, subpath(&arena, layers->middle, wanted->path), X_OK)
                         : subtree_parent(layers->host, wanted->path, X_OK);
    if (to >= 0 && from >= 0 && wanted->is_earlier_change && !S_ISDIR(mode))
        return linkat(from, name, to, name, 0) == 0 ||
               (errno == EMLINK &&
                link_to_copy(layers->scratch, &copier->copies, subpath(&arena, layers->middle, wanted->path),
                             subpath(&arena, layers->top, wanted->path)));
    if (to >= 0 && from >= 0 &&
        entry_copy((Spot){from, name}, (Spot){to, name}, S_ISDIR(mode) ? S_IRWXU : mode & ACCESSPERMS, &owner))
        return true;
    /* The host may remove a file while it is being copied. */
    return errno_means_absent() && !wanted->is_earlier_change;
}

/* Folders get their modes last, as a mode may forbid filling them. */
static bool finish(Copier *copier, Manifest *manifest)
{
    const Layers *layers = &copier->request->layers;
    double newest = 0;
    manifest->entries.count = 0;
    FOR_EACH (each, copier->wanted) {
        struct stat status;
        if ((*each)->settled)
            status = *(*each)->settled;
        else if (!subtree_status(layers->scratch, subpath(copier->arena, layers->top, (*each)->path), &status))
            continue;
        if (S_ISDIR(status.st_mode))
            status.st_mode = (*each)->status.st_mode;
        else if (seconds_of(status.st_mtim) > newest && seconds_of(status.st_mtim) <= calendar_now())
            newest = seconds_of(status.st_mtim);
        LIST_ADD(copier->arena, &manifest->entries,
                 (ManifestEntry){(*each)->path, origin_of(copier, *each), signature_of(copier->arena, &status)});
    }
    for (size_t index = copier->wanted.count; index--;) {
        const Wanted *wanted = copier->wanted.items[index];
        if (S_ISDIR(wanted->status.st_mode) &&
            !subtree_set_mode(layers->scratch, subpath(copier->arena, layers->top, wanted->path),
                              wanted->status.st_mode) &&
            !errno_means_absent())
            return false;
    }
    /* A write in the same tick as a file's last one would leave its times as they are. */
    while (file_clock_now() <= newest)
        (void)poll(NULL, 0, 1);
    return subtree_set_mode(layers->scratch, layers->top, copier->top.st_mode);
}

static int compare_wanted(const void *first, const void *second)
{
    return compare_paths((*(Wanted *const *)first)->path, (*(Wanted *const *)second)->path);
}

static bool update(Copier *copier, Manifest *manifest)
{
    const CopyRequest *request = copier->request;
    const Layers *layers = &request->layers;
    SCOPED_FD parent = subtree_parent(layers->scratch, layers->top, W_OK);
    if (parent < 0 || (mkdirat(parent, path_name(layers->top), S_IRWXU) != 0 && errno != EEXIST) ||
        fchownat(parent, path_name(layers->top), request->uid, request->gid, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    SCOPED_FD top = subtree_folder(layers->scratch, layers->top, R_OK | W_OK);
    SCOPED_FD middle = layers->middle ? subtree_folder(layers->scratch, layers->middle, R_OK) : -1;
    if (top < 0 || (layers->middle && (middle < 0 || !tree_walk(middle, want_earlier_change, copier))) ||
        fstat(layers->host->root, &copier->top) != 0 || !tree_walk(layers->host->root, want_from_host, copier) ||
        !tree_walk(top, keep_or_remove, copier))
        return false;
    if (copier->wanted.count)
        qsort(copier->wanted.items, copier->wanted.count, sizeof *copier->wanted.items, compare_wanted);
    FOR_EACH (each, copier->wanted)
        if (!(*each)->is_present && !add_entry(copier, *each))
            return false;
    return subtree_relock(layers->scratch) && finish(copier, manifest);
}

bool copy_update(Arena *arena, const CopyRequest *request, Manifest *manifest, Error *error)
{
    Copier copier = {arena, request, .copies = {arena}, .start = file_clock_now()};
    Manifest fresh = {0};
    FOR_EACH (entry, manifest->entries)
        map_put(arena, &copier.old_entries, entry->path, entry);
    bool is_updated = update(&copier, &fresh);
    int cause = copier.failure ? copier.failure : errno;
    bool is_locked = subtree_relock(request->layers.scratch) && subtree_relock(request->layers.host);
    *manifest = fresh;
    errno = is_updated ? errno : cause;
    if (!is_updated && errno == EFBIG)
        return fail_as(
            error, ERROR_TOO_LARGE,
            "this workspace needs a private copy, and is larger than %s; raise --disk, or use --workspace-mode "
            "ro or rw",
            describe_size(arena, request->limit));
    return (is_updated && is_locked) || fail_errno(error, "cannot make a private copy of the workspace");
}

bool copy_take_out(const Layers *layers, const char *path, Manifest *manifest)
{
    SCOPED_ARENA arena = {0};
    FOR_EACH (entry, manifest->entries)
        if (path_within(entry->path, path))
            entry->signature = NULL;
    SCOPED_FD parent = subtree_parent(layers->scratch, subpath(&arena, layers->top, path), W_OK);
    return (parent < 0 ? errno_means_absent() : tree_remove(parent, path_name(path))) &&
           subtree_relock(layers->scratch);
}

typedef struct {
    Arena *arena;
    const Layers *layers;
    Map unseen; /* the manifest's entries that the walk has not met */
    RunChanges *found;
    int failure;
} Comparison;

static TreeStep compare_entry(const TreeEntry *entry, void *context)
{
    Comparison *comparison = context;
    Arena *arena = comparison->arena;
    SCOPED_ARENA scratch = {0};
    const ManifestEntry *old = map_get(&comparison->unseen, entry->path);
    mode_t before = old ? fingerprint_mode(old->signature) : 0;
    mode_t after = entry->status.st_mode;
    if (S_ISDIR(after) && strlen(entry->path) > FOLDER_PATH_MAX)
        return stop(&comparison->failure, ENAMETOOLONG);
    if (old)
        map_put(arena, &comparison->unseen, old->path, NULL);
    if (S_ISDIR(after) ? before == after : old && equal(old->signature, signature_of(&scratch, &entry->status)))
        return TREE_ENTER;
    FileChange change = {arena_string(arena, entry->path), before, after,
                         subpath(arena, comparison->layers->top, entry->path)};
    if (S_ISDIR(after))
        LIST_ADD(arena, &comparison->found->changed, change);
    else
        add_written(arena, comparison->layers, change, &entry->status, comparison->found);
    return TREE_ENTER;
}

bool copy_changes(Arena *arena, const Layers *layers, const Manifest *manifest, RunChanges *found)
{
    Comparison comparison = {arena, layers, .found = found};
    FOR_EACH (entry, manifest->entries)
        if (entry->signature)
            map_put(arena, &comparison.unseen, entry->path, entry);
    SCOPED_FD top = subtree_folder(layers->scratch, layers->top, R_OK);
    if (top < 0 || !tree_walk(top, compare_entry, &comparison)) {
        errno = comparison.failure ? comparison.failure : errno;
        return false;
    }
    FOR_EACH (entry, manifest->entries)
        if (map_get(&comparison.unseen, entry->path))
            LIST_ADD(arena, &found->changed, (FileChange){entry->path, fingerprint_mode(entry->signature), 0});
    sort_changes(&found->changed);
    return true;
}

bool manifest_read(Arena *arena, int folder, const char *name, Manifest *manifest)
{
    StringList strings = {0};
    if (!read_strings(arena, folder, name, &strings))
        return false;
    for (size_t at = 0; at + 2 < strings.count; at += 3)
        LIST_ADD(arena, &manifest->entries,
                 (ManifestEntry){strings.items[at], strings.items[at + 1], strings.items[at + 2]});
    return true;
}

bool manifest_write(int folder, const char *name, const Manifest *manifest)
{
    SCOPED_ARENA arena = {0};
    StringList strings = {0};
    FOR_EACH (entry, manifest->entries)
        if (entry->signature)
            list_extend(&arena, &strings,
                        (StringList){(const char *[]){entry->path, entry->origin, entry->signature}, 3});
    return write_strings(&arena, folder, name, strings);
}
