#include "session/storage.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <unistd.h>

#define SCRATCH_IN_MEMORY_MAX (256 * MIB)

bool storage_is_cow(const Storage *storage)
{
    return storage->admission->policy.workspace_mode == WORKSPACE_COW;
}

/* Without namespaces, root's payload stays root. Only masks keep it from root's files in another user's folder. */
static void survey_shown(Storage *storage, const char *folder, bool checks_owners)
{
    const Policy *policy = &storage->admission->policy;
    const char *own[] = {storage->scratch_home, storage->admission->prepared->state};
    SurveyRules rules = {policy->secret_files,
                         policy->dependency_folders,
                         {own, own[1] ? 2 : 1},
                         policy->mask_budget,
                         .checks_owners = checks_owners};
    struct stat status;
    FOR_EACH (known, storage->surveys)
        if (equal(known->folder, folder))
            return;
    if (storage->isolation == ISOLATION_LANDLOCK && geteuid() == 0 && stat(folder, &status) == 0 &&
        status.st_uid != 0) {
        rules.reader = &status;
        rules.skipped_names = (StringList){0};
    }
    Survey survey = survey_folder(storage->arena, folder, &rules);
    LIST_ADD(storage->arena, &storage->surveys, survey);
}

Storage storage_survey(Arena *arena, const RunOptions *options, const Admission *admission, Isolation isolation)
{
    const Policy *policy = &admission->policy;
    const char *workspace = admission->prepared->workspace;
    const char *base = path_real(arena, policy->scratch_folder);
    Storage storage = {.arena = arena,
                       .options = options,
                       .admission = admission,
                       .isolation = isolation,
                       .scratch_home = scratch_home(arena, base ? base : policy->scratch_folder),
                       .sandbox = SANDBOX_CLOSED,
                       .borrowed_overlay = -1,
                       .view = -1};
    storage.sandbox.own.arena = storage.sandbox.host.arena = arena;
    if (workspace)
        survey_shown(&storage, workspace, storage_is_cow(&storage));
    FOR_EACH (path, admission->prepared->writable)
        survey_shown(&storage, path->target, false);
    FOR_EACH (path, admission->prepared->readable)
        survey_shown(&storage, path->target, false);
    storage.is_copy = storage_is_cow(&storage) && isolation != ISOLATION_NAMESPACES;
    if (storage.surveys.items && storage_is_cow(&storage) && isolation == ISOLATION_NAMESPACES &&
        policy->layer != LAYER_OVERLAY)
        storage.is_copy = policy->layer == LAYER_COPY || storage.surveys.items->has_foreign_owner ||
                          (storage.surveys.items->may_hold_mount && has_mount_below(arena, workspace));
    return storage;
}

static StringList own_folders_in_workspace(const Storage *storage)
{
    const Prepared *prepared = storage->admission->prepared;
    const char *own[] = {storage->scratch_home, prepared->state};
    StringList inside = {0};
    for (size_t index = 0; index < COUNT_OF(own); index++)
        if (own[index] && path_within(own[index], prepared->workspace))
            LIST_ADD(storage->arena, &inside, path_below(own[index], prepared->workspace));
    return inside;
}

Subtree *storage_host(Storage *storage)
{
    Subtree *host = &storage->sandbox.host;
    const char *workspace = storage->admission->prepared->workspace;
    if (host->root < 0 && workspace)
        host->root = open_resolving(AT_FDCWD, workspace, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    return host;
}

Layers storage_layers(Storage *storage)
{
    return storage->has_begun ? sandbox_layers(&storage->sandbox)
                              : (Layers){&storage->sandbox.own, SCRATCH_LAYER, NULL, storage_host(storage)};
}

static bool needs_copy(const Storage *storage)
{
    return storage->isolation != ISOLATION_NAMESPACES || storage->admission->policy.layer == LAYER_COPY ||
           (storage->admission->policy.layer == LAYER_AUTO && storage->scratch_folder &&
            !folder_can_hold_a_layer(storage->scratch_folder));
}

/* A workspace that is too large to copy still works as an overlay, but for the files of another owner. */
static bool make_copy(Storage *storage, const HostIdentity *owner, Error *error)
{
    bool may_overlay = !needs_copy(storage) && !storage->sandbox.is_copy &&
                       !has_mount_below(storage->arena, storage->admission->prepared->workspace);
    CopyRequest request = {.left_out = own_folders_in_workspace(storage),
                           .uid = owner->uid,
                           .gid = owner->gid,
                           .limit = storage->admission->policy.limits.disk / (may_overlay ? 2 : 1)};
    if (!storage->has_begun &&
        (storage->sandbox.own.root = open(storage->scratch_folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot make a private copy in %s", storage->scratch_folder);
    request.layers = storage_layers(storage);
    if (storage->has_begun ? sandbox_update_copy(&storage->sandbox, request, &storage->manifest, error)
                           : copy_update(storage->arena, &request, &storage->manifest, error))
        return true;
    storage->is_copy = !may_overlay || errno != EFBIG;
    return !storage->is_copy;
}

static bool enter_sandbox(Storage *storage, const char *name, const HostIdentity *owner, int cancellation, Error *error)
{
    const Prepared *prepared = storage->admission->prepared;
    const Policy *policy = &storage->admission->policy;
    Sandbox *sandbox = &storage->sandbox;
    SandboxRequest request = {prepared->state, name, prepared->workspace ? prepared->workspace : "",
                              .cancellation = cancellation, .patience = policy->limits.timeout};
    if (!sandbox_open(storage->arena, &request, sandbox, error)) {
        storage->has_waited_too_long = errno == ETIMEDOUT;
        return false;
    }
    /* An overlay that holds changes stays one, unless it cannot. */
    storage->is_copy = storage_is_cow(storage) && (sandbox->is_copy || (storage->is_copy && sandbox_is_fresh(sandbox)));
    storage->scratch_folder = path_resolve(storage->arena, sandbox->path, SANDBOX_SCRATCH);
    storage->has_begun = sandbox_prepare_run(sandbox, owner, policy, error);
    return storage->has_begun;
}

static bool join_sandbox(Storage *storage, const char *name, Error *error)
{
    int *loan = storage->sharing->loan;
    SCOPED_FD overlay = fd_take(&loan[LOAN_OVERLAY]);
    SCOPED_FD mounts = fd_take(&loan[LOAN_MOUNT_NAMESPACE]);
    /* The loan stays until the jail is ready, as a run that starts over in a weaker isolation needs it again. */
    int lock = fcntl(loan[LOAN_LOCK], F_DUPFD_CLOEXEC, 0);
    if (lock < 0)
        return fail_errno(error, "cannot share the sandbox with the runs that are in it");
    if (!sandbox_join(storage->arena, storage->admission->prepared->state, name, lock, &storage->sandbox, error))
        return false;
    storage->scratch_folder = path_resolve(storage->arena, storage->sandbox.path, "scratch");
    storage->has_begun = storage->has_joined = true;
    storage->is_copy = storage_is_cow(storage) && storage->sandbox.is_copy;
    if (!storage_is_cow(storage) || (storage->is_copy && find_run(&storage->sandbox)))
        return true;
    if (overlay < 0)
        return fail(error,
                    "the sandbox is in use by a run that has no copy-on-write layer; try again when that has ended");
    storage->borrowed_overlay = borrow_mount(overlay, mounts);
    return storage->borrowed_overlay >= 0 || fail_errno(error, "cannot share the sandbox with the runs that are in it");
}

bool storage_lend(Storage *storage, const Jail *jail, const JailPlan *plan, Error *error)
{
    if (!storage->has_begun)
        return true;
    storage->view = open_beneath(jail->handles[HANDLE_ROOT], plan_real_path(storage->arena, plan, plan->folder) + 1,
                                 O_PATH | O_DIRECTORY);
    if (storage->view < 0)
        return fail_errno(error, "cannot open the jail's workspace");
    if (!storage->sharing)
        return true;
    fd_close(&storage->sharing->loan[LOAN_LOCK]);
    bool has_overlay = mount_around(plan->mounts, plan->folder, true)->kind == MOUNT_OVERLAY;
    if (plan->lends_overlay)
        storage->sharing->lend(storage->sharing->context,
                               (int[]){storage->sandbox.own.root, storage->view, jail->handles[HANDLE_MOUNTS]},
                               has_overlay ? LOAN_COUNT : 1);
    return true;
}

bool is_scratch_in_memory(const RunOptions *options, const Policy *policy)
{
    return !options->sandbox && policy->limits.disk <= SCRATCH_IN_MEMORY_MAX &&
           (policy->workspace_mode != WORKSPACE_COW || (!options->applies && memory_can_hold_a_layer()));
}

bool storage_prepare(Storage *storage, const HostIdentity *owner, int cancellation, WorkspaceResult *result,
                     Error *error)
{
    result->sandbox = result->sandbox ? result->sandbox : storage->options->sandbox;
    /* An apply can be undone only through a sandbox, so a run that names none gets one. */
    if (!result->sandbox && storage->options->applies && storage_is_cow(storage))
        result->sandbox = arena_format(storage->arena, "run-%s", request_new(storage->arena).id);
    if (storage->sharing && storage->sharing->loan[LOAN_LOCK] >= 0)
        return join_sandbox(storage, result->sandbox, error);
    if (result->sandbox) {
        if (!enter_sandbox(storage, result->sandbox, owner, cancellation, error))
            return false;
    } else if (storage->is_copy || storage->isolation != ISOLATION_NAMESPACES ||
               !is_scratch_in_memory(storage->options, &storage->admission->policy)) {
        if (!scratch_create(storage->arena, storage->scratch_home, owner, &storage->scratch, error))
            return false;
        storage->scratch_folder = storage->scratch.path;
    }
    storage->is_copy = storage_is_cow(storage) && (storage->is_copy || needs_copy(storage));
    return !storage->is_copy || make_copy(storage, owner, error);
}

/* Without mounts, a mask is made by taking the file out of the private copy. */
static bool take_out_masked(Storage *storage, const JailPlan *plan, Error *error)
{
    Layers layers = storage_layers(storage);
    FOR_EACH (mask, plan->mounts)
        if (mask->kind == MOUNT_MASK && path_within(mask->target, plan->folder) &&
            !copy_take_out(&layers, path_below(mask->target, plan->folder), &storage->manifest))
            return fail_errno(error, "cannot leave %s out of the private copy", mask->target);
    return true;
}

bool storage_begin_run(Storage *storage, const JailPlan *plan, Error *error)
{
    if (!storage_is_cow(storage) || storage->has_joined)
        return true;
    return (plan->isolation != ISOLATION_LANDLOCK || take_out_masked(storage, plan, error)) &&
           (!storage->has_begun ||
            sandbox_begin_run(&storage->sandbox, &storage->manifest, storage_protected(storage, plan), error));
}

DiskBudget storage_disk_budget(const Storage *storage)
{
    const SandboxFacts *facts = &storage->sandbox.facts;
    uint64_t limit = storage->admission->policy.limits.disk;
    if (!storage->has_begun)
        return (DiskBudget){limit};
    return (DiskBudget){MAX(limit, storage->has_joined && limit < facts->disk_limit ? 0 : facts->allowance),
                        storage->sandbox.is_copy ? 0 : facts->changes_bytes,
                        facts->total_bytes < facts->allowance ? facts->total_bytes : 0};
}

void storage_close(Storage *storage)
{
    guard_close(&storage->guard);
    fd_close(&storage->view);
    fd_close(&storage->borrowed_overlay);
    sandbox_close(&storage->sandbox);
    scratch_remove(&storage->scratch);
}
