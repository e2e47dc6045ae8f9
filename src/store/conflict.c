#include "store/conflict.h"

enum { PATHS_NAMED = 5, PATH_BYTES = 120 };

const char *name_some(Arena *arena, StringList paths)
{
    Builder names = {.arena = arena};
    for (size_t index = 0; index < paths.count && index < PATHS_NAMED; index++) {
        Text path = utf8_prefix(text_of(paths.items[index]), PATH_BYTES);
        builder_format(&names, "%s%.*s%s", index ? ", " : "", (int)path.length, path.start,
                       *text_end(path) ? "..." : "");
    }
    if (paths.count > PATHS_NAMED)
        builder_format(&names, " and %zu more", paths.count - PATHS_NAMED);
    return builder_string(&names);
}

bool fail_conflicts(Arena *arena, StringList paths, const char *rest, Error *error)
{
    return fail(error, "nothing was changed: %s changed in the workspace %s", name_some(arena, paths), rest);
}
