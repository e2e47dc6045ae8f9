/*
 * Landlock does not guard modes, owners or times. So none of these calls goes on: the supervisor opens the file,
 * judges where that very file lies, and makes the change itself.
 */
#include "base/fd.h"
#include "gate/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum { SETS_MODE, SETS_OWNER, SETS_SECONDS, SETS_MICROSECONDS, SETS_NANOSECONDS, SETS_LENGTH } Attribute;

/* The positions of the arguments, counted from 1 so that 0 is none. The new value follows the path. */
typedef struct {
    const char *name;
    Attribute attribute;
    unsigned char folder, path, flags;
} AttributeCall;

static const AttributeCall CALLS[] = {
    {"chmod", SETS_MODE, 0, 1},
    {"fchmod", SETS_MODE, 1},
    {"fchmodat", SETS_MODE, 1, 2},
    {"fchmodat2", SETS_MODE, 1, 2, 4},
    {"chown", SETS_OWNER, 0, 1},
    {"lchown", SETS_OWNER, 0, 1},
    {"fchown", SETS_OWNER, 1},
    {"fchownat", SETS_OWNER, 1, 2, 5},
    {"utime", SETS_SECONDS, 0, 1},
    {"utimes", SETS_MICROSECONDS, 0, 1},
    {"futimesat", SETS_MICROSECONDS, 1, 2},
    {"utimensat", SETS_NANOSECONDS, 1, 2, 4},
    {"truncate", SETS_LENGTH, 0, 1},
};

static int open_subject(const Caller *caller, const AttributeCall *call)
{
    int folder = call->folder ? (int)caller->arguments[call->folder - 1] : AT_FDCWD;
    uint64_t address = call->path ? caller->arguments[call->path - 1] : 0;
    const char *given = address ? caller_string(caller, address, PATH_MAX) : "";
    bool follows =
        !equal(call->name, "lchown") && !(call->flags && caller->arguments[call->flags - 1] & AT_SYMLINK_NOFOLLOW);
    if (given && !*given)
        return open(arena_format(caller->arena, "/proc/%d/fd/%d", caller->thread, folder), O_PATH | O_CLOEXEC);
    const char *path = given ? caller_path(caller, folder, given) : NULL;
    return path ? caller_open(caller, path, follows ? 0 : O_NOFOLLOW) : -1;
}

static int set_times(const Caller *caller, Attribute attribute, uint64_t address, const char *path)
{
    long given[4] = {0};
    if (address && !caller_read(caller, address, given, (attribute == SETS_SECONDS ? 2 : 4) * sizeof *given))
        return -1;
    long scale = attribute == SETS_MICROSECONDS ? 1000 : 1;
    struct timespec times[] = {{given[0], (long)((unsigned long)given[1] * (unsigned long)scale)},
                               {given[2], (long)((unsigned long)given[3] * (unsigned long)scale)}};
    return utimensat(AT_FDCWD, path,
                     !address                    ? NULL
                     : attribute == SETS_SECONDS ? (struct timespec[]){{given[0]}, {given[1]}}
                                                 : times,
                     0);
}

/* No owner ever changes. Root's tools, such as tar, take a refusal for a failure, and so get none. */
static int keep_owner(const __u64 *values, const struct stat *status)
{
    bool is_same = ((uid_t)values[0] == (uid_t)-1 || (uid_t)values[0] == status->st_uid) &&
                   ((gid_t)values[1] == (gid_t)-1 || (gid_t)values[1] == status->st_gid);
    errno = EPERM;
    return is_same || geteuid() == 0 ? 0 : -1;
}

static int change(const Gate *gate, const Caller *caller, const AttributeCall *call, int file,
                  const struct stat *status)
{
    const __u64 *values = caller->arguments + (call->path ? call->path : call->folder);
    FdPath path = fd_path(file);
    errno = call->attribute == SETS_MODE ? EOPNOTSUPP : EFBIG;
    switch (call->attribute) {
    case SETS_MODE:
        return S_ISLNK(status->st_mode) ? -1 : chmod(path.path, (mode_t)values[0] & ALLPERMS);
    case SETS_OWNER:
        return keep_owner(values, status);
    case SETS_LENGTH:
        return values[0] > gate->watch->limits->disk || status->st_mode & (S_ISUID | S_ISGID)
                   ? -1
                   : truncate(path.path, (off_t)values[0]);
    default:
        return set_times(caller, call->attribute, values[0], path.path);
    }
}

/* Root's supervisor could change anyone's file. The payload has only its own and those of the shown folder's owner. */
static bool would_lend_rights(const Mount *mount, const struct stat *status)
{
    struct stat top;
    return geteuid() == 0 && status->st_uid != 0 &&
           !(mount->as_owner && stat(mount->source, &top) == 0 && top.st_uid == status->st_uid);
}

int gate_attributes(Gate *gate, const Caller *caller, const char *name)
{
    const AttributeCall *call = CALLS;
    while (!equal(call->name, name))
        if (++call == CALLS + COUNT_OF(CALLS))
            return NOT_HANDLED;
    struct stat status;
    SCOPED_FD file = open_subject(caller, call);
    const char *path = file >= 0 && fstat(file, &status) == 0 ? fd_real_path(caller->arena, file) : NULL;
    if (!path)
        return errno;
    if (call->attribute == SETS_MODE && !S_ISDIR(status.st_mode) &&
        caller->arguments[call->path ? call->path : call->folder] & (S_ISUID | S_ISGID))
        return gate_forbid(gate, caller, name);
    int objection = gate_file(gate, caller, name);
    if (objection > 0)
        return objection;
    /* A pipe, a socket or a memfd has nothing worth changing. */
    if (*path != '/' || starts_with(path, "/memfd:"))
        return 0;
    const Mount *mount = plan_locate(caller->arena, gate->watch->plan, &path);
    if (!mount || !mount->writable)
        return EACCES;
    if (would_lend_rights(mount, &status))
        return EPERM;
    return change(gate, caller, call, file, &status) == 0 ? 0 : errno;
}
