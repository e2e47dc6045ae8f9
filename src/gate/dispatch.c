#include "gate/dispatch.h"

#include "base/fd.h"
#include "gate/exec.h"
#include "gate/file.h"
#include "gate/network.h"
#include "gate/refusal.h"
#include "gate/sockets.h"
#include "gate/trace.h"
#include "jail/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { X32_BIT = 0x40000000, MEMFD_NAME_BYTES_MAX = 256 };

static int refuse(Gate *gate, Violation refusal)
{
    gate_violation(gate, refusal);
    return EPERM;
}

bool asks_for_setuid(const Caller *caller)
{
    enum { CREATES_FILE = O_CREAT | (O_TMPFILE & ~O_DIRECTORY) };
    return caller->call->mode && caller_argument(caller, caller->call->mode) & (S_ISUID | S_ISGID) &&
           (caller->call->kind != CALL_OPEN || caller_open_flags(caller) & CREATES_FILE);
}

int gate_forbid(Gate *gate, const Caller *caller)
{
    static const char *const reasons[CALL_KIND_COUNT] = {
        [CALL_IOCTL] =
            "may not type into a terminal, change its line discipline, reserve disk space or set a file's flags",
        [CALL_TRACE] = "may not hold a thread at its exit if that thread is a tracer, or the caller is traced",
        [CALL_SOCKET] = "may make only Unix, TCP and UDP sockets",
        [CALL_SOCKET_PAIR] = "may make only Unix, TCP and UDP sockets"};
    const char *why = asks_for_setuid(caller) ? "may not make a file setuid or setgid" : reasons[caller->call->kind];
    Violation refusal = caller->call->kind == CALL_CLONE || caller->call->kind == CALL_UNSHARE
                            ? namespace_refusal(caller->arena, caller->name)
                            : call_refusal(caller->arena, caller->name, why ? why : "is not allowed in the jail");
    /* Runtimes and libraries ask for these to learn what the machine has, and do without. */
    refusal.is_harmless = is_word_in(caller->name, "perf_event_open adjtimex clock_adjtime syslog");
    /* A call that is in the table was refused only for its arguments, as when tar restores each file's mode. */
    refusal.is_retried = caller->call->names;
    return refuse(gate, refusal);
}

/*
 * Tells the meter of the space before it is taken. A file in a host's folder does not count toward --disk; only
 * RLIMIT_FSIZE bounds it.
 */
static int allocate(Gate *gate, const Caller *caller)
{
    struct stat status;
    uint64_t length = caller->arguments[3];
    if ((int)caller->arguments[1])
        return EOPNOTSUPP;
    const char *path = caller_path(caller, (int)caller->arguments[0], "");
    const Mount *mount = path && *path == '/' ? plan_locate(caller->arena, gate->plan, &path) : NULL;
    SCOPED_FD file = caller_descriptor(caller, (int)caller->arguments[0]);
    if (file >= 0 && fstat(file, &status) == 0 && caller->arguments[2] < (uint64_t)status.st_size)
        length -= MIN(length, (uint64_t)status.st_blocks * S_BLKSIZE);
    int failure =
        mount && mount->kind != MOUNT_HOST && (int64_t)length > 0 ? meter_expect_disk(gate->meter, length) : 0;
    return failure ? failure : GO_ON;
}

/* The gate creates the memfd, so that the meter can count every memfd. A cgroup counts them by itself. */
static int make_memfd(Gate *gate, const Caller *caller)
{
    unsigned flags = (unsigned)caller->arguments[1];
    if (gate->setup->has_cgroup)
        return GO_ON;
    const char *name = caller_string(caller, caller->arguments[0], MEMFD_NAME_BYTES_MAX);
    if (!name)
        return errno == ENAMETOOLONG ? EINVAL : errno;
    SCOPED_FD file = memfd_create(name, flags | MFD_CLOEXEC);
    int failure = file < 0 ? errno : meter_add_memfd(gate->meter, file);
    return failure ? failure : caller_give(caller, file, flags & MFD_CLOEXEC ? O_CLOEXEC : 0);
}

static int make_ipc_object(Gate *gate, const Caller *caller)
{
    (void)caller;
    int failure = meter_expect_ipc(gate->meter);
    return failure ? failure : GO_ON;
}

/* The payload may not change init's limits, as that could make init fail. */
static int set_limit(Gate *gate, const Caller *caller)
{
    (void)gate;
    return (pid_t)caller->arguments[0] == 1 ? NOT_HANDLED : GO_ON;
}

static Handler *const HANDLERS[CALL_KIND_COUNT] = {
    [CALL_EXEC] = gate_exec,     [CALL_OPEN] = gate_file,          [CALL_MAKE] = gate_file,
    [CALL_LINK] = gate_file,     [CALL_RENAME] = gate_file,        [CALL_UNLINK] = gate_file,
    [CALL_SET_MODE] = gate_file, [CALL_REMOVE_FOLDER] = gate_file, [CALL_SET_LENGTH] = gate_file,
    [CALL_ALLOCATE] = allocate,  [CALL_MEMFD] = make_memfd,        [CALL_MAKE_IPC] = make_ipc_object,
    [CALL_BIND] = gate_bind,     [CALL_CONNECT] = gate_connect,    [CALL_SET_LIMIT] = set_limit,
    [CALL_TRACE] = gate_trace};

static const char *name_of(Arena *arena, uint32_t architecture, int number)
{
    char *name = number < 0 ? NULL : seccomp_syscall_resolve_num_arch(architecture, number);
    const char *copy = name ? arena_string(arena, name) : NULL;
    free(name);
    return copy;
}

int gate_answer(Gate *gate, Caller *caller, const struct seccomp_data *data)
{
    static const Syscall unlisted = {.kind = CALL_PLAIN};
    bool is_x32 = data->arch == SCMP_ARCH_X86_64 && data->nr >= X32_BIT;
    bool is_foreign = is_x32 || data->arch != seccomp_arch_native();
    const Syscall *call = is_foreign ? NULL : syscall_numbered(data->nr, gate->plan->has_extra_calls);
    /* Looking a name up in libseccomp is slow. The frequent calls take a path, and their rows hold just one name. */
    const char *name =
        call && call->path ? call->names : name_of(caller->arena, is_x32 ? SCMP_ARCH_X32 : data->arch, data->nr);
    if (is_foreign)
        return refuse(gate,
                      (Violation){VIOLATION_SYSCALL, name ? name : "unknown",
                                  "system calls of another ABI are not allowed in the jail", .hint = RUN_IT_OUTSIDE});
    /* A call that is newer than we know gets ENOSYS, so programs fall back as they would on an older kernel. */
    if (!call && !name)
        return ENOSYS;
    caller->call = call ? call : &unlisted;
    caller->name = name ? name : call->names;
    changes_note(gate->changes, caller);
    Handler *first = gate->operations->handlers[caller->call->kind];
    Handler *usual = asks_for_setuid(caller) ? NULL : HANDLERS[caller->call->kind];
    CallKind kind = caller->call->kind;
    bool uses_common = kind == CALL_BIND || kind == CALL_TRACE || kind == CALL_NEW_WATCHER || kind == CALL_ADD_WATCH;
    if (uses_common)
        gate_lock(gate);
    int result = first ? first(gate, caller) : NOT_HANDLED;
    result = result == NOT_HANDLED && usual ? usual(gate, caller) : result;
    if (uses_common)
        gate_unlock(gate);
    return result == NOT_HANDLED ? gate_forbid(gate, caller) : result;
}
