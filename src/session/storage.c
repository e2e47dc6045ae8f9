#include "session/storage.h"

#include "base/fd.h"
#include "base/path.h"
#include "jail/borrow.h"
#include "plan/examples.h"
#include "store/run.h"
#include "store/system_layer.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#define SCRATCH_IN_MEMORY_MAX (256 * MIB)

bool storage_is_cow(const Storage *storage)
{
    return storage->admission->policy.workspace_mode == WORKSPACE_COW;
}

/* Without namespaces, root's payload stays root. Only masks keep it from root's files in another user's folder. */
static void order_search(const Storage *storage, const char *folder, bool checks_owners, SearchOrders *orders)
{
    const Policy *policy = &storage->admission->policy;
    const char *state = storage->admission->prepared->state;
    SearchRules rules = {policy->secret_files, policy->dependency_folders, .budget = policy->mask_budget,
                         .checks_owners = checks_owners};
    struct stat status;
    FOR_EACH (known, *orders)
        if (equal(known->folder, folder))
            return;
    LIST_ADD(storage->arena, &rules.skipped_paths, storage->scratch_home);
    if (state)
        LIST_ADD(storage->arena, &rules.skipped_paths, state);
    if (storage->isolation == ISOLATION_LANDLOCK && geteuid() == 0 && stat(folder, &status) == 0 &&
        status.st_uid != 0) {
        rules.reader = status.st_uid;
        rules.readers_group = status.st_gid;
        rules.skipped_names = (StringList){0};
    }
    LIST_ADD(storage->arena, orders, (SearchOrder){folder, rules});
}

bool storage_open(Arena *arena, const RunOptions *options, const Admission *admission, Isolation isolation,
                  Storage *storage, Error *error)
{
    const Policy *policy = &admission->policy;
    const char *workspace = admission->prepared->workspace;
    const char *base = path_real(arena, policy->scratch_folder);
    SearchOrders orders = {0};
    *storage = STORAGE_CLOSED;
    storage->arena = arena;
    storage->options = options;
    storage->admission = admission;
    storage->isolation = isolation;
    storage->has_mounts = isolation == ISOLATION_NAMESPACES;
    storage->scratch_home = scratch_home(arena, base ? base : policy->scratch_folder);
    if (workspace)
        order_search(storage, workspace, storage_is_cow(storage), &orders);
    FOR_EACH (path, admission->prepared->writable)
        order_search(storage, path->target, false, &orders);
    FOR_EACH (path, admission->prepared->readable)
        order_search(storage, path->target, false, &orders);
    storage->orders = orders;
    if (!search_confined(arena, &storage->searcher, orders, &storage->searches, error))
        return false;
    FOR_EACH (each, storage->searches)
        drop_copied_examples(each);
    const SearchResult *search = storage->searches.items;
    storage->is_copy = storage_is_cow(storage) &&
                       (!storage->has_mounts || (search && policy->layer != LAYER_OVERLAY &&
                                                 (policy->layer == LAYER_COPY || search->has_foreign_owner ||
                                                  (search->may_hold_mount && has_mount_below(arena, workspace)))));
    return true;
}

const PlanRequest *storage_plan_request(Storage *storage)
{
    PlanRequest *request = NEW(storage->arena, PlanRequest);
    *request =
        (PlanRequest){.prepared = storage->admission->prepared,
                      .policy = &storage->admission->policy,
                      .folder = storage->admission->context.workspace,
                      .start = storage->admission->start,
                      .isolation = storage->isolation,
                      .has_mounts = storage->has_mounts,
                      .is_audit_only = storage->options->is_audit_only,
                      .has_terminal = storage->admission->has_terminal,
                      .is_session = storage->options->session.name,
                      .will_run = storage->options->mode == MODE_RUN,
                      .searches = storage->searches,
                      .pins = storage->guard.pins,
                      .scratch_home = storage->scratch_home,
                      .scratch_folder = storage->scratch_folder,
                      .is_copy = storage->is_copy,
                      .is_in_sandbox = storage->has_begun,
                      .has_system_layer = storage->has_system_layer,
                      /* Root's layer is not lent, so other runs wait for their turn. */
                      .lends_overlay = storage->sharing && !storage->has_joined && !storage->admission->policy.is_root,
                      .borrows_overlay = storage->borrowed_overlay >= 0,
                      .unmasked = &storage->unmasked};
    return request;
}

StringList storage_own_folders(const Storage *storage)
{
    const Prepared *prepared = storage->admission->prepared;
    const char *own[] = {storage->scratch_home, prepared->state};
    StringList inside = {0};
    for (size_t index = 0; index < COUNT_OF(own); index++)
        if (own[index] && path_within(own[index], prepared->workspace))
            LIST_ADD(storage->arena, &inside, path_below(own[index], prepared->workspace));
    return inside;
}

bool storage_attach(Storage *storage, int in_memory, Error *error)
{
    const char *workspace = storage->admission->prepared->workspace;
    const char *scratch = storage->scratch_folder;
    Reach reach = {{&workspace, 1}, {&scratch, scratch ? 1 : 0}, !scratch, in_memory, .ignores_modes = true};
    return files_start(&storage->files, (FilesStart){reach, workspace}, error) &&
           storage_step(storage, &(LayerCall){LAYER_ATTACH, workspace, scratch, in_memory}, error);
}

bool storage_step(Storage *storage, LayerCall *call, Error *error)
{
    bool is_in_sandbox = storage->client.state;
    bool succeeded = layer_call(is_in_sandbox ? &storage->client.files : &storage->files, storage->arena, call, error);
    if (is_in_sandbox && call->step != LAYER_MERGE)
        client_refresh(&storage->client);
    return succeeded;
}

static bool needs_copy(const Storage *storage)
{
    return !storage->has_mounts || storage->admission->policy.layer == LAYER_COPY ||
           (storage->admission->policy.layer == LAYER_AUTO && storage->scratch_folder &&
            !folder_can_hold_a_layer(storage->scratch_folder));
}

/* A workspace that is too large to copy still works as an overlay, but for the files of another owner. */
static bool make_copy(Storage *storage, const HostIdentity *owner, Error *error)
{
    bool may_overlay = !needs_copy(storage) && !storage->client.sandbox.is_copy &&
                       !has_mount_below(storage->arena, storage->admission->prepared->workspace);
    LayerCall copy = {LAYER_UPDATE_COPY, .owner = *owner,
                      .bytes = storage->admission->policy.limits.disk / (may_overlay ? 2 : 1),
                      .left_out = storage_own_folders(storage)};
    if ((storage->has_begun || storage_attach(storage, -1, error)) && storage_step(storage, &copy, error))
        return true;
    storage->is_copy = !may_overlay || error->code != ERROR_TOO_LARGE;
    return !storage->is_copy;
}

static bool use_system_layer(Storage *storage, Error *error)
{
    const Admission *admission = storage->admission;
    return !admission->policy.image || system_layer_use(&storage->client.sandbox, &admission->prepared->image,
                                                        admission->policy.is_root, &storage->has_system_layer, error);
}

static bool enter_sandbox(Storage *storage, const char *name, const HostIdentity *owner, int cancellation, Error *error)
{
    const Prepared *prepared = storage->admission->prepared;
    const Policy *policy = &storage->admission->policy;
    Sandbox *sandbox = &storage->client.sandbox;
    SandboxRequest request = {prepared->state, name, prepared->workspace ? prepared->workspace : "",
                              .cancellation = cancellation, .patience = policy->limits.timeout};
    LayerCall prepare = {LAYER_PREPARE, .owner = *owner, .bytes = policy->limits.disk, .secrets = policy->secrets};
    if (!client_open(storage->arena, &request, (SandboxNeeds){.follows_guards = prepared->guarded.count},
                     &storage->client, error) ||
        !use_system_layer(storage, error) || !storage_step(storage, &prepare, error))
        return false;
    /* An overlay that holds changes stays one, unless it cannot. */
    storage->is_copy = storage_is_cow(storage) && (sandbox->is_copy || (storage->is_copy && prepare.was_fresh));
    storage->scratch_folder = path_resolve(storage->arena, sandbox->path, SANDBOX_SCRATCH);
    storage->has_begun = true;
    return true;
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
    if (!client_join(storage->arena, storage->admission->prepared->state, name, lock, &storage->client, error) ||
        !use_system_layer(storage, error))
        return false;
    storage->scratch_folder = path_resolve(storage->arena, storage->client.sandbox.path, "scratch");
    storage->has_begun = storage->has_joined = true;
    storage->is_copy = storage_is_cow(storage) && storage->client.sandbox.is_copy;
    if (!storage_is_cow(storage) || (storage->is_copy && find_run(&storage->client.sandbox)))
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
                               (int[]){storage->client.sandbox.own.root, storage->view, jail->handles[HANDLE_MOUNTS]},
                               has_overlay ? LOAN_COUNT : 1);
    return true;
}

bool is_scratch_in_memory(const RunOptions *options, const Policy *policy)
{
    return !options->sandbox && policy->limits.disk <= SCRATCH_IN_MEMORY_MAX &&
           (!policy->is_root || memory_can_hold_a_layer()) &&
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
    } else if (storage->is_copy || !storage->has_mounts ||
               !is_scratch_in_memory(storage->options, &storage->admission->policy)) {
        if (!scratch_create(storage->arena, storage->scratch_home, owner, &storage->scratch, error))
            return false;
        storage->scratch_folder = storage->scratch.path;
    }
    storage->is_copy = storage_is_cow(storage) && (storage->is_copy || needs_copy(storage));
    return !storage->is_copy || make_copy(storage, owner, error);
}

/* Without mounts, a mask is made by taking the file out of the private copy, and no mount keeps a path unchanged. */
bool storage_begin_run(Storage *storage, const JailPlan *plan, Error *error)
{
    LayerCall begin = {LAYER_BEGIN, plan->folder, .guarded = storage->admission->prepared->guarded};
    if (!storage_is_cow(storage) || storage->has_joined || (!storage->has_begun && !storage->is_copy))
        return true;
    FOR_EACH (mount, plan->mounts) {
        if (plan->isolation == ISOLATION_LANDLOCK && mount->kind == MOUNT_MASK &&
            path_within(mount->target, plan->folder))
            LIST_ADD(storage->arena, &begin.left_out, path_below(mount->target, plan->folder));
        if (!storage->has_mounts && !mount->writable &&
            (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN || mount->kind == MOUNT_HOST))
            LIST_ADD(storage->arena, &begin.protected, mount->target);
    }
    return storage_step(storage, &begin, error);
}

DiskBudget storage_disk_budget(const Storage *storage)
{
    const SandboxFacts *facts = &storage->client.sandbox.facts;
    uint64_t limit = storage->admission->policy.limits.disk;
    if (!storage->has_begun)
        return (DiskBudget){limit};
    return (DiskBudget){MAX(limit, storage->has_joined && limit < facts->disk_limit ? 0 : facts->allowance),
                        storage->client.sandbox.is_copy ? 0 : facts->changes_bytes,
                        facts->total_bytes < facts->allowance ? facts->total_bytes : 0};
}

void storage_close(Storage *storage)
{
    cleaner_close(&storage->guard);
    fd_close(&storage->view);
    fd_close(&storage->borrowed_overlay);
    files_stop(&storage->searcher);
    files_stop(&storage->files);
    client_close(&storage->client);
    scratch_remove(&storage->scratch);
}
