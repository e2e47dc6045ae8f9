#include "jail/delegation.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { PROCESS_LIST_BYTES_MAX = 64 };

/* systemd marks what it delegates. By hand, it is given to a user who does not own the cgroup above. */
static bool is_delegated(Arena *arena, const char *hierarchy, const char *path)
{
    char mark = 0;
    struct stat own;
    struct stat above;
    if (stat(path, &own) != 0 || own.st_uid != geteuid() || !path_within(path_parent(arena, path), hierarchy))
        return false;
    return (getxattr(path, "user.delegate", &mark, 1) == 1 && mark == '1') ||
           (own.st_uid && stat(path_parent(arena, path), &above) == 0 && above.st_uid != own.st_uid);
}

/* Only systemd makes these, so it manages the cgroup above. */
static bool is_unit(const char *path)
{
    return ends_with(path, ".scope") || ends_with(path, ".service") || ends_with(path, ".slice");
}

/* user@UID.service is delegated to the user's systemd, and a slice never is. */
static bool is_systemds(const char *path)
{
    return glob_matches("user@*.service", path_name(path)) || ends_with(path, ".slice");
}

static bool has_other_process(Arena *arena, const char *path)
{
    Text list;
    return !read_file(arena, AT_FDCWD, path_resolve(arena, path, "cgroup.procs"), PROCESS_LIST_BYTES_MAX, &list) ||
           (list.length && !text_is(text_trim(list), arena_format(arena, "%d", getpid())));
}

/* systemd runs a service's helper commands in ".control". */
static bool has_other_cgroup(Arena *arena, const char *path, const char *own)
{
    SCOPED_FOLDER *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));)
        if (entry->d_type != DT_REG && !starts_with(entry->d_name, CGROUP_RUN_PREFIX) &&
            !is_word_in(entry->d_name, CGROUP_FRONTS " .control") &&
            !equal(path_resolve(arena, path, entry->d_name), own))
            return true;
    return !folder || errno;
}

const char *delegated_cgroup(Arena *arena, const char *hierarchy, const char *own)
{
    const char *home = is_delegated(arena, hierarchy, own) ? own : is_unit(own) ? NULL : path_parent(arena, own);
    if (!home || !is_delegated(arena, hierarchy, home) || is_systemds(home))
        return NULL;
    /* Whoever else is in it may be its manager. Other fronts take turns with us, by a lock. */
    bool is_shared = has_other_process(arena, home) || has_other_cgroup(arena, home, own) ||
                     (!equal(path_name(own), CGROUP_FRONTS) && has_other_process(arena, own));
    return is_shared ? NULL : home;
}
