#include "gate/gate.h"

#include "base/fd.h"
#include "jail/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { X32_BIT = 0x40000000 };

void gate_violation(Gate *gate, Violation violation)
{
    outcome_add_violation(gate->outcome, violation);
    if (!gate->watch->is_audit_only && ++gate->violations >= gate->watch->limits->violations)
        outcome_decide(gate->outcome, REASON_BEHAVIOUR, "reached the profile's limit of %u violation%s; the last: %s",
                       gate->violations, gate->violations == 1 ? "" : "s", violation.message);
}

static int refuse(Gate *gate, const char *call, const char *message)
{
    gate_violation(gate, (Violation){.kind = VIOLATION_SYSCALL, .target = call, .message = message});
    return EPERM;
}

/*
 * On a folder the setgid bit is harmless, and chmod and cp keep it there. The filter cannot tell folders from files,
 * so the supervisor makes the change: on a descriptor, through the jail's own mount, and only where the payload could.
 */
static bool change_folder_mode(const Gate *gate, const Caller *caller, const char *call)
{
    bool has_path = !equal(call, "fchmod");
    bool has_folder = !equal(call, "chmod");
    const char *given = has_path ? caller_string(caller, caller->arguments[has_folder], PATH_MAX) : "";
    const char *path = given ? caller_path(caller, has_folder ? (int)caller->arguments[0] : AT_FDCWD, given) : NULL;
    SCOPED_FD folder = path ? caller_open(caller, path, O_DIRECTORY) : -1;
    struct stat status;
    return folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == gate->watch->jail->host.uid &&
           chmod(fd_path(folder).path, (mode_t)caller->arguments[has_path + has_folder] & ALLPERMS) == 0;
}

/* This decides whether the jail holds, and may: the arguments are registers, which no other thread can change. */
static bool asks_for_setuid(const Caller *caller, const char *call)
{
    for (const Syscall *row = SYSCALLS; row->names; row++)
        if (row->mode && equal(call, row->names))
            return caller->arguments[row->mode - 1] & (S_ISUID | S_ISGID) &&
                   (row->kind != CALL_OPEN || !row->flags ||
                    caller->arguments[row->flags - 1] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)));
    return false;
}

int gate_forbid(Gate *gate, const Caller *caller, const char *call)
{
    if (gate->watch->plan->isolation == ISOLATION_NAMESPACES && is_word_in(call, "chmod fchmod fchmodat fchmodat2") &&
        change_folder_mode(gate, caller, call))
        return 0;
    const char *why = "is not allowed in the jail";
    if (asks_for_setuid(caller, call))
        why = "may not make a file setuid or setgid";
    else if (is_word_in(call, "clone unshare"))
        why = "may not create namespaces";
    else if (equal(call, "ioctl"))
        why = "may not type into a terminal, change its line discipline, reserve disk space or set a file's flags";
    else if (is_word_in(call, "socket socketpair"))
        why = "may make only Unix, TCP and UDP sockets";
    return refuse(gate, call, arena_format(caller->arena, "%s %s", call, why));
}

static const char *name_of(Arena *arena, uint32_t architecture, int number)
{
    char *name = seccomp_syscall_resolve_num_arch(architecture, number);
    const char *copy = name ? arena_string(arena, name) : NULL;
    free(name);
    return copy;
}

/* A file that is written directly is the host's, and counts toward nothing but the limit for each file. */
static int allow_allocation(Gate *gate, const Caller *caller)
{
    struct stat status;
    uint64_t length = caller->arguments[3];
    const char *path = caller_path(caller, (int)caller->arguments[0], "");
    const Mount *mount = path && *path == '/' ? plan_locate(caller->arena, gate->watch->plan, &path) : NULL;
    SCOPED_FD file = caller_descriptor(caller, (int)caller->arguments[0]);
    if (file >= 0 && fstat(file, &status) == 0 && caller->arguments[2] < (uint64_t)status.st_size)
        length -= MIN(length, (uint64_t)status.st_blocks * S_BLKSIZE);
    if (mount && mount->kind != MOUNT_HOST && (int64_t)length > 0)
        meter_expect_disk(gate->meter, length);
    return GO_ON;
}

static int answer_without_namespaces(Gate *gate, const Caller *caller, const char *call)
{
    if (is_word_in(call, "open openat"))
        return asks_for_setuid(caller, call) ? NOT_HANDLED : gate_open(gate, caller, equal(call, "openat"));
    if (gate->watch->plan->isolation == ISOLATION_NONE)
        return NOT_HANDLED;
    if (is_word_in(call, "link linkat unlink unlinkat"))
        return gate_shared_memory(gate, caller, call);
    if (equal(call, "socket"))
        return gate_socket(caller);
    if (equal(call, "setsockopt"))
        return (int)caller->arguments[1] == SOL_SOCKET ? 0 : GO_ON;
    int result = gate_peers(gate, caller, call);
    return result == NOT_HANDLED ? gate_attributes(gate, caller, call) : result;
}

static int answer(Gate *gate, const Caller *caller, const struct seccomp_data *data)
{
    bool is_x32 = data->arch == SCMP_ARCH_X86_64 && data->nr >= X32_BIT;
    const char *call = data->nr < 0 ? NULL : name_of(caller->arena, is_x32 ? SCMP_ARCH_X32 : data->arch, data->nr);
    if (is_x32 || data->arch != seccomp_arch_native())
        return refuse(gate, call ? call : "unknown", "system calls of another ABI are not allowed in the jail");
    /* A call that is newer than our list: programs fall back from it, as on an older kernel. */
    if (!call)
        return ENOSYS;
    int result = gate->watch->plan->isolation == ISOLATION_NAMESPACES ? NOT_HANDLED
                                                                      : answer_without_namespaces(gate, caller, call);
    if (result == NOT_HANDLED && !asks_for_setuid(caller, call))
        result = gate_file(gate, caller, call);
    if (result != NOT_HANDLED)
        return result;
    if (equal(call, "bind"))
        return gate_bind(gate, caller);
    if (is_word_in(call, "execve execveat"))
        return gate_exec(gate, caller, equal(call, "execveat"));
    if (equal(call, "connect"))
        return gate_connect(gate, caller);
    if (equal(call, "fallocate"))
        return (int)caller->arguments[1] ? EOPNOTSUPP : allow_allocation(gate, caller);
    if (equal(call, "prlimit64") && (pid_t)caller->arguments[0] != 1)
        return GO_ON;
    if (equal(call, "memfd_create")) {
        gate->meter->is_survey_wanted = true;
        return memfds_create(&gate->meter->memfds, caller, &gate->watch->jail->host);
    }
    if (!equal(call, "shmget"))
        return gate_forbid(gate, caller, call);
    gate->meter->has_segments = true;
    return GO_ON;
}

void gate_begin(Gate *gate)
{
    enum { SET_FLAGS = 4, SYNC_WAKE_UP = 1 };
    /* From Linux 6.6 on, a caller and we can take turns on one core, which spares waking another. */
    (void)ioctl(gate->watch->jail->handles[HANDLE_LISTENER], SECCOMP_IOW(SET_FLAGS, __u64), SYNC_WAKE_UP);
    gate->relay = gate_open_relay(gate);
}

void gate_serve(Gate *gate)
{
    SCOPED_ARENA arena = {0};
    const Jail *jail = gate->watch->jail;
    struct seccomp_notif request = {0};
    /* ENOENT, here and below: the caller died or took a signal meanwhile. */
    if (ioctl(jail->handles[HANDLE_LISTENER], SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
        if (errno != ENOENT && errno != EINTR)
            outcome_decide(gate->outcome, REASON_HOST, "cannot receive the jail's system calls: %m");
        return;
    }
    Caller caller = {
        &arena,    (pid_t)request.pid, jail->handles[HANDLE_ROOT], request.data.args, jail->handles[HANDLE_LISTENER],
        request.id};
    int result = answer(gate, &caller, &request.data);
    /* A run that has just been ended gets no answer, so that it does nothing more. */
    if (gate->outcome->reason || result == ANSWERED)
        return;
    struct seccomp_notif_resp response = {.id = request.id,
                                          .error = result == GO_ON ? 0 : -result,
                                          .flags = result == GO_ON ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
    if (ioctl(jail->handles[HANDLE_LISTENER], SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && errno != ENOENT)
        outcome_decide(gate->outcome, REASON_HOST, "cannot answer the jail's system calls: %m");
}
