#include "policy/found.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_CONFIG_HOME "jailexec/policy.ini"

enum { LINKS_MAX = 40 };

/* As the XDG specification asks, a relative path counts as none. */
static const char *below_variable(Arena *arena, const char *name, const char *path)
{
    const char *folder = getenv(name);
    return folder && *folder == '/' ? arena_format(arena, "%s/%s", equal(folder, "/") ? "" : folder, path) : NULL;
}

static const char *default_user_policy(Arena *arena)
{
    return below_variable(arena, "HOME", ".config/" IN_CONFIG_HOME);
}

static const char *user_policy(Arena *arena)
{
    const char *moved = below_variable(arena, "XDG_CONFIG_HOME", IN_CONFIG_HOME);
    return moved ? moved : default_user_policy(arena);
}

/* After su or setpriv, HOME may still name another account's folder. No policy of this user's is in there. */
static bool is_in_closed_foreign_folder(Arena *arena, const char *path)
{
    struct stat status;
    for (; !equal(path, "/"); path = path_parent(arena, path))
        if (stat(path, &status) == 0)
            return status.st_uid != geteuid();
    return false;
}

/* A link that leads nowhere is not absent: someone meant a policy to be there. */
static bool is_absent(Arena *arena, const char *path, PolicyFile kind)
{
    struct stat status;
    const char *folder = path_parent(arena, path);
    if (lstat(folder, &status) == 0) {
        if (S_ISLNK(status.st_mode) && stat(folder, &status) != 0)
            return false;
        /* A run that guards the missing file holds its place with such a folder; see store/guard/placeholder.h. */
        if (lstat(path, &status) == 0)
            return S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX;
    }
    return errno == ENOENT || errno == ENOTDIR ||
           (errno == EACCES && kind == POLICY_OF_USER && is_in_closed_foreign_folder(arena, folder));
}

static bool is_roots_alone(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, "cannot read the policy %s", path);
    return (status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH))) ||
           fail(error, "%s must belong to root, and only root may write to it; run: chown root %s && chmod go-w %s",
                path, path, path);
}

static bool add_if_present(Arena *arena, PolicySources *sources, const char *path, PolicyFile kind, Error *error)
{
    struct stat status;
    if (is_absent(arena, path, kind))
        return true;
    if (stat(path, &status) != 0)
        return fail_errno(error, "cannot read the policy %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "the policy %s is not a regular file", path);
    if (kind == POLICY_OF_SYSTEM && !(is_roots_alone(path_parent(arena, path), error) && is_roots_alone(path, error)))
        return false;
    LIST_ADD(arena, &sources->found, path);
    return policy_read(arena, sources, path, kind, error);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_read_already(const PolicySources *sources, const char *path)
{
    return list_contains(sources->found, SYSTEM_POLICY) && is_same_file(path, SYSTEM_POLICY);
}

bool policy_add_all(Arena *arena, PolicySources *sources, StringList named, Error *error)
{
    const char *own = user_policy(arena);
    if (!add_if_present(arena, sources, SYSTEM_POLICY, POLICY_OF_SYSTEM, error) ||
        (own && !is_read_already(sources, own) && !add_if_present(arena, sources, own, POLICY_OF_USER, error)))
        return false;
    FOR_EACH (path, named)
        if (!is_read_already(sources, *path) && !policy_add_file(arena, sources, *path, error))
            return false;
    return true;
}

static const char *follow(Arena *arena, const char *folder, const char *path, StringList *links)
{
    StringList names = list_split(arena, path, "/");
    const char *reached = *path == '/' ? "/" : folder;
    FOR_EACH (name, names) {
        const char *next = path_resolve(arena, reached, *name);
        const char *target = links->count < LINKS_MAX ? read_link(arena, AT_FDCWD, next) : NULL;
        if (target)
            LIST_ADD(arena, links, next);
        reached = target ? follow(arena, reached, target, links) : next;
    }
    return reached;
}

PolicyPlaces policy_places(Arena *arena)
{
    const char *usual = default_user_policy(arena);
    const char *own = user_policy(arena);
    const char *paths[] = {SYSTEM_POLICY, own, usual && !equal(usual, own) ? usual : NULL};
    PolicyPlaces places = {0};
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        PolicyPlace place = {paths[index]};
        if (!place.path)
            continue;
        place.target = follow(arena, "/", place.path, &place.links);
        LIST_ADD(arena, &places, place);
    }
    return places;
}
