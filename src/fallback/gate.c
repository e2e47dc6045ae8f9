/* The gate of a jail without namespaces, from its start until it serves. */
#include "base/fd.h"
#include "base/path.h"
#include "fallback/attributes.h"
#include "fallback/grants.h"
#include "fallback/init.h"
#include "fallback/jail.h"
#include "fallback/members.h"
#include "fallback/open.h"
#include "fallback/peers.h"
#include "fallback/sockets.h"
#include "fallback/watches.h"
#include "gate/file.h"
#include "jail/payload.h"
#include "jail/seeds.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool holds_protected_path(const JailPlan *plan, const char *path)
{
    FOR_EACH (mount, plan->mounts)
        if ((mount->kind == MOUNT_PIN || mount->kind == MOUNT_MASK ||
             (mount->kind == MOUNT_HOST && !mount->writable)) &&
            path_within(mount->target, path))
            return true;
    return false;
}

/* Landlock has no pins, so the gate refuses what a mount would. */
static int judge_confined_change(Gate *gate, Arena *arena, const Target *target, bool removes)
{
    if (is_writable(target))
        return removes && target->mount->kind == MOUNT_HOST && holds_protected_path(gate->plan, target->path)
                   ? EBUSY
                   : NOT_HANDLED;
    if (is_routine_cache(target))
        return GO_ON;
    const Mount *planned = target->mount ? NULL : mount_around(gate->plan->mounts, target->path, true);
    if (planned)
        refuse_change(gate, target,
                      arena_format(arena, "without namespaces, %s is the host's, and the jail has its own elsewhere",
                                   planned->target),
                      planned->kind == MOUNT_COPY ? "use a path from the current folder"
                                                  : "write below $TMPDIR, or ask the operator for --rw /tmp");
    else
        name_refused_change(gate, arena, target);
    return EACCES;
}

static int judge_unconfined_change(Gate *gate, Arena *arena, const Target *target, bool removes)
{
    (void)gate, (void)arena, (void)removes;
    return is_writable(target) ? NOT_HANDLED : GO_ON;
}

const GateOperations LANDLOCK_GATE = {false,
                                      list_descendants,
                                      {[CALL_OPEN] = open_confined,
                                       [CALL_LINK] = change_shared_memory,
                                       [CALL_UNLINK] = change_shared_memory,
                                       [CALL_SET_MODE] = set_attribute,
                                       [CALL_SET_OWNER] = set_attribute,
                                       [CALL_SET_SECONDS] = set_attribute,
                                       [CALL_SET_MICROSECONDS] = set_attribute,
                                       [CALL_SET_NANOSECONDS] = set_attribute,
                                       [CALL_SET_LENGTH] = set_attribute,
                                       [CALL_NEW_WATCHER] = make_watcher,
                                       [CALL_ADD_WATCH] = add_watch,
                                       [CALL_SOCKET] = make_socket,
                                       [CALL_SET_OPTION] = set_socket_option,
                                       [CALL_FCNTL] = act_on_process,
                                       [CALL_SET_LIMIT] = act_on_process,
                                       [CALL_KILL] = act_on_process,
                                       [CALL_ON_PROCESS] = act_on_process,
                                       [CALL_ON_PROCESS_BY_NICE] = act_on_process,
                                       [CALL_ON_PROCESS_BY_IO] = act_on_process},
                                      judge_confined_change,
                                      connect_to_own_server,
                                      make_stand_in};

/* Its filter hands over no connection. */
static const GateOperations UNCONFINED_GATE = {
    false, list_descendants, {[CALL_OPEN] = open_unconfined}, judge_unconfined_change};

/* It is renamed into place, as another run in the sandbox may be reading the old one. */
static bool put_file(Arena *arena, const char *path, Text content)
{
    char *temporary = arena_format(arena, "%s.XXXXXX", path);
    SCOPED_FD file = make_private_folders(arena, path_parent(arena, path)) ? mkostemp(temporary, O_CLOEXEC) : -1;
    return file >= 0 && write_all(file, content) && rename(temporary, path) == 0;
}

/* Programs ask whether their settings exist before they open them, so those cannot be made up at the gate. */
static bool fill_scratch(Arena *arena, const JailPlan *plan, Error *error)
{
    SCOPED_FD scratch = open(plan->scratch_folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (mkdirat(scratch, SCRATCH_EMPTY, 0700) != 0 && errno != EEXIST)
        return fail_errno(error, "cannot prepare the scratch space %s", plan->scratch_folder);
    FOR_EACH (mount, plan->mounts) {
        const char *name = equal(mount->target, GIT_SETTINGS) ? SCRATCH_GIT_SETTINGS
                           : path_within(mount->target, SETTINGS_FOLDER)
                               ? arena_format(arena, SCRATCH_SETTINGS "/%s", path_below(mount->target, SETTINGS_FOLDER))
                               : NULL;
        if ((mount->kind == MOUNT_SCRATCH && mkdirat(scratch, mount->source, 0700) != 0 && errno != EEXIST) ||
            (name && !put_file(arena, path_resolve(arena, plan->scratch_folder, name), mount->content)))
            return fail_errno(error, "cannot prepare the scratch space %s", plan->scratch_folder);
    }
    return sow_home(arena, scratch, plan->seeds, error);
}

/* The gate connects for the payload, so its own ruleset cannot forbid that. */
static bool enter_landlock(Init *init, Error *error)
{
    Ruleset own;
    return ruleset_create(&init->ruleset, true, error) && grant_paths(init->arena, &init->ruleset, init->plan, error) &&
           ruleset_create(&own, false, error) && grant_paths(init->arena, &own, init->plan, error) &&
           grant_gates_paths(init->arena, &own, init->plan, error) && ruleset_enter(&own, error);
}

static bool start_init(Init *init, pid_t *id, Error *error)
{
    *id = fork();
    if (*id == 0)
        adopt_and_serve(init);
    fd_close(&init->ruleset.fd);
    fd_close(&init->cgroup);
    return *id > 0 || fail_errno(error, "cannot start the jail's init");
}

/* To read the payload's memory, the gate needs all of its capabilities. To change modes for it, it needs one more. */
static bool drop_to_payloads_rights(const JailPlan *plan, Error *error)
{
    Capabilities kept = payloads_capabilities(plan);
    return drop_capabilities(kept ? kept | CAPABILITY(CAP_FOWNER) : 0, error);
}

static bool enter_proc(Error *error)
{
    SCOPED_FD proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return work_in_proc(proc) || fail_errno(error, "cannot enter /proc");
}

static int run_gate(const Channel *front)
{
    Arena arena = {0};
    Error error;
    JailOrder opening;
    JailOrder order;
    pid_t id = 0;
    if (!receive_order(front, &arena, JAIL_OPEN, &opening, &error) ||
        !receive_order(front, &arena, JAIL_PLAN, &order, &error))
        return EXIT_JAILEXEC_FAILED;
    const JailPlan *plan = &order.plan;
    bool is_confined = plan->isolation == ISOLATION_LANDLOCK;
    Init init = {&arena, TRUSTING_CHANNEL(opening.fd), opening.host, plan, order.fd, {-1}, NO_HANDLES};
    bool is_ready = (setsid() >= 0 || fail_errno(&error, "cannot detach the jail from the caller")) &&
                    volunteer_for_oom(&error) && fill_scratch(&arena, plan, &error) &&
                    (!is_confined || enter_landlock(&init, &error)) && start_init(&init, &id, &error);
    fd_close(&init.front.socket);
    if (!is_ready || (is_confined && !drop_to_payloads_rights(plan, &error)) || !enter_proc(&error) ||
        !role_enter_filter(front, FILTER_FALLBACK_GATE, &error))
        report_failure(front, &error);
    send_event(front, &(JailEvent){JAIL_READY, id, NO_HANDLES});
    gate_serve(front, is_confined ? &LANDLOCK_GATE : &UNCONFINED_GATE, plan, id);
}

const Role FALLBACK_GATE_ROLE = {"jailexec-gate", run_gate, REPORT_BYTES_MAX, "without-namespaces"};
