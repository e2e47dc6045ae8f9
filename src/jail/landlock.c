#include "jail/landlock.h"

#include "base/fd.h"

#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rights that are newer than Debian 12's headers. */
enum {
    RIGHT_TRUNCATE = 1 << 14,
    RIGHT_DEVICE_IOCTL = 1 << 15,
    RIGHT_REACH_SOCKET = 1 << 16,
    RIGHT_CONNECT_TCP = 1 << 1,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
};

/* Without REFER, which came in version 2, no file could be moved from one folder to another. */
enum { OLDEST_VERSION = 2, TRUNCATE_VERSION = 3, NETWORK_VERSION = 4, IOCTL_VERSION = 5, SCOPE_VERSION = 6 };

enum {
    READING = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    WRITING = LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
              LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
              LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM |
              LANDLOCK_ACCESS_FS_REFER,
    DEVICE_USE = LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE | RIGHT_DEVICE_IOCTL,
    ON_FILES = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE | DEVICE_USE,
};

/* No rule grants RIGHT_REACH_SOCKET. The kernel still allows the sockets that the jail itself made. */
static uint64_t handled_rights(int version)
{
    return (((uint64_t)LANDLOCK_ACCESS_FS_REFER << 1) - 1) | (version >= TRUNCATE_VERSION ? RIGHT_TRUNCATE : 0) |
           (version >= IOCTL_VERSION ? RIGHT_DEVICE_IOCTL : 0) |
           (version >= LANDLOCK_GUARDS_SOCKETS ? RIGHT_REACH_SOCKET : 0);
}

bool ruleset_create(Ruleset *ruleset, bool forbids_connecting, Error *error)
{
    int version = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < OLDEST_VERSION)
        return fail(error, "Landlock is %s; use Linux 5.19 or later, with landlock in its lsm= boot parameter",
                    version < 0 ? "not available" : "too old");
    struct {
        uint64_t files;
        uint64_t network;
        uint64_t scopes;
    } handled = {handled_rights(version), 0, version >= SCOPE_VERSION ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0};
    if (forbids_connecting && version >= NETWORK_VERSION)
        handled.network = RIGHT_CONNECT_TCP;
    ruleset->version = version;
    ruleset->fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    return ruleset->fd >= 0 || fail_errno(error, "cannot create the Landlock ruleset");
}

static uint64_t rights_for(const Mount *mount)
{
    if (!mount)
        return LANDLOCK_ACCESS_FS_READ_DIR;
    if (mount->kind == MOUNT_DEVICE || mount->kind == MOUNT_TERMINALS)
        return READING | DEVICE_USE;
    return READING | (mount->writable ? WRITING : 0) | (mount->executable ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
}

bool ruleset_allow(const Ruleset *ruleset, int fd, const Mount *mount, Error *error)
{
    if (mount && (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN || mount->kind == MOUNT_SOCKET))
        return true;
    struct stat status;
    struct landlock_path_beneath_attr rule = {rights_for(mount) & handled_rights(ruleset->version), fd};
    bool is_known = fstat(fd, &status) == 0;
    if (is_known && !S_ISDIR(status.st_mode))
        rule.allowed_access &= ON_FILES;
    return (is_known && syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0) ||
           fail_errno(error, "cannot add the Landlock rule for %s", mount ? mount->target : "/");
}

bool ruleset_enter(Ruleset *ruleset, Error *error)
{
    SCOPED_FD fd = fd_take(&ruleset->fd);
    return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_landlock_restrict_self, fd, 0) == 0) ||
           fail_errno(error, "cannot enter the Landlock ruleset");
}
