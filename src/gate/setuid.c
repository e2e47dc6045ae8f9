#include "gate/setuid.h"

#include "base/fd.h"
#include "base/path.h"
#include "gate/dispatch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* Packages hold setuid programs, and would fail to install. The bits mean nothing to a payload that is root already. */
static bool is_roots_own(const Gate *gate, Arena *arena, int file)
{
    const char *path = gate->plan->is_root ? fd_real_path(arena, file) : NULL;
    const Mount *mount = path && *path == '/' ? plan_locate(arena, gate->plan, &path) : NULL;
    return mount && mount->kind == MOUNT_SCRATCH;
}

static mode_t asked_mode(const Caller *caller)
{
    return (mode_t)caller_argument(caller, caller->call->mode) & ALLPERMS;
}

int set_special_mode(Gate *gate, const Caller *caller)
{
    struct stat status;
    const Syscall *call = caller->call;
    const char *path = asks_for_setuid(caller) ? caller_given_path(caller, call->folder, call->path) : NULL;
    SCOPED_FD file = path ? caller_open(caller, path, 0) : -1;
    if (file < 0 || fstat(file, &status) != 0)
        return NOT_HANDLED;
    if (S_ISDIR(status.st_mode))
        return chmod(fd_path(file).path, asked_mode(caller)) == 0 ? 0 : NOT_HANDLED;
    if (!is_roots_own(gate, caller->arena, file))
        return NOT_HANDLED;
    return chmod(fd_path(file).path, asked_mode(caller) & ACCESSPERMS) == 0 ? 0 : errno;
}

int create_without_setuid(Gate *gate, const Caller *caller)
{
    enum { NEW_FILE = O_CREAT | O_EXCL };
    if (!gate->plan->is_root || !asks_for_setuid(caller))
        return NOT_HANDLED;
    int flags = caller_open_flags(caller);
    const char *path = caller_given_path(caller, caller->call->folder, caller->call->path);
    SCOPED_FD folder = path ? caller_open(caller, path_parent(caller->arena, path), O_DIRECTORY) : -1;
    if (folder < 0 || (flags & NEW_FILE) != NEW_FILE || !is_roots_own(gate, caller->arena, folder))
        return NOT_HANDLED;
    SCOPED_FD file = openat(folder, path_name(path), (flags & (O_ACCMODE | O_APPEND)) | NEW_FILE | O_CLOEXEC,
                            asked_mode(caller) & ACCESSPERMS);
    return caller_give(caller, file, flags);
}
