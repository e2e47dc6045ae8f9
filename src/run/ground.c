#include "run/ground.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <unistd.h>

#define SCRATCH_IN_MEMORY_MAX (256 * MIB)

bool ground_is_cow(const Ground *ground)
{
    return ground->admission->policy.workspace_mode == WORKSPACE_COW;
}

/* Without namespaces, root's payload stays root. Only masks keep it from root's files in another user's folder. */
static void survey_shown(Ground *ground, const char *folder, bool checks_owners)
{
    const Policy *policy = &ground->admission->policy;
    const char *own[] = {ground->scratch_home, ground->admission->prepared->state};
    SurveyRules rules = {policy->secret_files,
                         policy->dependency_folders,
                         {own, own[1] ? 2 : 1},
                         policy->mask_budget,
                         .checks_owners = checks_owners};
    struct stat status;
    FOR_EACH (known, ground->surveys)
        if (equal(known->folder, folder))
            return;
    if (ground->isolation == ISOLATION_LANDLOCK && geteuid() == 0 && stat(folder, &status) == 0 && status.st_uid != 0) {
        rules.reader = &status;
        rules.skipped_names = (StringList){0};
    }
    Survey survey = survey_folder(ground->arena, folder, &rules);
    LIST_ADD(ground->arena, &ground->surveys, survey);
}

Ground ground_survey(Arena *arena, const RunOptions *options, const Admission *admission, Isolation isolation)
{
    const Policy *policy = &admission->policy;
    const char *workspace = admission->prepared->workspace;
    const char *base = path_real(arena, policy->scratch_folder);
    Ground ground = {.arena = arena,
                     .options = options,
                     .admission = admission,
                     .isolation = isolation,
                     .scratch_home = scratch_home(arena, base ? base : policy->scratch_folder),
                     .sandbox = SANDBOX_CLOSED,
                     .borrowed_overlay = -1,
                     .view = -1};
    ground.sandbox.own.arena = ground.sandbox.host.arena = arena;
    if (workspace)
        survey_shown(&ground, workspace, ground_is_cow(&ground));
    FOR_EACH (path, admission->prepared->writable)
        survey_shown(&ground, path->target, false);
    FOR_EACH (path, admission->prepared->readable)
        survey_shown(&ground, path->target, false);
    ground.is_copy = ground_is_cow(&ground) && isolation != ISOLATION_NAMESPACES;
    if (ground.surveys.items && ground_is_cow(&ground) && isolation == ISOLATION_NAMESPACES &&
        policy->layer != LAYER_OVERLAY)
        ground.is_copy = policy->layer == LAYER_COPY || ground.surveys.items->has_foreign_owner ||
                         (ground.surveys.items->may_hold_mount && has_mount_below(arena, workspace));
    return ground;
}

static StringList own_folders_in_workspace(const Ground *ground)
{
    const Prepared *prepared = ground->admission->prepared;
    const char *own[] = {ground->scratch_home, prepared->state};
    StringList inside = {0};
    for (size_t index = 0; index < COUNT_OF(own); index++)
        if (own[index] && path_within(own[index], prepared->workspace))
            LIST_ADD(ground->arena, &inside, path_below(own[index], prepared->workspace));
    return inside;
}

Subtree *ground_host(Ground *ground)
{
    Subtree *host = &ground->sandbox.host;
    const char *workspace = ground->admission->prepared->workspace;
    if (host->root < 0 && workspace)
        host->root = open_resolving(AT_FDCWD, workspace, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    return host;
}

Layers ground_layers(Ground *ground)
{
    return ground->has_begun ? sandbox_layers(&ground->sandbox)
                             : (Layers){&ground->sandbox.own, SCRATCH_LAYER, NULL, ground_host(ground)};
}

static bool needs_copy(const Ground *ground)
{
    return ground->isolation != ISOLATION_NAMESPACES || ground->admission->policy.layer == LAYER_COPY ||
           (ground->admission->policy.layer == LAYER_AUTO && ground->scratch_folder &&
            !folder_can_hold_a_layer(ground->scratch_folder));
}

/* A workspace that is too large to copy still works as an overlay, but for the files of another owner. */
static bool make_copy(Ground *ground, const HostIdentity *owner, Error *error)
{
    bool may_overlay = !needs_copy(ground) && !ground->sandbox.is_copy &&
                       !has_mount_below(ground->arena, ground->admission->prepared->workspace);
    CopyRequest request = {.left_out = own_folders_in_workspace(ground),
                           .uid = owner->uid,
                           .gid = owner->gid,
                           .limit = ground->admission->policy.limits.disk / (may_overlay ? 2 : 1)};
    if (!ground->has_begun &&
        (ground->sandbox.own.root = open(ground->scratch_folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot make a private copy in %s", ground->scratch_folder);
    request.layers = ground_layers(ground);
    if (ground->has_begun ? sandbox_update_copy(&ground->sandbox, request, &ground->manifest, error)
                          : copy_update(ground->arena, &request, &ground->manifest, error))
        return true;
    ground->is_copy = !may_overlay || errno != EFBIG;
    return !ground->is_copy;
}

static bool enter_sandbox(Ground *ground, const char *name, const HostIdentity *owner, int cancellation, Error *error)
{
    const Prepared *prepared = ground->admission->prepared;
    const Policy *policy = &ground->admission->policy;
    Sandbox *sandbox = &ground->sandbox;
    SandboxRequest request = {prepared->state, name, prepared->workspace ? prepared->workspace : "",
                              .cancellation = cancellation, .patience = policy->limits.timeout};
    if (!sandbox_open(ground->arena, &request, sandbox, error)) {
        ground->has_waited_too_long = errno == ETIMEDOUT;
        return false;
    }
    /* An overlay that holds changes stays one, unless it cannot. */
    ground->is_copy = ground_is_cow(ground) && (sandbox->is_copy || (ground->is_copy && sandbox_is_fresh(sandbox)));
    ground->scratch_folder = path_resolve(ground->arena, sandbox->path, SANDBOX_SCRATCH);
    ground->has_begun = sandbox_prepare_run(sandbox, owner, policy, error);
    return ground->has_begun;
}

static bool join_sandbox(Ground *ground, const char *name, Error *error)
{
    int *loan = ground->sharing->loan;
    SCOPED_FD overlay = fd_take(&loan[LOAN_OVERLAY]);
    SCOPED_FD mounts = fd_take(&loan[LOAN_MOUNT_NAMESPACE]);
    /* The loan stays until the jail is ready, as a run that starts over in a weaker isolation needs it again. */
    int lock = fcntl(loan[LOAN_LOCK], F_DUPFD_CLOEXEC, 0);
    if (lock < 0)
        return fail_errno(error, "cannot share the sandbox with the runs that are in it");
    if (!sandbox_join(ground->arena, ground->admission->prepared->state, name, lock, &ground->sandbox, error))
        return false;
    ground->scratch_folder = path_resolve(ground->arena, ground->sandbox.path, "scratch");
    ground->has_begun = ground->has_joined = true;
    ground->is_copy = ground_is_cow(ground) && ground->sandbox.is_copy;
    if (!ground_is_cow(ground) || (ground->is_copy && find_run(&ground->sandbox)))
        return true;
    if (overlay < 0)
        return fail(error,
                    "the sandbox is in use by a run that has no copy-on-write layer; try again when that has ended");
    ground->borrowed_overlay = borrow_mount(overlay, mounts);
    return ground->borrowed_overlay >= 0 || fail_errno(error, "cannot share the sandbox with the runs that are in it");
}

bool ground_lend(Ground *ground, const Jail *jail, const JailPlan *plan, Error *error)
{
    if (!ground->has_begun)
        return true;
    ground->view = open_beneath(jail->handles[HANDLE_ROOT], plan_real_path(ground->arena, plan, plan->folder) + 1,
                                O_PATH | O_DIRECTORY);
    if (ground->view < 0)
        return fail_errno(error, "cannot open the jail's workspace");
    if (!ground->sharing)
        return true;
    fd_close(&ground->sharing->loan[LOAN_LOCK]);
    bool has_overlay = mount_around(plan->mounts, plan->folder, true)->kind == MOUNT_OVERLAY;
    if (plan->lends_overlay)
        ground->sharing->lend(ground->sharing->context,
                              (int[]){ground->sandbox.own.root, ground->view, jail->handles[HANDLE_MOUNTS]},
                              has_overlay ? LOAN_COUNT : 1);
    return true;
}

bool is_scratch_in_memory(const RunOptions *options, const Policy *policy)
{
    return !options->sandbox && policy->limits.disk <= SCRATCH_IN_MEMORY_MAX &&
           (policy->workspace_mode != WORKSPACE_COW || (!options->applies && memory_can_hold_a_layer()));
}

bool ground_prepare(Ground *ground, const HostIdentity *owner, int cancellation, Dossier *dossier, Error *error)
{
    dossier->sandbox = dossier->sandbox ? dossier->sandbox : ground->options->sandbox;
    /* An apply can be undone only through a sandbox, so a run that names none gets one. */
    if (!dossier->sandbox && ground->options->applies && ground_is_cow(ground))
        dossier->sandbox = arena_format(ground->arena, "run-%s", request_new(ground->arena).id);
    if (ground->sharing && ground->sharing->loan[LOAN_LOCK] >= 0)
        return join_sandbox(ground, dossier->sandbox, error);
    if (dossier->sandbox) {
        if (!enter_sandbox(ground, dossier->sandbox, owner, cancellation, error))
            return false;
    } else if (ground->is_copy || ground->isolation != ISOLATION_NAMESPACES ||
               !is_scratch_in_memory(ground->options, &ground->admission->policy)) {
        if (!scratch_create(ground->arena, ground->scratch_home, owner, &ground->scratch, error))
            return false;
        ground->scratch_folder = ground->scratch.path;
    }
    ground->is_copy = ground_is_cow(ground) && (ground->is_copy || needs_copy(ground));
    return !ground->is_copy || make_copy(ground, owner, error);
}

/* Without mounts, a mask is made by taking the file out of the private copy. */
static bool take_out_masked(Ground *ground, const JailPlan *plan, Error *error)
{
    Layers layers = ground_layers(ground);
    FOR_EACH (mask, plan->mounts)
        if (mask->kind == MOUNT_MASK && path_within(mask->target, plan->folder) &&
            !copy_take_out(&layers, path_below(mask->target, plan->folder), &ground->manifest))
            return fail_errno(error, "cannot leave %s out of the private copy", mask->target);
    return true;
}

bool ground_begin_run(Ground *ground, const JailPlan *plan, Error *error)
{
    if (!ground_is_cow(ground) || ground->has_joined)
        return true;
    return (plan->isolation != ISOLATION_LANDLOCK || take_out_masked(ground, plan, error)) &&
           (!ground->has_begun ||
            sandbox_begin_run(&ground->sandbox, &ground->manifest, ground_protected(ground, plan), error));
}

DiskBudget ground_disk_budget(const Ground *ground)
{
    const SandboxFacts *facts = &ground->sandbox.facts;
    uint64_t limit = ground->admission->policy.limits.disk;
    if (!ground->has_begun)
        return (DiskBudget){limit};
    return (DiskBudget){MAX(limit, ground->has_joined && limit < facts->disk_limit ? 0 : facts->allowance),
                        ground->sandbox.is_copy ? 0 : facts->changes_bytes,
                        facts->total_bytes < facts->allowance ? facts->total_bytes : 0};
}

void ground_close(Ground *ground)
{
    guard_close(&ground->guard);
    fd_close(&ground->view);
    fd_close(&ground->borrowed_overlay);
    sandbox_close(&ground->sandbox);
    scratch_remove(&ground->scratch);
}
