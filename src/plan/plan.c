#include "plan/plan.h"

#include "base/path.h"
#include "fallback/shortfall.h"
#include "plan/drivers.h"
#include "plan/history.h"
#include "plan/image.h"
#include "plan/layout.h"
#include "plan/lending.h"
#include "plan/masks.h"
#include "plan/pins.h"
#include "plan/settings.h"
#include "plan/stand_ins.h"
#include "plan/system.h"
#include "plan/toolchain_mounts.h"
#include "plan/trust.h"
#include "plan/watching.h"

#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>

/* The process limit counts processes. Threads get this far higher cap, which also bounds a fork bomb. */
enum { BASE_TASKS = 256, TASKS_PER_PROCESS = 8 };

static bool may_show(const char *path, const char *what, const char *cure, Error *error)
{
    bool is_reserved = equal(path, "/") || path_within(path, "/proc") || path_within(path, JAIL_FOLDER) ||
                       (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
    return !is_reserved || fail(error, "%s cannot be %s, as the jail has its own; %s", what, path, cure);
}

bool can_be_workspace(const char *path, Error *error)
{
    return !path || may_show(path, "the workspace", "use --workspace DIR or --workspace-mode none", error);
}

static bool add_given(Planner *planner, const PathAlias *path, bool writable, Error *error)
{
    if (!may_show(path->target, writable ? "--rw" : "--ro", "name the folders that are needed", error))
        return false;
    plan_mount(planner, host_mount(path->target, writable, &(struct stat){0}));
    if (!equal(path->name, path->target) && !plan_shows(planner, path->name))
        plan_mount(planner, (Mount){.kind = MOUNT_LINK, .target = path->name, .source = path->target});
    return true;
}

static bool add_workspace(Planner *planner, Error *error)
{
    const char *path = planner->prepared->workspace;
    WorkspaceMode mode = planner->policy->workspace_mode;
    struct stat status;
    if (!path)
        return true;
    if (!can_be_workspace(path, error))
        return false;
    Mount mount = host_mount(path, mode != WORKSPACE_RO, &status);
    if (!status.st_mode)
        return fail_errno(error, "cannot use the workspace %s", path);
    if (mode == WORKSPACE_COW)
        mount.kind = planner->request->is_copy ? MOUNT_COPY : MOUNT_OVERLAY;
    mount.mode = status.st_mode & ALLPERMS;
    plan_mount(planner, mount);
    return true;
}

/* A file of the workspace runs at its own path, so that it finds its neighbours, but with the text that was checked. */
static const char *add_script(Planner *planner, const Submission *submission)
{
    const char *file = submission->request->file;
    const char *real = file ? path_real(planner->arena, file) : NULL;
    const Mount *around = real ? mount_around(planner->mounts, real, true) : NULL;
    struct stat status = {.st_mode = 0444};
    bool is_visible = around && mount_shows_host(around) && equal(around->source, around->target) &&
                      stat(real, &status) == 0 && S_ISREG(status.st_mode);
    const char *path = is_visible ? real : JAIL_SCRIPT;
    plan_mount(planner, (Mount){.kind = MOUNT_FILE,
                                .target = path,
                                .content = submission->code,
                                .mode = is_visible ? (status.st_mode & ACCESSPERMS) | S_IRUSR : 0444,
                                .executable = is_visible});
    return path;
}

static bool has_mount_within(const Planner *planner, const char *folder)
{
    FOR_EACH (mount, planner->mounts)
        if (path_within(mount->target, folder) && !equal(mount->target, folder))
            return true;
    return false;
}

/* Orders the mounts so that a folder comes before what lies in it, and drops what a host folder shows by itself. */
static MountList arrange(const Planner *planner)
{
    MountList ordered = {0};
    FOR_EACH (each, planner->mounts) {
        Mount mount = *each;
        const Mount *around = mount_around(planner->mounts, mount.target, mount.kind == MOUNT_LINK);
        mount.inside_host = (mount_shows_host(around)) || mount.kind == MOUNT_MASK || mount.kind == MOUNT_PIN ||
                            (around && around->kind == MOUNT_PIN);
        if (around && around->kind == MOUNT_MASK && mount.kind != MOUNT_LINK)
            continue;
        struct stat status;
        bool has_no_place = mount.inside_host && mount.kind != MOUNT_MASK &&
                            (lstat(mount.target, &status) != 0 || (S_ISLNK(status.st_mode) && mount.kind != MOUNT_PIN));
        if (has_no_place ||
            (mount.kind == MOUNT_LINK && (mount.inside_host || has_mount_within(planner, mount.target))))
            continue;
        size_t place = LIST_ADD(planner->arena, &ordered, mount);
        for (; place && strcmp(ordered.items[place - 1].target, mount.target) > 0; place--)
            ordered.items[place] = ordered.items[place - 1];
        ordered.items[place] = mount;
    }
    return ordered;
}

static bool add_host_paths(Planner *planner, Error *error)
{
    const Prepared *prepared = planner->prepared;
    plan_toolchain(planner);
    if (prepared->workspace && !image_find(planner->arena, &prepared->image, JAIL_WORKSPACE))
        plan_mount(planner, (Mount){.kind = MOUNT_LINK, .target = JAIL_WORKSPACE, .source = prepared->workspace});
    if (!add_workspace(planner, error))
        return false;
    FOR_EACH (path, prepared->writable)
        if (!add_given(planner, path, true, error))
            return false;
    FOR_EACH (path, prepared->readable)
        if (!add_given(planner, path, false, error))
            return false;
    FOR_EACH (link, prepared->spelling.links)
        plan_host_link(planner, *link);
    return true;
}

/* Under --audit-only even the mode loopback gets a relay, so that the result lists the hosts that the code asks for. */
static bool needs_relay(const PlanRequest *request)
{
    const Policy *policy = request->policy;
    return request->isolation != ISOLATION_NONE &&
           (policy->network > NETWORK_LOOPBACK || (policy->network == NETWORK_LOOPBACK && request->is_audit_only));
}

/* An open file takes kernel memory, which sampling cannot see. So the number of open files follows the memory limit. */
static uint64_t most_descriptors(const Policy *policy)
{
    enum { MEMORY_PER_DESCRIPTOR = 16384 };
    return MAX(USUAL_DESCRIPTORS, policy->has_extra_calls ? policy->limits.memory / MEMORY_PER_DESCRIPTOR : 0);
}

/*
 * With namespaces, entering a folder that the jail does not show fails by itself. Without them the payload could start
 * in any folder of the host, so the start folder is checked against the plan here.
 */
static bool shows_start(const Planner *planner, Error *error)
{
    const char *start = planner->request->start;
    const Mount *around = mount_around(planner->mounts, start, true);
    bool is_shown = around ? around->kind != MOUNT_MASK : holds_mount(planner->mounts, start);
    return is_shown || planner->request->isolation != ISOLATION_LANDLOCK || equal(start, planner->prepared->start) ||
           fail_as(error, ERROR_NO_FOLDER, "%s is not in the jail", start);
}

/* plan_stand_ins and plan_trust change the settings files, so they must come before plan_settings_files mounts them. */
static void add_own_files(Planner *planner)
{
    plan_stand_ins(planner);
    plan_trust(planner);
    plan_settings_files(planner);
    plan_lent_sockets(planner);
    if (planner->request->is_session)
        plan_drivers(planner);
}

static JailPlan finish_plan(Planner *planner, bool has_relay, Watching watching)
{
    const PlanRequest *request = planner->request;
    const Policy *policy = planner->policy;
    const Limits *limits = &policy->limits;
    Seeds seeds = plan_seeds_as_mounts(planner, plan_seeds(planner));
    JailPlan plan = {.isolation = request->isolation,
                     .mounts = arrange(planner),
                     .folder = request->folder,
                     .start = request->start,
                     .home = plan_home(planner),
                     .git_settings = git_settings_path(planner),
                     .image = request->prepared->image,
                     .is_root = policy->is_root,
                     .has_system_layer = request->has_system_layer,
                     .seeds = seeds,
                     .variables = planner->settings.variables,
                     .stand_ins = planner->stand_ins,
                     .has_earlier_changes = request->is_in_sandbox,
                     .has_history = planner->has_history,
                     .lends_overlay = request->lends_overlay,
                     .borrows_overlay = request->borrows_overlay,
                     /* A dry run creates no scratch folder. */
                     .scratch_folder = request->scratch_folder || request->has_mounts ? request->scratch_folder
                                                                                      : request->scratch_home,
                     .scratch_bytes = limits->disk,
                     .network = policy->network,
                     .lent_sockets = request->prepared->lent_sockets,
                     .is_session = request->is_session,
                     .has_relay = has_relay,
                     .has_terminal = request->has_terminal,
                     .watching = watching,
                     .has_extra_calls = policy->has_extra_calls,
                     .user = policy_user(policy),
                     .cores = (unsigned)ceil(limits->cpu),
                     .tasks = BASE_TASKS + TASKS_PER_PROCESS * limits->processes,
                     .descriptors = most_descriptors(policy),
                     .cpu_seconds = limits->cpu * limits->timeout};
    /* Each command has a reaper and a thread of the gate, and its worker keeps its CPU time. */
    if (request->is_session) {
        plan.tasks += 2 * COMMANDS_MAX;
        plan.cpu_seconds = UNLIMITED;
    }
    return plan;
}

bool plan_jail(Arena *arena, const PlanRequest *request, const Submission *submission, JailPlan *plan,
               const char **script, StringList *warnings, Error *error)
{
    const Policy *policy = request->policy;
    Planner planner = {arena, request->prepared, policy, request, {0}, warnings};
    bool has_relay = needs_relay(request);
    plan_system(&planner, has_relay);
    if (!add_host_paths(&planner, error))
        return false;
    plan_public_folders(&planner);
    if (!policy->image)
        plan_project_tools(&planner);
    if (!plan_history(&planner, error) || !plan_settings(&planner, error))
        return false;
    Watching watching = plan_watching(&planner);
    explain_watching(&planner, watching);
    list_extend(arena, warnings, request->prepared->toolchain.warnings);
    *script = submission->request->is_program ? NULL : add_script(&planner, submission);
    if (!plan_masks(&planner, error) || !shows_start(&planner, error))
        return false;
    add_own_files(&planner);
    plan_pins(&planner);
    if (!plan_image(&planner, error))
        return false;
    if (request->isolation == ISOLATION_LANDLOCK && !plan_shortfall(&planner, error))
        return false;

    *plan = finish_plan(&planner, has_relay, watching);
    return true;
}

/* A mount inside a host's folder stays out of the frame, because the host can remove its mount point meanwhile. */
static bool belongs_in_frame(const Mount *mount, bool has_scratch)
{
    return !mount->inside_host && (has_scratch || (mount->kind != MOUNT_SCRATCH && mount->kind != MOUNT_OVERLAY));
}

bool plan_frame(Arena *arena, const Prepared *prepared, bool is_audit_only, bool has_scratch, JailPlan *frame,
                Error *error)
{
    const Policy *policy = &prepared->policy;
    PlanRequest request = {prepared, policy, .isolation = ISOLATION_NAMESPACES, .has_mounts = true,
                           .is_audit_only = is_audit_only};
    Planner planner = {arena, prepared, policy, &request};

    *frame = (JailPlan){.isolation = ISOLATION_NAMESPACES,
                        .scratch_bytes = has_scratch ? policy->limits.disk : 0,
                        .network = policy->network,
                        .has_relay = needs_relay(&request),
                        .has_extra_calls = policy->has_extra_calls,
                        .is_frame = true,
                        .user = policy_user(policy)};
    plan_system(&planner, frame->has_relay);
    if (!add_host_paths(&planner, error))
        return false;
    plan_public_folders(&planner);
    frame->watching = plan_watching(&planner);
    StringList later = {0};
    MountList all = arrange(&planner);
    FOR_EACH (mount, all) {
        bool belongs = belongs_in_frame(mount, has_scratch) && !path_within_any(mount->target, later);
        if (belongs)
            LIST_ADD(arena, &frame->mounts, *mount);
        if (!belongs || mount->as_owner)
            LIST_ADD(arena, &later, mount->target);
    }
    return true;
}
