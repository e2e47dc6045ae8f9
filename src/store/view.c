#include "store/view.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/entry.h"
#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <unistd.h>

/* The kernel's limit for one path. */
enum { LINKS_MAX = 40 };
enum { LISTING_BYTES = 16384 };
/* A caller keeps a few copies of each path, but soon frees the largest files that it reads. */
enum { OPEN_COST = 256, NAME_COST = 64, PATH_BYTE_COST = 4, BYTES_READ_PER_COST = 8 };

const View HOST_VIEW = {.layer = -1};

static int open_change(const View *view, const FileChange *change)
{
    return open_deep(view->layer, change->source ? change->source : change->path, O_PATH | O_NOFOLLOW);
}

/* A private copy and an undo have names of their own for a changed file, which an apply does not make. */
static void count_name(View *view, Arena *arena, const FileChange *change)
{
    struct stat status;
    SCOPED_FD entry = S_ISREG(change->after) ? open_change(view, change) : -1;
    if (entry < 0 || fstat(entry, &status) != 0 || status.st_nlink == 1)
        return;
    const char *key = inode_key(arena, &status);
    nlink_t *count = map_get(&view->name_counts, key);
    if (!count)
        map_put(arena, &view->name_counts, key, count = NEW(arena, nlink_t));
    ++*count;
}

void view_add_change(View *view, Arena *arena, const FileChange *change)
{
    count_name(view, arena, change);
    const char *folder = path_parent(arena, path_resolve(arena, view->workspace, change->path));
    StringList *names = map_get(&view->children, folder);
    if (!names)
        map_put(arena, &view->children, folder, names = NEW(arena, StringList));
    LIST_ADD(arena, names, path_name(change->path));
    map_put(arena, &view->changes, change->path, (void *)change);
}

bool view_spend(const View *view, size_t cost)
{
    if (!view->budget)
        return true;
    *view->budget -= cost < *view->budget ? cost : *view->budget;
    if (!*view->budget)
        errno = EDQUOT;
    return *view->budget;
}

static const FileChange *change_at(const View *view, const char *path)
{
    return view->workspace && path_within(path, view->workspace)
               ? map_get(&view->changes, path_below(path, view->workspace))
               : NULL;
}

static int open_entry(const View *view, const char *path)
{
    const FileChange *change = change_at(view, path);
    errno = ENOENT;
    if (!view_spend(view, OPEN_COST + PATH_BYTE_COST * strlen(path)) || (change && !change->after))
        return -1;
    if (view->watcher)
        watch_path(view->watcher, path);
    return change ? open_change(view, change) : open_deep(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
}

bool view_status(const View *view, const char *path, struct stat *status)
{
    SCOPED_FD entry = open_entry(view, path);
    if (entry < 0 || fstat(entry, status) != 0)
        return false;
    SCOPED_ARENA arena = {0};
    const nlink_t *count = S_ISREG(status->st_mode) && status->st_nlink > 1 && change_at(view, path)
                               ? map_get(&view->name_counts, inode_key(&arena, status))
                               : NULL;
    status->st_nlink = count ? *count : status->st_nlink;
    return true;
}

bool view_read(const View *view, Arena *arena, const char *path, size_t limit, Text *content)
{
    struct stat status;
    SCOPED_FD entry = open_entry(view, path);
    if (entry < 0 || fstat(entry, &status) != 0)
        return false;
    errno = S_ISREG(status.st_mode) ? EFBIG : EINVAL;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > limit ||
        !view_spend(view, (size_t)status.st_size / BYTES_READ_PER_COST))
        return false;
    char *bytes = arena_alloc_unset(arena, (size_t)status.st_size + 1, 1);
    bytes[status.st_size] = '\0';
    *content = (Text){bytes, (size_t)status.st_size};
    SCOPED_FD file = open(fd_path(entry).path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno == EACCES && !change_at(view, path))
        file = files_open_gits(path);
    return file >= 0 && read_exactly(file, bytes, content->length);
}

const char *view_link(const View *view, Arena *arena, const char *path)
{
    SCOPED_FD entry = open_entry(view, path);
    return entry < 0 ? NULL : read_link(arena, entry, "");
}

/* The "." makes the open need the right to enter the folder too. */
static bool list_on_host(const View *view, Arena *arena, const char *path, bool skips_files, StringList *names)
{
    SCOPED_ARENA scratch = {0};
    if (view->watcher)
        watch_listing(view->watcher, path);
    SCOPED_FD fd = open_deep(AT_FDCWD, arena_format(&scratch, "%s/.", path), O_RDONLY | O_DIRECTORY);
    ssize_t length = -1;
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    while (fd >= 0 && (length = getdents64(fd, listing, sizeof listing)) > 0) {
        const struct dirent64 *entry = NULL;
        for (ssize_t at = 0; at < length; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing + at);
            const char *name = entry->d_name;
            if (!view_spend(view, NAME_COST + strlen(name) + (view->workspace ? strlen(path) : 0)))
                return false;
            if (!equal(name, ".") && !equal(name, "..") && !(skips_files && entry->d_type == DT_REG) &&
                !(view->workspace && change_at(view, path_resolve(&scratch, path, name))))
                LIST_ADD(arena, names, arena_string(arena, name));
        }
    }
    return length == 0;
}

static bool list(const View *view, Arena *arena, const char *path, bool skips_files, StringList *names)
{
    const FileChange *change = change_at(view, path);
    if ((!change || S_ISDIR(change->before)) && !list_on_host(view, arena, path, skips_files, names))
        return false;
    const StringList *changed = map_get(&view->children, path);
    FOR_EACH (name, changed ? *changed : (StringList){0}) {
        if (!view_spend(view, NAME_COST + strlen(*name) + strlen(path)))
            return false;
        mode_t mode = change_at(view, path_resolve(arena, path, *name))->after;
        if (mode && !(skips_files && S_ISREG(mode)))
            LIST_ADD(arena, names, *name);
    }
    return !change || (change->after & (S_IRUSR | S_IXUSR)) == (S_IRUSR | S_IXUSR);
}

bool view_list(const View *view, Arena *arena, const char *path, StringList *names)
{
    return list(view, arena, path, false, names);
}

bool view_list_folders_and_links(const View *view, Arena *arena, const char *path, StringList *names)
{
    return list(view, arena, path, true, names);
}

/* For one system call on the whole path, which only the host's view can make. */
static bool join_on_host(const View *view, const char *folder, const char *path, char joined[PATH_MAX])
{
    size_t length = *path == '/' ? 0 : strlen(folder);
    size_t rest = strlen(path);
    if (view->workspace || length + rest + 2 > PATH_MAX)
        return false;
    memcpy(mempcpy(mempcpy(joined, folder, length), "/", 1), path, rest + 1);
    return true;
}

bool view_plainly_lacks(const View *view, const char *folder, const char *path)
{
    char joined[PATH_MAX];
    struct stat status;
    if (!join_on_host(view, folder, path, joined))
        return false;
    if (view->watcher)
        watch_path(view->watcher, joined);
    return lstat(joined, &status) != 0 && errno == ENOENT;
}

static Resolved resolve_by_steps(const View *view, Arena *arena, const char *folder, const char *path)
{
    Resolved at = {.path = *path == '/' ? "/" : folder};
    do {
        path += strspn(path, "/");
        const char *name = arena_copy(arena, path, strcspn(path, "/"));
        const char *next = path_resolve(arena, at.path, name);
        path += strlen(name);
        path += strspn(path, "/");
        if (!view_status(view, next, &at.status)) {
            at.status.st_mode = 0;
            at.is_denied = errno == EACCES;
        }
        const char *target =
            S_ISLNK(at.status.st_mode) && at.links.count < LINKS_MAX ? view_link(view, arena, next) : NULL;
        if (target && view_spend(view, strlen(target) + strlen(path))) {
            LIST_ADD(arena, &at.links, next);
            path = arena_format(arena, "%s/%s", target, path);
            at.path = *target == '/' ? "/" : at.path;
            at.status.st_mode = S_IFDIR;
        } else {
            at.path = next;
        }
    } while (*path && S_ISDIR(at.status.st_mode));
    at.is_whole = !*path;
    return at;
}

static Resolved resolve(const View *view, Arena *arena, const char *folder, const char *path, bool finds_missing_part)
{
    char joined[PATH_MAX];
    struct stat status;
    if (!join_on_host(view, folder, path, joined))
        return resolve_by_steps(view, arena, folder, path);
    /* At a link on the way, this fails with ELOOP. */
    SCOPED_FD direct = open_entry(view, joined);
    if (direct < 0 && errno == ENOENT && !finds_missing_part)
        return (Resolved){path_resolve(arena, folder, path)};
    if (direct >= 0 && fstat(direct, &status) == 0 && !S_ISLNK(status.st_mode))
        return (Resolved){path_resolve(arena, folder, path), status, .is_whole = true};
    return resolve_by_steps(view, arena, folder, path);
}

Resolved view_resolve(const View *view, Arena *arena, const char *folder, const char *path)
{
    return resolve(view, arena, folder, path, true);
}

Resolved view_find(const View *view, Arena *arena, const char *folder, const char *path)
{
    Resolved found = resolve(view, arena, folder, path, false);
    if (!found.is_whole)
        found.status.st_mode = 0;
    return found;
}

bool resolve_planted(Arena *arena, const char *folder, const char *path, Resolved *found)
{
    enum { BUDGET = 256 * 1024 };
    View view = HOST_VIEW;
    view.budget = &(size_t){BUDGET};
    *found = view_resolve(&view, arena, folder, path);
    found->is_whole = found->is_whole && *view.budget;
    return *view.budget;
}
