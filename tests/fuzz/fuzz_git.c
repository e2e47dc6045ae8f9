/* A git index, which a payload can write. The first line is the path that is looked for. */
#include "fuzz.h"

#include "base/path.h"
#include "workspace/git.h"

void fuzz(Arena *arena, Text input)
{
    const char *path = text_copy(arena, text_take_line(&input));
    if (!git_index_holds(input, path))
        return;
    REQUIRE(text_starts_with(input, "DIRC") && strlen(path) < input.length);
    REQUIRE(!strchr(path, '/') || git_index_holds(input, path_parent(arena, path)));
}
