#include "run/ground.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "workspace/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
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
    ground.sandbox.layer.arena = arena;
    if (workspace)
        survey_shown(&ground, workspace, ground_is_cow(&ground));
    FOR_EACH (path, admission->prepared->writable)
        survey_shown(&ground, path->target, false);
    FOR_EACH (path, admission->prepared->readable)
        survey_shown(&ground, path->target, false);
    ground.sandbox.layer.is_copy = ground_is_cow(&ground) && isolation != ISOLATION_NAMESPACES;
    if (ground_is_cow(&ground) && isolation == ISOLATION_NAMESPACES && policy->layer != LAYER_OVERLAY)
        ground.sandbox.layer.is_copy = policy->layer == LAYER_COPY || ground.surveys.items->has_foreign_owner ||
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

bool ground_open_workspace(Ground *ground)
{
    Layer *layer = &ground->sandbox.layer;
    if (layer->workspace < 0)
        layer->workspace =
            open_resolving(AT_FDCWD, ground->admission->prepared->workspace, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    return layer->workspace >= 0;
}

/* A workspace that is too large to copy still works as an overlay, but for the files of another owner. */
static bool make_copy(Ground *ground, const HostIdentity *owner, Error *error)
{
    const Policy *policy = &ground->admission->policy;
    Layer *layer = &ground->sandbox.layer;
    SCOPED_FD scratch = open(ground->scratch_folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* It gets its name when it is whole. */
    if (scratch < 0 || !ground_open_workspace(ground) || !tree_remove(scratch, "copying") ||
        mkdirat(scratch, "copying", 0700) != 0 ||
        (layer->upper = open_beneath(scratch, "copying", O_PATH | O_DIRECTORY)) < 0)
        return fail_errno(error, "cannot make a private copy in %s", ground->scratch_folder);
    bool may_overlay = ground->isolation == ISOLATION_NAMESPACES && policy->layer == LAYER_AUTO &&
                       !has_mount_below(ground->arena, ground->admission->prepared->workspace);
    if (layer_fill(layer, own_folders_in_workspace(ground), owner, policy->limits.disk / (may_overlay ? 2 : 1), error))
        return (!ground->sandbox.name || sandbox_save(&ground->sandbox, error)) &&
               (renameat(scratch, "copying", scratch, SCRATCH_LAYER) == 0 ||
                fail_errno(error, "cannot finish the private copy"));
    bool is_too_large = errno == EFBIG;
    fd_close(&layer->upper);
    *layer = (Layer){.arena = layer->arena, .upper = -1, .workspace = layer->workspace, .is_kept = layer->is_kept};
    return tree_remove(scratch, "copying") && is_too_large && may_overlay &&
           (!ground->sandbox.name || sandbox_save(&ground->sandbox, error));
}

const char *ground_stamp_of(const Ground *ground, const FileChange *change)
{
    struct stat status;
    if (!change->after || !entry_status(ground->arena, ground->sandbox.layer.upper, change->path, &status))
        return ABSENT;
    if (S_ISDIR(status.st_mode))
        return arena_format(ground->arena, "%o", status.st_mode);
    return arena_format(ground->arena, "%ju %ld.%ld", (uintmax_t)status.st_ino, status.st_ctim.tv_sec,
                        status.st_ctim.tv_nsec);
}

static bool enter_sandbox(Ground *ground, const char *name, const HostIdentity *owner, int cancellation, Error *error)
{
    const Prepared *prepared = ground->admission->prepared;
    Sandbox *sandbox = &ground->sandbox;
    bool wants_copy = sandbox->layer.is_copy;
    if (!sandbox_open(ground->arena, prepared->state, name, prepared->workspace ? prepared->workspace : "",
                      cancellation, sandbox, error))
        return false;
    if (sandbox->layer.upper < 0)
        sandbox->layer.is_copy = wants_copy;
    if (ground->isolation != ISOLATION_NAMESPACES && wants_copy && !sandbox->layer.is_copy)
        return fail(error,
                    "the sandbox '%s' is an overlay, which needs namespaces; apply or drop it, or use another name",
                    name);
    ground->scratch_folder = path_resolve(ground->arena, sandbox->path, "scratch");
    ground->has_begun = sandbox_begin_run(sandbox, owner, error);
    if (!ground->has_begun || !layer_pending(&sandbox->layer, &ground->earlier_changes, error))
        return false;
    FOR_EACH (change, ground->earlier_changes)
        map_put(ground->arena, &ground->earlier, change->path, (void *)ground_stamp_of(ground, change));
    return true;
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
    if (!ground_is_cow(ground) || (ground->sandbox.layer.is_copy && ground->sandbox.layer.upper >= 0))
        return true;
    if (overlay < 0)
        return fail(error,
                    "the sandbox is in use by a run that has no copy-on-write layer; try again when that has ended");
    ground->borrowed_overlay = borrow_mount(overlay, mounts);
    return ground->borrowed_overlay >= 0 || fail_errno(error, "cannot share the sandbox with the runs that are in it");
}

bool ground_lend(Ground *ground, const Jail *jail, const JailPlan *plan, Error *error)
{
    if (!ground->sharing)
        return true;
    fd_close(&ground->sharing->loan[LOAN_LOCK]);
    ground->view = open_beneath(jail->handles[HANDLE_ROOT], plan_real_path(ground->arena, plan, plan->folder) + 1,
                                O_PATH | O_DIRECTORY);
    if (ground->view < 0)
        return fail_errno(error, "cannot share the sandbox");
    bool has_overlay = mount_around(plan->mounts, plan->folder, true)->kind == MOUNT_OVERLAY;
    if (plan->lends_overlay)
        ground->sharing->lend(ground->sharing->context,
                              (int[]){ground->sandbox.folder, ground->view, jail->handles[HANDLE_MOUNTS]},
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
    const Layer *layer = &ground->sandbox.layer;
    dossier->sandbox = dossier->sandbox ? dossier->sandbox : ground->options->sandbox;
    /* An apply can be undone only through a sandbox, so a run that names none gets one. */
    if (!dossier->sandbox && ground->options->applies && ground_is_cow(ground))
        dossier->sandbox = arena_format(ground->arena, "run-%s", request_new(ground->arena).id);
    if (ground->sharing && ground->sharing->loan[LOAN_LOCK] >= 0)
        return join_sandbox(ground, dossier->sandbox, error);
    if (dossier->sandbox) {
        if (!enter_sandbox(ground, dossier->sandbox, owner, cancellation, error))
            return false;
    } else if (layer->is_copy || ground->isolation != ISOLATION_NAMESPACES ||
               !is_scratch_in_memory(ground->options, &ground->admission->policy)) {
        if (!scratch_create(ground->arena, ground->scratch_home, owner, &ground->scratch, error))
            return false;
        ground->scratch_folder = ground->scratch.path;
    }
    return !ground_is_cow(ground) || !layer->is_copy || layer->upper >= 0 || make_copy(ground, owner, error);
}

/* With no base, a file that the copy lacks is no deletion. */
bool ground_leave_out_masked(Ground *ground, const JailPlan *plan, Error *error)
{
    Layer *layer = &ground->sandbox.layer;
    if (plan->isolation != ISOLATION_LANDLOCK || !ground_is_cow(ground))
        return true;
    FOR_EACH (mask, plan->mounts) {
        struct stat status;
        const char *path = mask->kind == MOUNT_MASK && path_within(mask->target, plan->folder)
                               ? path_below(mask->target, plan->folder)
                               : NULL;
        if (!path || !entry_status(ground->arena, layer->upper, path, &status))
            continue;
        for (size_t index = 0; index < layer->based.count; index++)
            if (path_within(layer->based.items[index], path))
                layer_set_base(layer, layer->based.items[index], NULL);
        if (ground->sandbox.name && !sandbox_save(&ground->sandbox, error))
            return false;
        SCOPED_FD parent = entry_parent(ground->arena, layer->upper, path);
        if (parent < 0 || !tree_remove(parent, path_name(path)))
            return fail_errno(error, "cannot leave %s out of the private copy", mask->target);
    }
    return true;
}

void ground_close(Ground *ground)
{
    guard_close(&ground->guard);
    fd_close(&ground->view);
    fd_close(&ground->borrowed_overlay);
    sandbox_close(&ground->sandbox);
    scratch_remove(&ground->scratch);
}
