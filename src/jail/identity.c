#include "jail/identity.h"

#include "base/fd.h"
#include "jail/capabilities.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* BORROWED_ID lies above the ranges that distributions give to users and containers, so no file or process has it. */
enum { BORROWED_ID = 1900000000, NOBODY = 65534, MAP_BYTES_MAX = 65536 };

/* The outer id that `id` stands for in this process's user namespace, or -1. */
static long long outer_id(const char *map, unsigned long id)
{
    for (char *rest = (char *)map; *rest;) {
        unsigned long first = strtoul(rest, &rest, 10);
        unsigned long outer = strtoul(rest, &rest, 10);
        unsigned long count = strtoul(rest, &rest, 10);
        if (id >= first && id - first < count)
            return (long long)(outer + id - first);
        rest += *rest != '\0';
    }
    return -1;
}

bool host_identity(HostIdentity *identity, Error *error)
{
    SCOPED_ARENA arena = {0};
    *identity = (HostIdentity){.uid = geteuid(), .gid = getegid()};
    if (identity->uid != 0)
        return true;
    Text map;
    if (!read_file(&arena, AT_FDCWD, "/proc/self/uid_map", MAP_BYTES_MAX, &map))
        return fail_as(error, ERROR_NO_NAMESPACES, "cannot read /proc/self/uid_map (%m); mount /proc");
    bool has_all_ids = outer_id(map.start, BORROWED_ID) == BORROWED_ID && outer_id(map.start, 0) == 0;
    if (has_all_ids || outer_id(map.start, NOBODY) >= 0) {
        uid_t borrowed = has_all_ids ? BORROWED_ID : NOBODY;
        *identity = (HostIdentity){borrowed, borrowed, true, has_all_ids};
        return true;
    }
    /* Root only in name, as under "unshare -r", is an ordinary user. */
    return outer_id(map.start, 0) != 0 ||
           fail_as(error, ERROR_NO_NAMESPACES,
                   "this user namespace has no unprivileged id to run as; run jailexec as an ordinary user");
}

static bool write_process_file(Arena *arena, pid_t process, const char *name, const char *content)
{
    return write_file(AT_FDCWD, arena_format(arena, "/proc/%d/%s", process, name), content);
}

bool map_jail_ids(const HostIdentity *host, pid_t process, unsigned user, Error *error)
{
    SCOPED_ARENA arena = {0};
    return ((host->is_root || write_process_file(&arena, process, "setgroups", "deny")) &&
            write_process_file(&arena, process, "uid_map", arena_format(&arena, "%u %u 1", user, host->uid)) &&
            write_process_file(&arena, process, "gid_map", arena_format(&arena, "%u %u 1", user, host->gid))) ||
           fail_as(error, ERROR_NO_NAMESPACES,
                   "cannot map the jail's user (%m); allow user namespaces for jailexec in AppArmor or in the "
                   "container's settings");
}

/* An id map in which `owner` becomes the borrowed id. Other ids map to themselves, so their files keep valid owners. */
static const char *owner_map(Arena *arena, const HostIdentity *host, unsigned owner)
{
    Builder map = {.arena = arena};
    builder_format(&map, "%u %u 1\n", owner, host->uid);
    if (host->has_all_ids && owner + 1 < host->uid && owner != UINT32_MAX) {
        builder_format(&map, "%u %u %u\n", owner + 1, owner + 1, host->uid - owner - 1);
        if (owner)
            builder_format(&map, "0 0 %u\n", owner);
    }
    return builder_string(&map);
}

static int exit_at_once(void *unused)
{
    (void)unused;
    return 0;
}

static int open_owner_mapping(Arena *arena, const HostIdentity *host, uid_t uid, gid_t gid)
{
    /* The helper only exists to have a user namespace, which it keeps until it is reaped. */
    static alignas(16) char stack[16384];
    pid_t helper = clone(exit_at_once, stack + sizeof stack, CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    if (helper < 0)
        return -1;
    bool mapped = write_process_file(arena, helper, "uid_map", owner_map(arena, host, uid)) &&
                  write_process_file(arena, helper, "gid_map", owner_map(arena, host, gid));
    SCOPED_FD mapping = mapped ? open(arena_format(arena, "/proc/%d/ns/user", helper), O_RDONLY | O_CLOEXEC) : -1;
    return TEMP_FAILURE_RETRY(waitpid(helper, NULL, 0)) == helper ? fd_take(&mapping) : -1;
}

bool map_owner(OwnerMapping *mapping, const HostIdentity *host, uid_t uid, gid_t gid)
{
    SCOPED_ARENA arena = {0};
    if (mapping->fd < 0 || mapping->uid != uid || mapping->gid != gid) {
        fd_close(&mapping->fd);
        *mapping = (OwnerMapping){open_owner_mapping(&arena, host, uid, gid), uid, gid};
    }
    return mapping->fd >= 0;
}

/*
 * The kernel clears a process's capabilities when it changes from uid 0 to another id. Only `user` is mapped in this
 * namespace, so that change never happens, and the capabilities that are needed to build the jail survive.
 */
bool become_jail_user(const HostIdentity *host, unsigned user, Error *error)
{
    return ((!host->is_root || setgroups(0, NULL) == 0) && setresgid(user, user, user) == 0 &&
            setresuid(user, user, user) == 0) ||
           fail(error, "cannot become the jail's user (%m); allow user namespaces for jailexec in AppArmor or in the "
                       "container's settings");
}
static bool take_id(unsigned id)
{
    return setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 && setresuid(id, id, id) == 0;
}

/* Root stays root, without capabilities, if a container maps neither id (EINVAL) or forbids the change (EPERM). */
bool become_nobody(Error *error)
{
    if (geteuid() == 0 && !take_id(BORROWED_ID) && !take_id(NOBODY) && errno != EINVAL && errno != EPERM)
        return fail_errno(error, "cannot give up being root");
    return clear_capabilities() || fail_errno(error, "cannot drop our capabilities");
}
