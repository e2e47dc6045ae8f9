#include "fallback/attributes.h"

#include "base/fd.h"
#include "gate/dispatch.h"
#include "gate/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_subject(const Caller *caller)
{
    const Syscall *call = caller->call;
    int folder = call->folder ? (int)caller->arguments[call->folder - 1] : AT_FDCWD;
    uint64_t address = call->path ? caller->arguments[call->path - 1] : 0;
    const char *given = address ? caller_string(caller, address, PATH_MAX) : "";
    bool follows =
        !equal(caller->name, "lchown") && !(call->flags && caller->arguments[call->flags - 1] & AT_SYMLINK_NOFOLLOW);
    if (given && !*given)
        return open(arena_format(caller->arena, "%d/fd/%d", caller->thread, folder), O_PATH | O_CLOEXEC);
    const char *path = given ? caller_path(caller, folder, given) : NULL;
    return path ? caller_open(caller, path, follows ? 0 : O_NOFOLLOW) : -1;
}

static int set_times(const Caller *caller, CallKind kind, uint64_t address, const char *path)
{
    long given[4] = {0};
    if (address && !caller_read(caller, address, given, (kind == CALL_SET_SECONDS ? 2 : 4) * sizeof *given))
        return -1;
    long scale = kind == CALL_SET_MICROSECONDS ? 1000 : 1;
    struct timespec times[] = {{given[0], (long)((unsigned long)given[1] * (unsigned long)scale)},
                               {given[2], (long)((unsigned long)given[3] * (unsigned long)scale)}};
    return utimensat(AT_FDCWD, path,
                     !address                   ? NULL
                     : kind == CALL_SET_SECONDS ? (struct timespec[]){{given[0]}, {given[1]}}
                                                : times,
                     0);
}

/* The owner never changes. For root the call still succeeds, as tar and its like would fail otherwise. */
static int keep_owner(const __u64 *values, const struct stat *status)
{
    bool is_same = ((uid_t)values[0] == (uid_t)-1 || (uid_t)values[0] == status->st_uid) &&
                   ((gid_t)values[1] == (gid_t)-1 || (gid_t)values[1] == status->st_gid);
    errno = EPERM;
    return is_same || geteuid() == 0 ? 0 : -1;
}

static int change(const Gate *gate, const Caller *caller, int file, const struct stat *status)
{
    const Syscall *call = caller->call;
    const __u64 *values = caller->arguments + (call->path ? call->path : call->folder);
    FdPath path = fd_path(file);
    errno = call->kind == CALL_SET_MODE ? EOPNOTSUPP : EFBIG;
    switch (call->kind) {
    case CALL_SET_MODE:
        return S_ISLNK(status->st_mode) ? -1 : chmod(path.path, (mode_t)values[0] & ALLPERMS);
    case CALL_SET_OWNER:
        return keep_owner(values, status);
    case CALL_SET_LENGTH:
        return values[0] > gate->setup->limits.disk || status->st_mode & (S_ISUID | S_ISGID)
                   ? -1
                   : truncate(path.path, (off_t)values[0]);
    default:
        return set_times(caller, call->kind, values[0], path.path);
    }
}

/* Root's gate could change anyone's file. The payload has only its own and those of the shown folder's owner. */
static bool would_lend_rights(const Mount *mount, const struct stat *status)
{
    struct stat top;
    return geteuid() == 0 && status->st_uid != 0 &&
           !(mount->as_owner && stat(mount->source, &top) == 0 && top.st_uid == status->st_uid);
}

int set_attribute(Gate *gate, const Caller *caller)
{
    CallKind kind = caller->call->kind;
    struct stat status;
    SCOPED_FD file = open_subject(caller);
    const char *path = file >= 0 && fstat(file, &status) == 0 ? fd_real_path(caller->arena, file) : NULL;
    if (!path)
        return errno;
    if (!S_ISDIR(status.st_mode) && asks_for_setuid(caller))
        return gate_forbid(gate, caller);
    int refusal = kind == CALL_SET_MODE || kind == CALL_SET_LENGTH ? gate_file(gate, caller) : 0;
    if (refusal > 0)
        return refusal;
    /* A pipe, a socket or a memfd has nothing worth changing. */
    if (*path != '/' || starts_with(path, "/memfd:"))
        return 0;
    const Mount *mount = plan_locate(caller->arena, gate->plan, &path);
    if (!mount || !mount->writable)
        return EACCES;
    if (would_lend_rights(mount, &status))
        return EPERM;
    return change(gate, caller, file, &status) == 0 ? 0 : errno;
}
