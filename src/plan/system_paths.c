#include "plan/system_paths.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"

#include <sys/stat.h>

static void watch_folders_above(SystemPaths *known, const char *path)
{
    while (!equal(path, "/") && !list_contains(known->folders, path = path_parent(&known->arena, path)))
        LIST_ADD(&known->arena, &known->folders, path);
}

static void add_if_present(Arena *arena, const char *path, MountList *mounts)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    const char *real = S_ISLNK(status.st_mode) ? path_real(arena, path) : path;
    if (!real)
        return;
    /* A link is cheaper than a mount, and programs read the time zone's name from one. */
    if (S_ISLNK(status.st_mode) && path_within(real, "/usr"))
        LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_LINK, .target = path, .source = real});
    else if (!S_ISLNK(status.st_mode) || stat(real, &status) == 0)
        LIST_ADD(arena, mounts, system_mount(path, real, &status));
}

/* Wildcards may stand in the last component. */
static void find_all(SystemPaths *known, StringList patterns)
{
    Arena *arena = &known->arena;
    MountList *mounts = &known->mounts;
    const char *listed = "";
    StringList names = {0};
    FOR_EACH (pattern, patterns) {
        const char *path = path_resolve(arena, "/", *pattern);
        watch_folders_above(known, path);
        if (!strpbrk(path, "*?[")) {
            add_if_present(arena, path, mounts);
            continue;
        }
        if (!equal(listed, path_parent(arena, path))) {
            listed = path_parent(arena, path);
            names = folder_names(arena, listed);
        }
        FOR_EACH (name, names)
            if (glob_matches(path_name(path), *name))
                add_if_present(arena, path_resolve(arena, listed, *name), mounts);
    }
    FOR_EACH (mount, *mounts)
        if (mount->kind == MOUNT_SYSTEM)
            watch_folders_above(known, mount->source);
}

/* A folder that is absent would change the one above by coming. */
static bool is_current(const SystemPaths *known)
{
    struct stat status;
    FOR_EACH (folder, known->folders)
        if (stat(*folder, &status) == 0 && seconds_of(status.st_ctim) >= known->found_at)
            return false;
    return known->found_at && known->found_at <= file_clock_now();
}

void add_system_paths(SystemPaths *known, StringList patterns, Arena *arena, MountList *mounts)
{
    if (!is_current(known)) {
        arena_free(&known->arena);
        *known = (SystemPaths){.found_at = file_clock_now()};
        find_all(known, patterns);
    }
    FOR_EACH (mount, known->mounts) {
        Mount copy = *mount;
        copy.target = arena_string(arena, mount->target);
        copy.source = arena_string(arena, mount->source);
        LIST_ADD(arena, mounts, copy);
    }
}
