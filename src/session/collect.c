#include "session/collect.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "plan/mask_memory.h"
#include "session/guarding.h"
#include "store/conflict.h"
#include "store/run.h"

#include <fcntl.h>

static void warn(Storage *storage, const Collection *into, const char *warning)
{
    LIST_ADD(storage->arena, into->warnings, arena_string(storage->arena, warning));
}

/* A tracked secret that the payload has edited differs from git's, yet holds nothing that it has not seen. */
static void note_contents_seen(Storage *storage, FileChanges changes, int folder, const char *layer)
{
    const Prepared *prepared = storage->admission->prepared;
    for (size_t index = 0; storage->unmasked.count && index < changes.count; index++) {
        const char *path = path_resolve(storage->arena, prepared->workspace, changes.items[index].path);
        if (list_contains(storage->unmasked, path))
            remember_content(prepared->state, path, folder, subpath(storage->arena, layer, changes.items[index].path));
    }
}

/* An apply takes along what earlier runs left in the sandbox, so the result must list that too. */
static void add_earlier_changes(Storage *storage, const Collection *into, FileChanges applied)
{
    Map own = {0};
    FileChanges earlier = {0};
    FOR_EACH (change, into->result->changes)
        map_put(storage->arena, &own, change->path, &own);
    FOR_EACH (change, applied)
        if (!map_get(&own, change->path))
            LIST_ADD(storage->arena, &earlier, *change);
    FOR_EACH (change, earlier)
        LIST_ADD(storage->arena, &into->result->changes, *change);
    sort_changes(&into->result->changes);
    if (earlier.count)
        warn(storage, into,
             arena_format(storage->arena, "also applied %zu of the changes that earlier runs had left in the sandbox",
                          count_changes(earlier)));
}

/* Only now does the role get the right to change the workspace. */
static void apply(Storage *storage, const Collection *into)
{
    SandboxCommand command = {SANDBOX_APPLY, {.includes_hooks = storage->options->includes_hooks}};
    Error error;
    into->result->is_applied =
        client_restart(&storage->client, (SandboxNeeds){.changes_workspace = true, .follows_guards = true}, &error) &&
        client_command(&storage->client, &command, &error);
    list_extend(storage->arena, into->warnings, command.done.warnings);
    add_earlier_changes(storage, into, command.done.changes);
    if (!into->result->is_applied)
        outcome_decide(into->outcome, REASON_HOST, "the run succeeded, but its changes stay in the sandbox '%s': %s",
                       into->result->sandbox, error.message);
}

static FileChanges touched_changes(const Storage *storage, const Outcome *outcome, int workspace)
{
    FileChanges changes = {0};
    FOR_EACH (touch, outcome->touched) {
        struct stat now;
        SCOPED_FD entry = open_deep(workspace, touch->path, O_PATH | O_NOFOLLOW);
        if (entry < 0 || fstat(entry, &now) != 0)
            now.st_mode = 0;
        if (now.st_mode != touch->mode ||
            (now.st_mode && !S_ISDIR(now.st_mode) &&
             (now.st_size != touch->size || now.st_mtim.tv_sec != touch->modified.tv_sec ||
              now.st_mtim.tv_nsec != touch->modified.tv_nsec)))
            LIST_ADD(storage->arena, &changes, (FileChange){touch->path, touch->mode, now.st_mode});
    }
    sort_changes(&changes);
    return changes;
}

/* Where runs have overlapped, the layer cannot say which changes were this one's, and the gate's list must do. */
static void conclude_sandbox(Storage *storage, Jail *jail, const Collection *into)
{
    Error error;
    Outcome *outcome = into->outcome;
    Sandbox *sandbox = &storage->client.sandbox;
    FileChanges touched = storage->sharing ? touched_changes(storage, outcome, storage->view) : (FileChanges){0};
    LayerCall merge = {LAYER_MERGE, .bytes = outcome->disk_at_end ? outcome->disk_at_end : BYTES_UNKNOWN};
    if (storage_is_cow(storage) && !sandbox_note_unfinished(sandbox, outcome->unfinished))
        outcome_decide(outcome, REASON_HOST, "cannot write to %s: %m", sandbox->path);
    fd_close(&storage->view);
    fd_close(&storage->borrowed_overlay);
    jail_close(jail);
    Leaving leaving = storage->sharing ? storage->sharing->leave(storage->sharing->context) : LEAVES_ALONE;
    bool is_merged = leaving == LEAVES_OTHERS ||
                     ((!storage->has_joined || client_restart(&storage->client, (SandboxNeeds){0}, &error)) &&
                      storage_step(storage, &merge, &error));
    FileChanges merged = merge.changes;
    list_extend(storage->arena, into->warnings, merge.warnings);
    into->result->changes = leaving == LEAVES_ALONE ? merged : touched;
    if (!is_merged) {
        warn(storage, into, error.message);
        outcome_decide(outcome, REASON_HOST, "%s; 'jailexec sandbox diff %s' still gives the changes", error.message,
                       sandbox->name);
        return;
    }
    note_contents_seen(storage, merged, sandbox->own.root, SANDBOX_CHANGES);
    bool should_apply = storage->options->applies && storage_is_cow(storage) && outcome->status == STATUS_OK;
    if (should_apply)
        apply(storage, into);
    if (!storage->options->sandbox && (!should_apply || !merged.count)) {
        into->result->sandbox = NULL;
        if (!client_do(&storage->client, SANDBOX_REMOVE, &error))
            warn(storage, into, error.message);
    }
}

static void list_layer(Storage *storage, const Jail *jail, const Collection *into)
{
    Error error;
    LayerCall list = {LAYER_LIST};
    int scratch = jail->handles[HANDLE_SCRATCH];
    if (!storage->is_copy && folder_is_empty(scratch, SCRATCH_LAYER))
        return;
    /* A copy that proved too large has left its role running. */
    if ((!storage->is_copy && !storage->files.is_running && !storage_attach(storage, scratch, &error)) ||
        !storage_step(storage, &list, &error))
        outcome_decide(into->outcome, REASON_HOST, "cannot list the changes to the workspace: %s", error.message);
    list_extend(storage->arena, into->warnings, list.warnings);
    into->result->changes = list.changes;
}

static void explain_layer(Storage *storage, const Collection *into)
{
    Arena *arena = storage->arena;
    Outcome *outcome = into->outcome;
    if (outcome->reason == REASON_DISK && outcome->copied_path)
        outcome->message = arena_format(
            arena,
            "%s. A copy-on-write layer copies a whole file up when it is opened for writing, and %s has %s; "
            "open it read-only, raise --disk, or use --workspace-mode ro or rw",
            outcome->message, outcome->copied_path, describe_size(arena, outcome->copied_bytes));
    if (outcome->unrenamed_folder)
        warn(storage, into,
             arena_format(arena,
                          "to rename the folder %s, a copy-on-write layer must copy all of it, and could not; it may "
                          "be too large "
                          "for --disk, hold a masked path, or hold files of another owner, which --layer copy allows",
                          outcome->unrenamed_folder));
    if (outcome->met_foreign_owner && outcome->status != STATUS_OK)
        warn(storage, into,
             "a file of another owner or group cannot be changed in a copy-on-write layer; --layer copy, or a policy "
             "with 'layer = copy' in [workspace], allows it");
    if (outcome->unfinished.count)
        warn(storage, into,
             arena_format(
                 arena,
                 "killed what the command left running (%s), while it was still writing %s; 'wait' lets it finish",
                 name_some(arena, outcome->killed), name_some(arena, outcome->unfinished)));
}

static void sweep(Storage *storage, const Collection *into)
{
    Sweep done = cleaner_sweep(storage->arena, &storage->guard);
    cleaner_close(&storage->guard);
    FOR_EACH (file, done.set_aside)
        outcome_add_violation(into->outcome, violation_of(file));
    list_extend(storage->arena, into->warnings, done.warnings);
    /* The list of violations may be full, and the run may have its reason already. */
    for (size_t index = 0; into->outcome->violations_omitted && index < done.set_aside.count && index < VIOLATIONS_MAX;
         index++)
        warn(storage, into,
             arena_format(storage->arena, "%s: %s", done.set_aside.items[index].path,
                          done.set_aside.items[index].message));
    list_extend(storage->arena, into->warnings, done.failures);
    if (done.failures.count)
        outcome_decide(into->outcome, REASON_HOST, "%s" AFTER_FAILED_SWEEP, done.failures.items[0]);
}

/* Nobody has noted who changed them. But the payload could read each of them all along. */
static FileChanges unmasked_changes(const Storage *storage, double began)
{
    FileChanges changes = {0};
    struct stat status;
    FOR_EACH (path, storage->unmasked)
        if (path_within(*path, storage->admission->prepared->workspace) && lstat(*path, &status) == 0 &&
            seconds_of(status.st_ctim) >= began)
            LIST_ADD(storage->arena, &changes,
                     (FileChange){path_below(*path, storage->admission->prepared->workspace)});
    return changes;
}

static void collect_direct_changes(Storage *storage, const Collection *into)
{
    const char *path = storage->admission->prepared->workspace;
    bool was_watched = into->plan->watching == WATCH_ALL_FILES;
    if (!path || !(was_watched ? into->outcome->touched.count : storage->unmasked.count))
        return;
    SCOPED_FD workspace = open_deep(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (was_watched)
        into->result->changes = touched_changes(storage, into->outcome, workspace);
    note_contents_seen(storage, was_watched ? into->result->changes : unmasked_changes(storage, into->began), workspace,
                       "");
}

void storage_conclude(Storage *storage, Jail *jail, const Collection *into)
{
    sweep(storage, into);
    explain_layer(storage, into);
    if (storage->has_begun)
        conclude_sandbox(storage, jail, into);
    else if (storage_is_cow(storage) && into->has_jail)
        list_layer(storage, jail, into);
    into->result->has_dropped = storage_is_cow(storage) && !into->result->sandbox && into->result->changes.count;
    if (!storage_is_cow(storage) && into->has_jail)
        collect_direct_changes(storage, into);
}

/* Commands overlap, so the layer cannot say which changes are this one's, and the gate's list must do. */
void storage_conclude_command(Storage *storage, const Collection *into)
{
    explain_layer(storage, into);
    if (storage_is_cow(storage))
        into->result->changes = touched_changes(storage, into->outcome, storage->view);
    else
        collect_direct_changes(storage, into);
}
