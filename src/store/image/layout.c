#include "store/image/layout.h"

#include "base/fd.h"
#include "store/entry.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define VERSION_FILE "version"
#define HEADING "jailexec images "
#define IN_NAMES "/:"
#define IN_FOLDERS "+%"

enum { VERSION_BYTES_MAX = 4096 };

const char *image_store_path(Arena *arena, const char *state)
{
    return arena_format(arena, "%s/images", state);
}

static bool fail_to_open(const char *path, Error *error)
{
    ErrorCode code = errno == ENOENT ? ERROR_ABSENT : ERROR_OTHER;
    return fail_as(error, code, "cannot open the image store %s: %m", path);
}

/* Whoever can enter the store can change an image's files that have a mode such as 0666. */
static bool open_private(const char *path, int *store, Error *error)
{
    struct stat status;
    *store = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (*store < 0 && errno == ENOTDIR)
        return fail(error, "the image store %s is a link or a file; to keep images elsewhere, use --state", path);
    if (*store < 0 || fstat(*store, &status) != 0)
        return fail_to_open(path, error);
    if (status.st_uid != geteuid())
        return fail(error, "the image store %s belongs to another user; name another state folder with --state", path);
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) ||
           fail(error, "other accounts may enter the image store; run 'chmod 700 %s'", path);
}

bool open_image_store(const char *path, int *store, Error *error)
{
    SCOPED_ARENA arena = {0};
    Text content;
    if (!open_private(path, store, error))
        return false;
    if (!read_plain_file(&arena, *store, VERSION_FILE, VERSION_BYTES_MAX, &content))
        return fail_to_open(path, error);
    long version = text_starts_with(content, HEADING) ? strtol(content.start + strlen(HEADING), NULL, 10) : 0;
    if (version > IMAGE_STORE_VERSION)
        return fail(error, "the image store %s has version %ld, and this jailexec reads up to %d; use a newer jailexec",
                    path, version, IMAGE_STORE_VERSION);
    return version > 0 || fail(error, "%s/" VERSION_FILE " is damaged; remove the store, and import again", path);
}

/* The version comes last, as without it there is no store. */
static bool fill(Arena *arena, int store)
{
    static const char *const folders[] = {STORE_NAMES, STORE_LAYERS, STORE_WORK};
    if (flock(store, LOCK_EX) != 0)
        return false;
    if (faccessat(store, VERSION_FILE, F_OK, 0) == 0)
        return true;
    for (size_t index = 0; index < COUNT_OF(folders); index++)
        if (mkdirat(store, folders[index], S_IRWXU) != 0 && errno != EEXIST)
            return false;
    return replace_file(store, VERSION_FILE, text_of(arena_format(arena, HEADING "%d\n", IMAGE_STORE_VERSION)));
}

bool make_image_store(const char *path, Error *error)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD store = -1;
    if (!make_private_folders(&arena, path))
        return fail(error, "cannot make %s (%m); name another state folder with --state", path);
    return open_private(path, &store, error) && (fill(&arena, store) || fail_errno(error, "cannot write to %s", path));
}

bool image_name_is_valid(const char *name, Error *error)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-@" IN_NAMES;
    return (isalnum((unsigned char)*name) && !name[strspn(name, allowed)] && strlen(name) <= IMAGE_NAME_MAX) ||
           fail(error,
                "'%.220s' cannot name an image; use up to %d letters, digits and signs of _.-:/@, with a letter or "
                "digit first",
                name, IMAGE_NAME_MAX);
}

static const char *translate(Arena *arena, const char *string, const char *from, const char *to)
{
    char *copy = arena_string(arena, string);
    for (char *sign = copy; (sign = strpbrk(sign, from)); sign++)
        *sign = to[strchr(from, *sign) - from];
    return copy;
}

const char *image_folder(Arena *arena, const char *name)
{
    return arena_format(arena, STORE_NAMES "/%s", translate(arena, name, IN_NAMES, IN_FOLDERS));
}

const char *image_name_of(Arena *arena, const char *entry_of_names)
{
    return translate(arena, entry_of_names, IN_FOLDERS, IN_NAMES);
}

bool fail_no_image(const char *name, Error *error)
{
    return fail_as(error, ERROR_ABSENT,
                   "there is no image '%s'; get it with 'jailexec image pull' or 'jailexec image import', or see "
                   "'jailexec image list'",
                   name);
}
