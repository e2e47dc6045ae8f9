#include "plan/spelling.h"

#include "base/path.h"
#include "store/view.h"

#include <stdlib.h>

static bool is_alias(const CheckContext *context, const char *name)
{
    FOR_EACH (alias, context->aliases)
        if (equal(alias->name, name))
            return true;
    return false;
}

/* Returns where the path leads, or NULL if that has nothing to do with the workspace. */
static const char *add_path(Arena *arena, CheckContext *context, const char *path, StringList writable,
                            Spelling *spelling)
{
    if (path_within(path, context->workspace) || path_within(context->workspace, path))
        return path;
    Resolved way = view_resolve(&HOST_VIEW, arena, "/", path);
    if (!way.is_whole || !way.links.count ||
        (!path_within(way.path, context->workspace) && !path_within(context->workspace, way.path)))
        return NULL;
    FOR_EACH (link, way.links)
        if (path_within_any(*link, writable) || path_within(*link, "/proc"))
            return NULL;
    list_extend(arena, &spelling->links, way.links);
    /* The checker takes the first alias that fits, so the longest comes first. */
    for (const char *name = path, *real; (real = path_real(arena, name)) && !equal(real, name);
         name = path_parent(arena, name))
        if (!is_alias(context, name))
            LIST_ADD(arena, &context->aliases, (PathAlias){name, real});
    return way.path;
}

Spelling find_spelling(Arena *arena, CheckContext *context, const char *start, StringList named, StringList writable)
{
    Spelling spelling = {.start = start};
    if (context->policy->workspace_mode == WORKSPACE_NONE)
        return spelling;
    const char *here = getenv("PWD");
    const char *home = getenv("HOME");
    here = here && *here == '/' ? path_resolve(arena, "/", here) : NULL;
    const char *real = here ? add_path(arena, context, here, writable, &spelling) : NULL;
    if (real && equal(real, start))
        spelling.start = here;
    FOR_EACH (path, named)
        if (here || **path == '/')
            (void)add_path(arena, context, path_resolve(arena, here ? here : "/", *path), writable, &spelling);
    if (home && *home == '/')
        (void)add_path(arena, context, path_resolve(arena, "/", home), writable, &spelling);
    return spelling;
}
