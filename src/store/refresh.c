#include "store/refresh.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/entry.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/journal.h"
#include "store/live.h"
#include "store/notes.h"
#include "store/run.h"
#include "store/store.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* No apply takes a file of such a name, should one be left. */
#define UNFINISHED TEMPORARY_PREFIX "refresh"

/* One path. A mode is 0 where there is nothing. */
typedef struct {
    const char *path;
    struct stat hosts;
    struct stat seen;
    struct stat top; /* in the layer */
    bool is_news;    /* the host is known to have changed it */
} Versions;

static struct stat status_or_none(Subtree *tree, const char *path)
{
    struct stat status;
    return subtree_status(tree, path, &status) ? status : (struct stat){0};
}

static struct stat status_in_layer(Sandbox *sandbox, const char *path)
{
    SCOPED_ARENA arena = {0};
    return status_or_none(&sandbox->own, subpath(&arena, SANDBOX_TOP, path));
}

static void leave_stale(Refresher *refresher, const char *path)
{
    refresher->lacks_notes |= !note_stale(refresher->sandbox, path);
}

static void note_failure(Refresher *refresher, const char *path)
{
    refresher->unseen.cause = errno;
    LIST_ADD(refresher->sandbox->arena, &refresher->unseen.failed, path);
    leave_stale(refresher, path);
}

/* From now on the session's version starts from this one. Where an overlay shows the workspace's, that needs no pin. */
static void rebase(Refresher *refresher, const char *path, const char *fingerprint)
{
    Sandbox *sandbox = refresher->sandbox;
    bool needs_pin = status_in_layer(sandbox, path).st_mode || (sandbox->is_copy && map_get(refresher->manifest, path));
    if (!forget_base(sandbox, path) || (needs_pin && !pin_base(sandbox, path, fingerprint)))
        note_failure(refresher, path);
}

static bool lies_in_opaque_folder(Sandbox *sandbox, const char *path)
{
    SCOPED_ARENA arena = {0};
    while (strchr(path, '/')) {
        path = path_parent(&arena, path);
        SCOPED_FD folder = subtree_folder(&sandbox->own, subpath(&arena, SANDBOX_TOP, path), R_OK);
        if (folder < 0 ? errno != ENOENT : is_opaque(folder))
            return true;
    }
    return false;
}

/* Whether the layer shows, without a look at the content, that the session has left the path alone. */
static bool is_untouched(Refresher *refresher, const Versions *versions, const char *pinned)
{
    SCOPED_ARENA arena = {0};
    Sandbox *sandbox = refresher->sandbox;
    const ManifestEntry *copied = map_get(refresher->manifest, versions->path);
    if (sandbox->is_copy)
        return !pinned &&
               (copied ? equal(copied->signature, signature_of(&arena, &versions->top)) : !versions->top.st_mode);
    if (versions->top.st_mode || versions->seen.st_mode)
        return !versions->top.st_mode;
    return !pinned && (!lies_in_opaque_folder(sandbox, versions->path) ||
                       (versions->is_news && !first_touch_of(sandbox, &arena, versions->path).signature));
}

static const char *find_base(Refresher *refresher, const Versions *versions, ChangeState earlier)
{
    const ManifestEntry *copied = map_get(refresher->manifest, versions->path);
    mode_t before = !refresher->sandbox->is_copy ? versions->hosts.st_mode
                    : copied                     ? fingerprint_mode(copied->signature)
                                                 : 0;
    return settle_first_base(refresher->sandbox, &(FileChange){versions->path, before, versions->seen.st_mode},
                             earlier);
}

/* Git only gives an object a new time, to say that it needs it. So a loose one stays, as if the session had made it. */
static bool is_pruned_object(const Refresher *refresher, const Versions *versions)
{
    SCOPED_ARENA arena = {0};
    return !versions->hosts.st_mode && S_ISREG(versions->seen.st_mode) &&
           map_get(&refresher->changes.named, versions->path) && git_store_of(&arena, versions->path);
}

/* Keeps the base of such a change, as the workspace no longer has it. */
static bool has_own_change(Refresher *refresher, const Versions *versions, const char *own, const char *theirs)
{
    Sandbox *sandbox = refresher->sandbox;
    Change earlier = store_find(sandbox, versions->path);
    const char *base = earlier.base;
    if (earlier.state == CHANGE_PENDING && equal(own, base)) {
        database_begin(&sandbox->database);
        live_put_released(sandbox, versions->path);
        /* After a failure the change stands, and the next refresh tries again. */
        if (database_commit(&sandbox->database, &(Error){0}))
            return false;
    }
    if (earlier.state != CHANGE_PENDING) {
        const char *pinned = pinned_base(sandbox, sandbox->arena, versions->path);
        if (equal(own, theirs) || is_untouched(refresher, versions, pinned))
            return false;
        if (S_ISDIR(versions->seen.st_mode) && !pinned)
            return !versions->is_news && !map_get(refresher->manifest, versions->path);
        bool is_pruned = is_pruned_object(refresher, versions);
        if (is_pruned && strstr(versions->path, "/pack/"))
            return false;
        base = pinned ? pinned : is_pruned ? ABSENT : find_base(refresher, versions, earlier.state);
        if (equal(base, own))
            return false;
        if (!pinned && !pin_base(sandbox, versions->path, base))
            note_failure(refresher, versions->path);
    }
    if (!equal(base, theirs) && !equal(own, theirs))
        LIST_ADD(sandbox->arena, &refresher->unseen.shadowed, versions->path);
    return true;
}

static bool remove_from_view(int parent, const Versions *versions)
{
    return unlinkat(parent, path_name(versions->path), S_ISDIR(versions->seen.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
           errno == ENOENT;
}

/* A file comes by a rename, as from an editor. Returns its fingerprint, which the host may have outdated already. */
static const char *copy_into_view(Refresher *refresher, const Versions *versions)
{
    Sandbox *sandbox = refresher->sandbox;
    struct stat owner;
    const char *name = path_name(versions->path);
    mode_t mode = versions->hosts.st_mode;
    SCOPED_FD to = subtree_parent(&refresher->view, versions->path, W_OK);
    bool is_in_the_way = versions->seen.st_mode && (!mode || S_ISDIR(mode) || S_ISDIR(versions->seen.st_mode));
    if (to < 0 || fstat(refresher->view.root, &owner) != 0 || (is_in_the_way && !remove_from_view(to, versions)))
        return NULL;
    if (!mode)
        return ABSENT;
    errno = EDQUOT;
    if (entry_bytes(&versions->hosts) > refresher->room)
        return NULL;
    refresher->room -= entry_bytes(&versions->hosts);
    SCOPED_FD from = subtree_parent(&sandbox->host, versions->path, X_OK);
    if (S_ISDIR(mode))
        return entry_copy((Spot){from, name}, (Spot){to, name}, mode, &owner) ? arena_format(sandbox->arena, "%o", mode)
                                                                              : NULL;
    const char *unfinished = subpath(sandbox->arena, path_parent(sandbox->arena, versions->path), UNFINISHED);
    const char *given = (unlinkat(to, UNFINISHED, 0) == 0 || errno == ENOENT) &&
                                entry_copy((Spot){from, name}, (Spot){to, UNFINISHED}, mode & ACCESSPERMS, &owner)
                            ? fingerprint_of(&refresher->view, unfinished, versions->path)
                            : NULL;
    if (given && renameat(to, UNFINISHED, to, name) == 0)
        return given;
    int cause = errno;
    (void)unlinkat(to, UNFINISHED, 0);
    errno = cause;
    return NULL;
}

/* A job may have written to the copy already. It then has another time than the original. */
static void rebase_on_copy(Refresher *refresher, const Versions *versions, const char *given)
{
    Sandbox *sandbox = refresher->sandbox;
    struct stat copy = status_in_layer(sandbox, versions->path);
    if (!S_ISREG(copy.st_mode) || !look_alike(&copy, &versions->hosts) || !is_after(copy.st_ctim, copy.st_mtim))
        rebase(refresher, versions->path, given);
    else if (!forget_base(sandbox, versions->path) || !pin_given(sandbox, versions->path, given, &copy))
        note_failure(refresher, versions->path);
}

static bool lacks_folder(Refresher *refresher, const char *path)
{
    SCOPED_FD folder = subtree_parent(&refresher->view, path, X_OK);
    return folder < 0;
}

/* A folder that holds files of the session's stays. What the host has removed since has an event of its own. */
static void replace(Refresher *refresher, const Versions *versions)
{
    const char *given = copy_into_view(refresher, versions);
    bool is_full = !given && errno == ENOTEMPTY;
    if (given) {
        rebase_on_copy(refresher, versions, given);
    } else if (is_full && !versions->hosts.st_mode) {
        rebase(refresher, versions->path, ABSENT);
    } else if (!is_full && !errno_means_absent()) {
        note_failure(refresher, versions->path);
    } else if (is_full || lacks_folder(refresher, versions->path)) {
        LIST_ADD(refresher->sandbox->arena, &refresher->unseen.shadowed, versions->path);
    } else {
        leave_stale(refresher, versions->path);
    }
}

static bool shows_through(const Refresher *refresher, const Versions *versions)
{
    return !refresher->sandbox->is_copy && !versions->top.st_mode;
}

/* The jail's masks are fixed, so a secret that comes later is left out. */
static bool is_new_secret(const Refresher *refresher, const Versions *versions)
{
    return versions->is_news && versions->hosts.st_mode && !S_ISDIR(versions->hosts.st_mode) &&
           !list_contains(refresher->unmasked, versions->path) && search_would_mask(refresher->rules, versions->path);
}

static void withhold(Refresher *refresher, Versions versions)
{
    LIST_ADD(refresher->sandbox->arena, &refresher->unseen.secrets, versions.path);
    versions.hosts.st_mode = 0;
    if (versions.seen.st_mode && shows_through(refresher, &versions))
        replace(refresher, &versions);
    else
        leave_stale(refresher, versions.path);
}

static void refresh_entry(Refresher *refresher, const Versions *versions)
{
    Sandbox *sandbox = refresher->sandbox;
    bool is_secret = is_new_secret(refresher, versions);
    if (!is_secret && look_alike(&versions->seen, &versions->hosts) &&
        (!versions->is_news || shows_through(refresher, versions))) {
        if (versions->is_news && store_find(sandbox, versions->path).state != CHANGE_PENDING)
            rebase(refresher, versions->path, ABSENT);
        return;
    }
    const char *own = fingerprint_of(&refresher->view, versions->path, versions->path);
    const char *theirs = own ? fingerprint_of(&sandbox->host, versions->path, versions->path) : NULL;
    if (!theirs)
        note_failure(refresher, versions->path);
    else if (has_own_change(refresher, versions, own, theirs))
        return;
    else if (is_secret && (shows_through(refresher, versions) || !equal(own, theirs)))
        withhold(refresher, *versions);
    else if (equal(own, theirs))
        rebase(refresher, versions->path, own);
    else
        replace(refresher, versions);
}

static void refresh_folder_mode(Refresher *refresher, const Versions *versions)
{
    Sandbox *sandbox = refresher->sandbox;
    if (versions->seen.st_mode == versions->hosts.st_mode || !map_get(&refresher->changes.named, versions->path) ||
        store_find(sandbox, versions->path).state == CHANGE_PENDING)
        return;
    if (subtree_set_mode(&refresher->view, versions->path, versions->hosts.st_mode))
        rebase(refresher, versions->path, arena_format(sandbox->arena, "%o", versions->hosts.st_mode));
    else
        note_failure(refresher, versions->path);
}

static void refresh_path(Refresher *refresher, const char *path, bool is_news, bool is_deep);

/* The watch comes first, so that nothing is missed. A side that has no such folder adds no names. */
static void refresh_content(Refresher *refresher, const char *path, bool is_news)
{
    Sandbox *sandbox = refresher->sandbox;
    StringList names = {0};
    Map met = {0};
    watch_folder(refresher->watches, &sandbox->host, path);
    (void)subtree_list(&sandbox->host, path, &names);
    (void)subtree_list(&refresher->view, path, &names);
    FOR_EACH (name, names) {
        if (!map_get(&met, *name))
            refresh_path(refresher, subpath(sandbox->arena, path, *name), is_news, true);
        map_put(sandbox->arena, &met, *name, &met);
    }
}

static bool is_followed(Refresher *refresher, const Versions *versions)
{
    Sandbox *sandbox = refresher->sandbox;
    mode_t mode = versions->hosts.st_mode;
    return strlen(versions->path) <= FOLDER_PATH_MAX &&
           !path_within_any(versions->path, refresher->watches->left_out) &&
           !starts_with(path_name(versions->path), TEMPORARY_PREFIX) &&
           (!mode || S_ISLNK(mode) ||
            ((S_ISREG(mode) || S_ISDIR(mode)) && payload_may_read(sandbox, &sandbox->host, versions->path)));
}

/* While a folder is in use, an overlay keeps the old one below it, and can then neither list it nor remove it. */
static bool is_held_and_removed(Refresher *refresher, const char *path)
{
    struct dirent64 entry;
    SCOPED_FD folder = refresher->sandbox->is_copy ? -1 : open_deep(refresher->view.root, path, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && getdents64(folder, &entry, sizeof entry) < 0 && errno == ENOENT;
}

static void refresh_path(Refresher *refresher, const char *path, bool is_news, bool is_deep)
{
    Sandbox *sandbox = refresher->sandbox;
    Versions versions = {path, status_or_none(&sandbox->host, path)};
    if (!is_followed(refresher, &versions))
        return;
    versions.seen = status_or_none(&refresher->view, path);
    versions.top = status_in_layer(sandbox, path);
    is_news = is_news || map_get(&refresher->changes.named, path);
    versions.is_news = is_news || is_after(versions.hosts.st_ctim, sandbox->run_start);
    bool is_folder = S_ISDIR(versions.hosts.st_mode);
    bool was_folder = S_ISDIR(versions.seen.st_mode);
    if (was_folder && !is_folder)
        refresh_content(refresher, path, is_news);
    if (was_folder && is_held_and_removed(refresher, path))
        LIST_ADD(sandbox->arena, &refresher->unseen.held, path);
    else if (was_folder && is_folder)
        refresh_folder_mode(refresher, &versions);
    else
        refresh_entry(refresher, &versions);
    if (is_folder && (is_deep || !was_folder))
        refresh_content(refresher, path, is_news || (versions.is_news && !was_folder));
}

void refresh_view(Refresher *refresher)
{
    const HostChanges *changes = &refresher->changes;
    const char *covered = NULL;
    if (changes->has_overflowed) {
        refresh_content(refresher, "", false);
        return;
    }
    FOR_EACH (path, changes->paths) {
        if (covered && path_within(*path, covered))
            continue;
        bool is_deep = *(const bool *)map_get(&changes->named, *path);
        refresh_path(refresher, *path, true, is_deep);
        covered = is_deep ? *path : NULL;
    }
}
