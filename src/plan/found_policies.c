#include "plan/found_policies.h"

#include "base/path.h"
#include "policy/found.h"

#include <sys/stat.h>

static bool is_within_reach(const PolicyPlace *place, StringList writable)
{
    FOR_EACH (link, place->links)
        if (path_within_any(*link, writable))
            return true;
    return path_within_any(place->target, writable);
}

/*
 * The folder is guarded and not the file, so that the user can save a policy there while a run holds the place. But a
 * folder that is itself writable cannot be guarded, and a folder's guard does not hold the place that a link names.
 */
static void add_guards(Arena *arena, const PolicyPlace *place, StringList writable, StringList *guards)
{
    struct stat status;
    const char *folder = path_parent(arena, place->path);
    const char *real = path_real(arena, folder);
    bool is_opened = real && list_contains(writable, real);
    if (!is_opened)
        LIST_ADD(arena, guards, folder);
    if (is_opened || (lstat(place->path, &status) == 0 && S_ISLNK(status.st_mode)))
        LIST_ADD(arena, guards, place->path);
}

bool protect_found_policies(Arena *arena, Prepared *prepared, Error *error)
{
    StringList writable = {0};
    if (prepared->workspace && prepared->policy.workspace_mode == WORKSPACE_RW)
        LIST_ADD(arena, &writable, prepared->workspace);
    FOR_EACH (path, prepared->writable)
        LIST_ADD(arena, &writable, path->target);
    PolicyPlaces places = policy_places(arena);
    FOR_EACH (place, places) {
        struct stat status;
        if (list_contains(writable, place->target))
            return fail(error, "%s cannot be writable in the jail, as jailexec reads its policy there", place->path);
        if (stat(place->target, &status) == 0 && S_ISREG(status.st_mode))
            LIST_ADD(arena, &prepared->found_policies, place->target);
        if (is_within_reach(place, writable))
            add_guards(arena, place, writable, &prepared->policy_guards);
    }
    return true;
}
