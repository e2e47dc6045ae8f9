#include "plan/mask_memory.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "store/entry.h"

#include <fcntl.h>
#include <unistd.h>

static const char *file_for(Arena *arena, const char *state, const char *kind, const char *path)
{
    return arena_format(arena, "%s/" MASK_MEMORY "/%s-%s", state, kind, hash_of(arena, text_of(path)));
}

static void store(Arena *arena, const char *file, StringList strings)
{

    SCOPED_FD folder = make_private_folders(arena, path_parent(arena, file))
                           ? open(path_parent(arena, file), O_PATH | O_DIRECTORY | O_CLOEXEC)
                           : -1;
    if (folder >= 0)
        (void)write_strings(arena, folder, path_name(file), strings);
}

void remember_secrets(const char *state, const char *folder, StringList secrets)
{
    SCOPED_ARENA arena = {0};
    if (state && secrets.count)
        store(&arena, file_for(&arena, state, "found", folder), secrets);
}

StringList recall_secrets(Arena *arena, const char *state, const char *folder)
{
    StringList secrets = {0};
    return state && read_strings(arena, AT_FDCWD, file_for(arena, state, "found", folder), &secrets) ? secrets
                                                                                                     : (StringList){0};
}

void remember_content(const char *state, const char *path, int folder, const char *name)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    Text content;
    SCOPED_FD file = state ? open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && read_all(&arena, file, MIB, &content))
        store(&arena, file_for(&arena, state, "seen", path),
              (StringList){(const char *[]){hash_of(&arena, content)}, 1});
}

bool recall_content(const char *state, const char *path, Text content)
{
    SCOPED_ARENA arena = {0};
    StringList seen = {0};
    return state && read_strings(&arena, AT_FDCWD, file_for(&arena, state, "seen", path), &seen) &&
           list_contains(seen, hash_of(&arena, content));
}
