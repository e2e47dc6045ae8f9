#include "store/git/paths.h"

bool git_path_is_internal(const char *path)
{
    return equal(path, ".git") || starts_with(path, ".git/") || ends_with(path, "/.git") || strstr(path, "/.git/");
}

bool git_path_is_index(const char *path)
{
    return ends_with(path, "/index") && git_path_is_internal(path);
}

bool git_path_is_lock(const char *path)
{
    return ends_with(path, ".lock") && git_path_is_internal(path);
}

const char *git_store_of(Arena *arena, const char *path)
{
    const char *git = strstr(path, ".git/");
    const char *objects = git ? strstr(git, "/objects/") : NULL;
    if (!objects || ends_with(path, "/info/alternates"))
        return NULL;
    char *folder = text_copy(arena, text_between(path, objects));
    if (ends_with(folder, "/lfs"))
        folder[strlen(folder) - strlen("/lfs")] = '\0';
    return ends_with(folder, ".git") || strstr(folder, ".git/modules/") ? folder : NULL;
}
