/* After a run: which files it changed, and whether those changes are kept, applied or dropped. */
#include "run/ground.h"

#include "base/fd.h"
#include "base/path.h"
#include "run/mask_memory.h"
#include "workspace/apply.h"
#include "workspace/conflict.h"
#include "workspace/lifecycle.h"

#include <fcntl.h>

static void warn(Ground *ground, Dossier *dossier, const char *warning)
{
    LIST_ADD(ground->arena, &dossier->warnings, arena_string(ground->arena, warning));
}

/* A tracked secret that the payload has edited differs from git's, yet holds nothing that it has not seen. */
static void note_contents_seen(Ground *ground, FileChanges changes, int folder, const char *layer)
{
    const Prepared *prepared = ground->admission->prepared;
    for (size_t index = 0; ground->unmasked.count && index < changes.count; index++) {
        const char *path = path_resolve(ground->arena, prepared->workspace, changes.items[index].path);
        if (list_contains(ground->unmasked, path))
            remember_content(prepared->state, path, folder, subpath(ground->arena, layer, changes.items[index].path));
    }
}

/* An apply takes along what earlier runs left in the sandbox, so the result must list that too. */
static void add_earlier_changes(Ground *ground, Dossier *dossier, FileChanges applied)
{
    Map own = {0};
    FileChanges earlier = {0};
    FOR_EACH (change, dossier->changes)
        map_put(ground->arena, &own, change->path, &own);
    FOR_EACH (change, applied)
        if (!map_get(&own, change->path))
            LIST_ADD(ground->arena, &earlier, *change);
    FOR_EACH (change, earlier)
        LIST_ADD(ground->arena, &dossier->changes, *change);
    sort_changes(&dossier->changes);
    if (earlier.count)
        warn(ground, dossier,
             arena_format(ground->arena, "also applied %zu of the changes that earlier runs had left in the sandbox",
                          count_changes(earlier)));
}

static void apply(Ground *ground, Dossier *dossier)
{
    Applied applied = {0};
    Error error;
    dossier->is_applied = sandbox_apply(
        &ground->sandbox, &(Selection){.includes_hooks = ground->options->includes_hooks}, &applied, &error);
    list_extend(ground->arena, &dossier->warnings, applied.warnings);
    add_earlier_changes(ground, dossier, applied.changes);
    if (!dossier->is_applied)
        outcome_decide(&dossier->outcome, REASON_HOST,
                       "the run succeeded, but its changes stay in the sandbox '%s': %s", dossier->sandbox,
                       error.message);
}

static FileChanges touched_changes(const Ground *ground, const Outcome *outcome, int workspace)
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
            LIST_ADD(ground->arena, &changes, (FileChange){touch->path, touch->mode, now.st_mode});
    }
    sort_changes(&changes);
    return changes;
}

/* Where runs have overlapped, the layer cannot say which changes were this one's, and the gate's list must do. */
static void conclude_sandbox(Ground *ground, Jail *jail, Dossier *dossier)
{
    Error error;
    Outcome *outcome = &dossier->outcome;
    Sandbox *sandbox = &ground->sandbox;
    FileChanges touched = ground->sharing ? touched_changes(ground, outcome, ground->view) : (FileChanges){0};
    FileChanges merged = {0};
    if (ground_is_cow(ground) && !sandbox_note_unfinished(sandbox, outcome->unfinished))
        outcome_decide(outcome, REASON_HOST, "cannot write to %s: %m", sandbox->path);
    fd_close(&ground->view);
    fd_close(&ground->borrowed_overlay);
    jail_close(jail);
    Leaving leaving = ground->sharing ? ground->sharing->leave(ground->sharing->context) : LEAVES_ALONE;
    bool is_merged = leaving == LEAVES_OTHERS ||
                     sandbox_end_run(sandbox, outcome->disk_at_end ? outcome->disk_at_end : BYTES_UNKNOWN, &merged,
                                     &dossier->warnings, &error);
    dossier->changes = leaving == LEAVES_ALONE ? merged : touched;
    if (!is_merged) {
        warn(ground, dossier, error.message);
        outcome_decide(outcome, REASON_HOST, "%s; 'jailexec sandbox diff %s' still gives the changes", error.message,
                       sandbox->name);
        return;
    }
    note_contents_seen(ground, merged, sandbox->own.root, SANDBOX_CHANGES);
    bool should_apply = ground->options->applies && ground_is_cow(ground) && outcome->status == STATUS_OK;
    if (should_apply)
        apply(ground, dossier);
    if (!ground->options->sandbox && (!should_apply || !merged.count)) {
        dossier->sandbox = NULL;
        if (!sandbox_remove(sandbox, &error))
            warn(ground, dossier, error.message);
    }
}

static void list_layer(Ground *ground, const Jail *jail, Dossier *dossier)
{
    RunChanges found = {0};
    Subtree *scratch = &ground->sandbox.own;
    if (scratch->root < 0)
        scratch->root = fcntl(jail->handles[HANDLE_SCRATCH], F_DUPFD_CLOEXEC, 0);
    Layers layers = ground_layers(ground);
    if (scratch->root < 0 || layers.host->root < 0 ||
        !(ground->is_copy ? copy_changes(ground->arena, &layers, &ground->manifest, &found)
                          : overlay_changes(ground->arena, &layers, &found)))
        warn(ground, dossier, arena_format(ground->arena, "cannot list all changes to the workspace: %m"));
    dossier->changes = found.changed;
}

static void explain_layer(Ground *ground, Dossier *dossier)
{
    Arena *arena = ground->arena;
    Outcome *outcome = &dossier->outcome;
    if (outcome->reason == REASON_DISK && outcome->copied_path)
        outcome->message = arena_format(
            arena,
            "%s. A copy-on-write layer copies a whole file up when it is opened for writing, and %s has %s; "
            "open it read-only, raise --disk, or use --workspace-mode ro or rw",
            outcome->message, outcome->copied_path, describe_size(arena, outcome->copied_bytes));
    if (outcome->unrenamed_folder)
        warn(ground, dossier,
             arena_format(arena,
                          "to rename the folder %s, a copy-on-write layer must copy all of it, and could not; it may "
                          "be too large "
                          "for --disk, hold a masked path, or hold files of another owner, which --layer copy allows",
                          outcome->unrenamed_folder));
    if (outcome->met_foreign_owner && outcome->status != STATUS_OK)
        warn(ground, dossier,
             "a file of another owner or group cannot be changed in a copy-on-write layer; --layer copy, or a policy "
             "with 'layer = copy' in [workspace], allows it");
    if (outcome->unfinished.count)
        warn(ground, dossier,
             arena_format(
                 arena,
                 "killed what the command left running (%s), while it was still writing %s; 'wait' lets it finish",
                 name_some(arena, outcome->killed), name_some(arena, outcome->unfinished)));
}

static void sweep(Ground *ground, Dossier *dossier)
{
    Sweep done = guard_sweep(ground->arena, &ground->guard);
    guard_close(&ground->guard);
    FOR_EACH (file, done.set_aside)
        outcome_add_violation(&dossier->outcome, (Violation){VIOLATION_FILE, file->path, file->message,
                                                             .hint = "leave it to the operator"});
    list_extend(ground->arena, &dossier->warnings, done.warnings);
    /* The list of violations may be full, and the run may have its reason already. */
    for (size_t index = 0;
         dossier->outcome.violations_omitted && index < done.set_aside.count && index < VIOLATIONS_MAX; index++)
        warn(ground, dossier,
             arena_format(ground->arena, "%s: %s", done.set_aside.items[index].path,
                          done.set_aside.items[index].message));
    list_extend(ground->arena, &dossier->warnings, done.failures);
    if (done.failures.count)
        outcome_decide(&dossier->outcome, REASON_HOST, "%s; look there before you run git or a shell in it",
                       done.failures.items[0]);
}

void ground_conclude(Ground *ground, Jail *jail, Dossier *dossier)
{
    const Outcome *outcome = &dossier->outcome;
    sweep(ground, dossier);
    explain_layer(ground, dossier);
    if (ground->has_begun)
        conclude_sandbox(ground, jail, dossier);
    else if (ground_is_cow(ground) && dossier->has_jail)
        list_layer(ground, jail, dossier);
    dossier->has_dropped = ground_is_cow(ground) && !dossier->sandbox && dossier->changes.count;
    if (!ground_is_cow(ground) && outcome->touched.count) {
        dossier->changes = touched_changes(ground, outcome, ground_host(ground)->root);
        note_contents_seen(ground, dossier->changes, ground_host(ground)->root, "");
    }
}
