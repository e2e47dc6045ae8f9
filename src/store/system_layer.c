#include "store/system_layer.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NEW_NOTE SANDBOX_IMAGE ".new"

enum { NOTE_BYTES_MAX = 4096 };

static bool bind_to(Arena *arena, int folder, const SystemImage *image)
{
    SCOPED_FD file = openat(folder, NEW_NOTE, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    return file >= 0 && write_all(file, text_of(arena_format(arena, "%s %s\n", image->digest, image->name))) &&
           fsync(file) == 0 && renameat(folder, NEW_NOTE, folder, SANDBOX_IMAGE) == 0;
}

bool system_layer_use(const Sandbox *sandbox, const SystemImage *image, bool is_root, bool *exists, Error *error)
{
    SCOPED_ARENA arena = {0};
    Text note;
    int folder = sandbox->own.root;
    *exists = false;
    if (!read_file(&arena, folder, SANDBOX_IMAGE, NOTE_BYTES_MAX, &note))
        return (errno == ENOENT && (!is_root || bind_to(&arena, folder, image))) || sandbox_fail(sandbox, error);
    StringList words = list_split(&arena, note.start, " \n");
    if (words.count != 2 || !equal(words.items[0], image->digest))
        return fail(error,
                    "the sandbox '%s' holds changes to the image %.200s, and %s is another; use that image, or "
                    "another sandbox",
                    sandbox->name, words.count == 2 ? words.items[1] : "?", image->name);
    *exists = faccessat(folder, SANDBOX_SCRATCH "/" SCRATCH_SYSTEM, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    return *exists || errno == ENOENT || sandbox_fail(sandbox, error);
}
