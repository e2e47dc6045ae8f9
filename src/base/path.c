#include "base/path.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>

static char *append_components(const char *start, char *end, const char *path)
{
    while (*path) {
        Text component = {path, strcspn(path, "/")};
        path += component.length + (path[component.length] == '/');
        if (text_is(component, "..")) {
            while (end > start && *--end != '/')
                continue;
        } else if (component.length && !text_is(component, ".")) {
            *end++ = '/';
            end = mempcpy(end, component.start, component.length);
        }
    }
    return end;
}

const char *path_resolve(Arena *arena, const char *folder, const char *path)
{
    const char *base = *path == '/' ? "" : folder;
    char *resolved = arena_alloc(arena, strlen(base) + strlen(path) + 3, 1);
    char *end = append_components(resolved, append_components(resolved, resolved, base), path);
    *end = '\0';
    return *resolved ? resolved : "/";
}

const char *path_real(Arena *arena, const char *path)
{
    /* Most paths hold no link, which one call shows; realpath makes one for each component. */
    SCOPED_FD direct = *path == '/' ? open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS) : -1;
    if (direct >= 0)
        return path_resolve(arena, "/", path);
    char real[PATH_MAX];
    return (*path != '/' || errno != ENOENT) && realpath(path, real) ? arena_string(arena, real) : NULL;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_parent(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : text_copy(arena, text_between(path, slash));
}

bool path_within(const char *path, const char *folder)
{
    /* Most differ within a few bytes, sooner than a call to strlen returns. */
    for (folder += folder[0] == '/' && !folder[1]; *folder && *folder == *path; folder++)
        path++;
    return !*folder && (*path == '/' || !*path);
}

bool path_within_any(const char *path, StringList folders)
{
    FOR_EACH (folder, folders)
        if (path_within(path, *folder))
            return true;
    return false;
}

const char *path_below(const char *path, const char *folder)
{
    const char *rest = path + strlen(folder);
    return rest + (*rest == '/');
}
