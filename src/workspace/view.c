#include "workspace/view.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The kernel's limit for one path. */
enum { LINKS_MAX = 40 };

const View HOST_VIEW = {.layer = -1};

void view_add_change(View *view, Arena *arena, const FileChange *change)
{
    const char *folder = path_parent(arena, path_resolve(arena, view->workspace, change->path));
    StringList *names = map_get(&view->children, folder);
    if (!names)
        map_put(arena, &view->children, folder, names = NEW(arena, StringList));
    LIST_ADD(arena, names, path_name(change->path));
    map_put(arena, &view->changes, change->path, (void *)change);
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
    if (change && !change->after)
        return -1;
    return change ? open_deep(view->layer, change->source ? change->source : change->path, O_PATH | O_NOFOLLOW)
                  : open_deep(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
}

bool view_status(const View *view, const char *path, struct stat *status)
{
    SCOPED_FD entry = open_entry(view, path);
    return entry >= 0 && fstat(entry, status) == 0;
}

bool view_read(const View *view, Arena *arena, const char *path, size_t limit, Text *content)
{
    struct stat status;
    SCOPED_FD entry = open_entry(view, path);
    if (entry < 0 || fstat(entry, &status) != 0)
        return false;
    errno = S_ISREG(status.st_mode) ? EFBIG : EINVAL;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > limit)
        return false;
    char *bytes = arena_alloc_unset(arena, (size_t)status.st_size + 1, 1);
    bytes[status.st_size] = '\0';
    *content = (Text){bytes, (size_t)status.st_size};
    SCOPED_FD file = open(fd_path(entry).path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && read_exactly(file, bytes, content->length);
}

const char *view_link(const View *view, Arena *arena, const char *path)
{
    SCOPED_FD entry = open_entry(view, path);
    return entry < 0 ? NULL : read_link(arena, entry, "");
}

bool view_list(const View *view, Arena *arena, const char *path, StringList *names)
{
    const FileChange *change = change_at(view, path);
    if (!change || S_ISDIR(change->before)) {
        SCOPED_FD fd = open_deep(AT_FDCWD, path, O_PATH | O_DIRECTORY);
        SCOPED_FOLDER *folder = fd < 0 ? NULL : folder_list(fd);
        for (const struct dirent *entry; folder && (entry = folder_next(folder));)
            if (!view->workspace || !change_at(view, path_resolve(arena, path, entry->d_name)))
                LIST_ADD(arena, names, arena_string(arena, entry->d_name));
        if (!folder || errno)
            return false;
    }
    const StringList *changed = map_get(&view->children, path);
    FOR_EACH (name, changed ? *changed : (StringList){0})
        if (change_at(view, path_resolve(arena, path, *name))->after)
            LIST_ADD(arena, names, *name);
    return !change || (change->after & (S_IRUSR | S_IXUSR)) == (S_IRUSR | S_IXUSR);
}

Resolved view_resolve(const View *view, Arena *arena, const char *folder, const char *path)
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
        if (target) {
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
