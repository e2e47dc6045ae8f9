#include "settings/confidential.h"

#include "base/path.h"

static bool is_confidential_path(Arena *arena, const Policy *policy, const char *path)
{
    const char *folder = arena_format(arena, "%s/", path);
    FOR_EACH (pattern, policy->secret_files)
        if (glob_matches(arena_format(arena, "*/%s/*", *pattern), folder))
            return true;
    return path_within(path, "/proc");
}

bool is_confidential(Arena *arena, const Policy *policy, const Resolved *found)
{
    FOR_EACH (link, found->links)
        if (is_confidential_path(arena, policy, *link))
            return true;
    return is_confidential_path(arena, policy, found->path);
}
