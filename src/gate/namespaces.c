#include "gate/namespaces.h"

#include "base/fd.h"
#include "gate/file.h"
#include "gate/setuid.h"
#include "gate/sockets.h"
#include "jail/build.h"
#include "jail/capabilities.h"
#include "jail/identity.h"
#include "jail/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_own_or_unchanged(uint64_t id)
{
    return (uid_t)id == (uid_t)-1 || (uid_t)id == geteuid();
}

/*
 * The jail maps one id, so the kernel answers chown to any other id with EINVAL. Programs expect EPERM, so the gate
 * gives that, unless the file is missing and the kernel has a better error.
 */
static int set_owner(Gate *gate, const Caller *caller)
{
    (void)gate;
    const Syscall *call = caller->call;
    const __u64 *ids = caller->arguments + (call->path ? call->path : call->folder);
    if (is_own_or_unchanged(ids[0]) && is_own_or_unchanged(ids[1]))
        return GO_ON;
    const char *path = caller_given_path(caller, call->folder, call->path);
    SCOPED_FD file = path && call->path ? caller_open(caller, path, O_NOFOLLOW) : -1;
    return !path || (call->path && file < 0) ? GO_ON : EPERM;
}

static int set_id(Gate *gate, const Caller *caller)
{
    (void)gate;
    const __u64 *ids = caller->arguments;
    return is_own_or_unchanged(ids[0]) && (caller->call->kind == CALL_SET_ID || is_own_or_unchanged(ids[1])) ? GO_ON
                                                                                                             : EPERM;
}

/*
 * Notes a refused change, and lets the kernel give its own error. The gate refuses a write to a FIFO itself, because a
 * read-only mount does not stop that.
 */
static int judge_change(Gate *gate, Arena *arena, const Target *target, bool removes)
{
    (void)removes;
    if (is_writable(target))
        return NOT_HANDLED;
    if (is_routine_cache(target))
        return GO_ON;
    name_refused_change(gate, arena, target);
    return S_ISFIFO(target->status.st_mode) ? EACCES : GO_ON;
}

/* The network is the jail's own, so only a socket's path can lead to the host. */
static int connect_inside(Gate *gate, const Caller *caller, const GivenAddress *given)
{
    if (gate->setup->landlock_version >= LANDLOCK_GUARDS_SOCKETS)
        return GO_ON;
    if (!given)
        return errno;
    return socket_path_in(given) ? connect_to_path(gate, caller, given) : connect_as_given(gate, caller, given);
}

const GateOperations NAMESPACE_GATE = {true,
                                       list_namespace,
                                       {[CALL_SET_MODE] = set_special_mode,
                                        [CALL_OPEN] = create_without_setuid,
                                        [CALL_SET_OWNER] = set_owner,
                                        [CALL_SET_ID] = set_id,
                                        [CALL_SET_TWO_IDS] = set_id},
                                       judge_change,
                                       connect_inside};

/*
 * The kernel mounts a new proc only while a fully visible proc is mounted in the namespace. So the gate must mount its
 * proc before init detaches the host's.
 */
static bool start_init(Arena *arena, const JailOrder *opening, int *proc, pid_t *init, Error *error)
{
    SCOPED_FD socket = opening->fd;
    /* The meter shares the jail's IPC namespace, to read its totals. */
    if (setsid() < 0 || unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0)
        return fail(error, "cannot create the jail's namespaces (%m); " NAMESPACES_CURE);
    *proc = new_proc(arena, "subset=pid");
    if (*proc < 0)
        return fail_to_mount(errno == EPERM && new_file_system(arena, "tmpfs", "", 0) >= 0, error);
    *init = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, NULL, NULL, NULL, NULL);
    if (*init == 0)
        build_and_serve(&(Init){arena, TRUSTING_CHANNEL(socket), opening->host, NULL, -1, {-1}, NO_HANDLES});
    return *init > 0 || fail(error, "cannot create the jail's namespaces (%m); " NAMESPACES_CURE);
}

/* From here on, the gate's whole file system is the /proc of the jail's processes. */
static bool enter_proc(int proc, Error *error)
{
    return (work_in_proc(proc) && chroot(".") == 0) || fail_errno(error, "cannot hide the host's files from the gate");
}

/*
 * The gate keeps CAP_SYS_PTRACE, to read a payload that is undumpable. Under --root it also keeps CAP_DAC_OVERRIDE, to
 * follow the paths that the payload can. Both hold only in the jail's user namespace.
 */
static int run_gate(const Channel *front)
{
    Arena arena = {0};
    Error error;
    JailOrder opening;
    JailOrder order;
    int proc = -1;
    pid_t init = 0;
    if (!receive_order(front, &arena, JAIL_OPEN, &opening, &error) ||
        !start_init(&arena, &opening, &proc, &init, &error) || !enter_proc(proc, &error) ||
        !receive_order(front, &arena, JAIL_USER, &order, &error) ||
        !become_jail_user(&opening.host, order.user, &error)) {
        error.code = ERROR_NO_NAMESPACES;
        report_failure(front, &error);
    }
    fd_close(&proc);
    if (!drop_capabilities(CAPABILITY(CAP_SYS_PTRACE) | (order.user ? 0 : CAPABILITY(CAP_DAC_OVERRIDE)), &error) ||
        !role_enter_filter(front, FILTER_GATE, &error))
        report_failure(front, &error);
    send_event(front, &(JailEvent){JAIL_READY, init, NO_HANDLES});
    if (!receive_order(front, &arena, JAIL_PLAN, &order, &error))
        return EXIT_JAILEXEC_FAILED;
    gate_serve(front, &NAMESPACE_GATE, &order.plan, init);
}

const Role GATE_ROLE = {"jailexec-gate", run_gate, REPORT_BYTES_MAX};
