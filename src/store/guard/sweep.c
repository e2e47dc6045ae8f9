#include "store/guard/sweep.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/user.h"
#include "jail/reach.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

/* Each pass can uncover more: a link that is put back leads to files that the last one did not see. */
enum { PASSES_MAX = 32 };

typedef struct {
    Sweep *sweep;
    const GuardScope *scope;
    const Inventory *baseline;
    StringList read_only;
    Map settled; /* paths that no later pass is to put back or take away */
    Map removed; /* paths that no later pass is to put back */
} Sweeper;

/* A folder that is open for changes, whatever mode the payload gave it. */
typedef struct {
    int fd;
    struct stat status;
    bool is_lifted;
} Folder;

static void close_folder(Folder *folder)
{
    int cause = errno;
    if (folder->is_lifted && chmod(fd_path(folder->fd).path, folder->status.st_mode & ALLPERMS) != 0)
        warn_user("cannot give a folder its mode back: %m");
    fd_close(&folder->fd);
    errno = cause;
}

#define SCOPED_OPEN_FOLDER __attribute__((cleanup(close_folder))) Folder

static Folder open_folder(const char *path)
{
    Folder folder = {reach_open(path, O_PATH | O_DIRECTORY)};
    if (folder.fd >= 0 && fstat(folder.fd, &folder.status) != 0)
        fd_close(&folder.fd);
    folder.is_lifted = folder.fd >= 0 && (folder.status.st_mode & S_IRWXU) != S_IRWXU &&
                       chmod(fd_path(folder.fd).path, folder.status.st_mode | S_IRWXU) == 0;
    return folder;
}

static const char *unique_name(Arena *arena, const char *name)
{
    return arena_format(arena, "%.200s.set-aside-%08x", name, randombytes_random());
}

/*
 * The path's end as one name. What is set aside may be a link, so nothing is ever moved into a folder below the one
 * that we made.
 */
static const char *flat_name(const Sweeper *sweeper, const char *path)
{
    enum { BYTES_MAX = 200 };
    const char *below = path_below(path, sweeper->scope->root);
    size_t skipped = strlen(below) > BYTES_MAX ? strlen(below) - BYTES_MAX : 0;
    char *name = arena_format(sweeper->sweep->arena, "%u-%s", ++sweeper->sweep->moved, below + skipped);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    return name;
}

/* Returns where it is now, or NULL. */
static const char *set_aside(Sweeper *sweeper, const char *path)
{
    Arena *arena = sweeper->sweep->arena;
    const char *above = path_parent(arena, path);
    const char *store = sweeper->sweep->folder;
    SCOPED_OPEN_FOLDER folder = open_folder(above);
    if (store && make_private_folders(arena, store)) {
        const char *kept = path_resolve(arena, store, flat_name(sweeper, path));
        SCOPED_FD place = reach_open(store, O_PATH | O_DIRECTORY);
        if (renameat2(folder.fd, path_name(path), place, path_name(kept), RENAME_NOREPLACE) == 0)
            return kept;
        /* This fails, as it should, if anything is in it. */
        (void)rmdir(store);
    }
    const char *kept = path_resolve(arena, above, unique_name(arena, path_name(path)));
    map_put(arena, &sweeper->settled, kept, sweeper);
    return renameat(folder.fd, path_name(path), folder.fd, path_name(kept)) == 0 ? kept : NULL;
}

/* An ordinary user's files are that user's anyway. */
static bool hand_over(int entry, uid_t user, gid_t group)
{
    return entry >= 0 && (file_user() != 0 || fchownat(entry, "", user, group, AT_EMPTY_PATH) == 0);
}

static bool make_folders(Sweeper *sweeper, const char *path)
{
    struct stat status;
    Arena *arena = sweeper->sweep->arena;
    if (view_status(&HOST_VIEW, path, &status) && (S_ISDIR(status.st_mode) || !set_aside(sweeper, path)))
        return S_ISDIR(status.st_mode);
    if (!path_within(path_parent(arena, path), sweeper->scope->root) ||
        !make_folders(sweeper, path_parent(arena, path)))
        return false;
    SCOPED_OPEN_FOLDER folder = open_folder(path_parent(arena, path));
    SCOPED_FD made = mkdirat(folder.fd, path_name(path), 0755) == 0
                         ? open_beneath(folder.fd, path_name(path), O_PATH | O_DIRECTORY)
                         : -1;
    return hand_over(made, folder.status.st_uid, folder.status.st_gid);
}

/* It gets the earlier file's owner: given to the folder's, a private file of root's would become readable. */
static bool write_new(int folder, const char *name, const Guarded *like, Text content)
{
    if (S_ISLNK(like->mode)) {
        struct stat status;
        SCOPED_FD link =
            symlinkat(content.start, folder, name) == 0 ? open_beneath(folder, name, O_PATH | O_NOFOLLOW) : -1;
        return link >= 0 && fstat(link, &status) == 0 && S_ISLNK(status.st_mode) &&
               hand_over(link, like->user, like->group);
    }
    SCOPED_FD file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return hand_over(file, like->user, like->group) && write_all(file, content) &&
           fchmod(file, like->mode & ACCESSPERMS) == 0;
}

static bool put_back(Sweeper *sweeper, const Guarded *like, Text content)
{
    Arena *arena = sweeper->sweep->arena;
    const char *above = path_parent(arena, like->path);
    const char *unfinished = unique_name(arena, "");
    if (!make_folders(sweeper, above))
        return false;
    SCOPED_OPEN_FOLDER folder = open_folder(above);
    return write_new(folder.fd, unfinished, like, content) &&
           renameat(folder.fd, unfinished, folder.fd, path_name(like->path)) == 0;
}

static bool are_same_settings(Arena *arena, Text first, Text second)
{
    Builder canonical[] = {{.arena = arena}, {.arena = arena}};
    for (size_t side = 0; side < COUNT_OF(canonical); side++) {
        GitSettings settings = {0};
        if (!git_config_parse(arena, side ? second : first, &settings))
            return false;
        FOR_EACH (setting, settings)
            git_config_add(&canonical[side], setting);
    }
    return equal(builder_string(&canonical[0]), builder_string(&canonical[1]));
}

/* The run's harmless changes stay. The offending keys get the values that they had before. */
static Text mend_settings(Arena *arena, const Guarded *file, const Guarded *old, StringList keys)
{
    Map offending = {0};
    GitSettings settings = {0};
    Builder text = {.arena = arena};
    Builder restored = {.arena = arena};
    const char *copied = file->content.start;
    FOR_EACH (key, keys)
        map_put(arena, &offending, *key, &offending);
    if (!copied || !git_config_parse(arena, file->content, &settings))
        return old ? old->content : (Text){0};
    FOR_EACH (setting, settings) {
        if (!map_get(&offending, setting->key))
            continue;
        builder_add(&text, text_between(copied, setting->source.start));
        while (text.length && is_one_of(text.bytes[text.length - 1], " \t"))
            text.length--;
        copied = text_end(setting->source);
    }
    builder_add(&text, text_between(copied, text_end(file->content)));
    FOR_EACH (setting, old ? old->unsafe : (GitSettings){0})
        if (map_get(&offending, setting->key))
            git_config_add(&restored, setting);
    /* The last value may end in a backslash, which swallows one line end. */
    if (restored.length)
        builder_format(&text, "\n\n%s", restored.bytes);
    Text before = old && old->content.start ? old->content : text_of("");
    return are_same_settings(arena, builder_text(&text), before) ? (old ? old->content : (Text){0})
                                                                 : builder_text(&text);
}

static void report(Sweeper *sweeper, const char *path, bool succeeded, const char *message)
{
    Sweep *sweep = sweeper->sweep;
    if (succeeded) {
        LIST_ADD(sweep->arena, &sweep->set_aside, (SetAside){arena_string(sweep->arena, path), message});
        return;
    }
    LIST_ADD(sweep->arena, &sweep->failures, arena_format(sweep->arena, "cannot take back the change to %s: %m", path));
    map_put(sweep->arena, &sweeper->settled, arena_string(sweep->arena, path), sweeper);
}

static const char *way_to_keep(const Sweeper *sweeper)
{
    if (sweeper->scope->is_policy)
        return "jailexec reads its policy there, which only you can change";
    return sweeper->scope->given ? "--guard keeps it as it is" : "--include-hooks lets such a change stay";
}

static void take_back(Sweeper *sweeper, const Guarded *file, StringList keys)
{
    Arena *arena = sweeper->sweep->arena;
    const Guarded *old = guarded_before(sweeper->baseline, file);
    /* Mended settings cannot take the place of a link. */
    bool mends = keys.count && (!old || S_ISREG(old->mode));
    Text content = mends ? mend_settings(arena, file, old, keys) : old ? old->content : (Text){0};
    const char *kept = set_aside(sweeper, file->path);
    bool is_restored = kept && (!content.start || put_back(sweeper, old ? old : file, content));
    if (!content.start)
        map_put(arena, &sweeper->removed, arena_string(arena, file->path), sweeper);
    report(sweeper, file->path, is_restored,
           arena_format(arena, "%s; the run's version is set aside as %s%s; %s", guarded_reason(arena, file, keys),
                        kept ? kept : "",
                        old && !content.start && !S_ISDIR(old->mode) ? ", and the earlier one cannot be put back" : "",
                        way_to_keep(sweeper)));
}

static void unlock(Sweeper *sweeper, const Guarded *locked)
{
    SCOPED_FD folder = open_deep(AT_FDCWD, locked->path, O_PATH | O_DIRECTORY);
    map_put(sweeper->sweep->arena, &sweeper->settled, arena_string(sweeper->sweep->arena, locked->path), sweeper);
    report(sweeper, locked->path, folder >= 0 && chmod(fd_path(folder).path, locked->mode | S_IRUSR | S_IXUSR) == 0,
           arena_format(sweeper->sweep->arena, "%s, so it is readable again; %s",
                        guarded_reason(sweeper->sweep->arena, locked, (StringList){0}), way_to_keep(sweeper)));
}

/* Replacing a file ends the mounts on it in every jail. Who wrote last cannot be told, so it stays. */
static void note_lifted_mount(Sweeper *sweeper, const Guarded *file)
{
    Sweep *sweep = sweeper->sweep;
    const char *warning = arena_format(
        sweep->arena, "%s was replaced on the host during the run, and from then on was not read-only; check it",
        file->path);
    if (file->is_pinned && list_contains(sweeper->read_only, file->path) && !list_contains(sweep->warnings, warning))
        LIST_ADD(sweep->arena, &sweep->warnings, warning);
}

/* Returns whether it changed anything. */
static bool sweep_changed(Sweeper *sweeper, Arena *arena, const Inventory *now)
{
    Map dead_routes = {0};
    bool has_acted = false;
    FOR_EACH (each, now->files) {
        const Guarded *file = *each;
        StringList keys;
        if (guarded_came_through(file, &dead_routes) || !guarded_offends(arena, sweeper->baseline, file, &keys))
            continue;
        map_put(arena, &dead_routes, file->path, sweeper);
        if (path_within_any(file->path, sweeper->read_only)) {
            note_lifted_mount(sweeper, file);
        } else if (!map_get(&sweeper->settled, file->path)) {
            file->kind == GUARDED_LOCKED ? unlock(sweeper, file) : take_back(sweeper, file, keys);
            has_acted = true;
        }
    }
    return has_acted;
}

static bool sweep_deleted(Sweeper *sweeper, const Inventory *now)
{
    bool has_acted = false;
    FOR_EACH (each, sweeper->baseline->files) {
        const Guarded *old = *each;
        if (!old->content.start || path_within_any(old->path, sweeper->read_only) ||
            map_get(&sweeper->removed, old->path) || map_get(&sweeper->settled, old->path) ||
            !guarded_is_missed(&HOST_VIEW, now, old))
            continue;
        report(sweeper, old->path, put_back(sweeper, old, old->content),
               arena_format(sweeper->sweep->arena, "the host runs it, so it was put back after the run deleted it; %s",
                            way_to_keep(sweeper)));
        has_acted = true;
    }
    return has_acted;
}

void sweep_root(Sweep *sweep, const GuardScope *scope, const Inventory *baseline, StringList read_only)
{
    Sweeper sweeper = {sweep, scope, baseline, read_only};
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        SCOPED_ARENA arena = {0};
        Inventory now = take_inventory(&arena, &HOST_VIEW, scope);
        if (sweep_changed(&sweeper, &arena, &now) || sweep_deleted(&sweeper, &now))
            continue;
        if (!now.is_cut)
            return;
        break;
    }
    LIST_ADD(sweep->arena, &sweep->failures,
             arena_format(sweep->arena, "the run left too many git folders, hooks or settings in %s to check them all",
                          scope->root));
}
