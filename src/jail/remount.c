#include "jail/remount.h"

#include "base/fd.h"
#include "base/process.h"
#include "jail/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

MountState mount_state(const Jail *jail, const Mount *mount)
{
    struct statx status;
    struct statvfs system;
    SCOPED_FD entry = open_beneath(jail->handles[HANDLE_ROOT], mount->target + 1, O_PATH | O_NOFOLLOW);
    if (entry < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? MOUNT_HAS_NO_PLACE : MOUNT_IS_MISSING;
    if (statx(entry, "", AT_EMPTY_PATH, STATX_TYPE | STATX_MODE, &status) != 0 || fstatvfs(entry, &system) != 0)
        return MOUNT_IS_MISSING;
    if (mount->kind == MOUNT_MASK && S_ISLNK(status.stx_mode))
        return MOUNT_HAS_NO_PLACE;
    return status.stx_attributes & STATX_ATTR_MOUNT_ROOT && (mount->writable || system.f_flag & ST_RDONLY) &&
                   (mount->kind != MOUNT_MASK || !(status.stx_mode & ALLPERMS))
               ? MOUNT_IS_THERE
               : MOUNT_IS_MISSING;
}

/* It stays outside the jail's PID namespace, where no payload can see it. */
static bool enter_and_mount(const Jail *jail, unsigned user, MountList mounts, Error *error)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD owner = ioctl(jail->handles[HANDLE_MOUNTS], NS_GET_USERNS);
    if (owner < 0 || setns(owner, CLONE_NEWUSER) != 0 || setns(jail->handles[HANDLE_MOUNTS], CLONE_NEWNS) != 0)
        return fail_errno(error, "cannot enter the jail's namespaces");
    return become_jail_user(&jail->host, user, error) && add_to_root(&arena, jail->handles[HANDLE_ROOT], mounts, error);
}

bool jail_remount(const Jail *jail, unsigned user, MountList mounts, Error *error)
{
    SCOPED_FD socket = -1;
    Error failure = {0};
    pid_t child = fork_connected(&socket);
    if (child == 0)
        _exit(enter_and_mount(jail, user, mounts, &failure)
                  ? 0
                  : 1 + !write_all(socket, (Text){(const char *)&failure, sizeof failure}));
    int status = child < 0 ? -1 : await_child(child);
    if (status < 0)
        return fail_errno(error, "cannot start the process that mounts");
    if (status && !read_exactly(socket, error, sizeof *error))
        return fail(error, "lost the process that mounts");
    return !status;
}
