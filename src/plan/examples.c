#include "plan/examples.h"

#include "base/path.h"
#include "plan/version_files.h"

static bool is_copied_example(const char *path)
{
    SCOPED_ARENA arena = {0};
    StringList endings = list_split(&arena, starts_with(path_name(path), ".env") ? EXAMPLE_ENDINGS : "", " ");
    FOR_EACH (ending, endings) {
        Text example;
        Text own;
        if (read_small_file(&arena, arena_format(&arena, "%s/.env.%s", path_parent(&arena, path), *ending), &example) &&
            read_small_file(&arena, path, &own) && own.length == example.length &&
            memcmp(own.start, example.start, own.length) == 0)
            return true;
    }
    return false;
}

void drop_copied_examples(SearchResult *search)
{
    size_t kept = 0;
    FOR_EACH (path, search->secrets)
        if (!is_copied_example(*path))
            search->secrets.items[kept++] = *path;
    search->secrets.count = kept;
}
