#include "store/image/image.h"

#include "base/fd.h"
#include "store/image/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { PAUSE_MILLISECONDS = 10, ATTEMPTS = 3000 };

/* Fails with EWOULDBLOCK if another command is dropping or replacing it, or has just done so. */
static int try_to_hold(int store, const char *folder)
{
    struct stat held;
    struct stat named;
    SCOPED_FD image = open_beneath(store, folder, O_RDONLY | O_DIRECTORY);
    if (image < 0 || flock(image, LOCK_SH | LOCK_NB) != 0 || fstat(image, &held) != 0 ||
        fstatat(store, folder, &named, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    errno = EWOULDBLOCK;
    return held.st_ino == named.st_ino ? fd_take(&image) : -1;
}

bool image_hold(Arena *arena, int store, const char *name, ImageAbout *about, int *lock, Error *error)
{
    const char *folder = image_folder(arena, name);
    SCOPED_FD image = try_to_hold(store, folder);
    for (int attempt = 1; image < 0 && errno == EWOULDBLOCK && attempt < ATTEMPTS; attempt++)
        if (poll(NULL, 0, PAUSE_MILLISECONDS) == 0)
            image = try_to_hold(store, folder);
    if (image < 0)
        return errno == ENOENT ? fail_no_image(name, error) : fail_errno(error, "cannot open the image '%s'", name);
    if (!about_read(arena, image, about))
        return fail(error, "cannot read the image '%s' (%m); drop it, and import it again", name);
    *lock = fd_take(&image);
    return true;
}

bool image_open(Arena *arena, const char *state, const char *name, SystemImage *image, int *lock, Error *error)
{
    SCOPED_FD store = -1;
    ImageAbout about;
    if (!state)
        return fail(error, "there is no state folder to keep images in; set HOME, or name one with --state");
    const char *path = image_store_path(arena, state);
    if (!image_name_is_valid(name, error))
        return false;
    if (!open_image_store(path, &store, error))
        return error->code == ERROR_ABSENT && fail_no_image(name, error);
    if (!image_hold(arena, store, name, &about, lock, error))
        return false;
    *image =
        (SystemImage){name, about.digest, arena_format(arena, "%s/%s/" IMAGE_ROOT, path, image_folder(arena, name)),
                      about.environment, about.working_folder};
    return true;
}
