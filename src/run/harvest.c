/* After a run: which files it changed, and whether those changes are kept, applied or dropped. */
#include "run/ground.h"

#include "base/fd.h"
#include "base/path.h"
#include "run/mask_memory.h"
#include "workspace/apply.h"
#include "workspace/entry.h"

#include <fcntl.h>

static void warn(Ground *ground, Dossier *dossier, const char *warning)
{
    LIST_ADD(ground->arena, &dossier->warnings, arena_string(ground->arena, warning));
}

/* What this run changed in the sandbox, as against what earlier runs had left there. */
static FileChanges since_earlier(Ground *ground, FileChanges pending)
{
    Map now = {0};
    FileChanges changes = {0};
    FOR_EACH (change, pending) {
        map_put(ground->arena, &now, change->path, change);
        if (!map_get(&ground->earlier, change->path))
            LIST_ADD(ground->arena, &changes, *change);
    }
    FOR_EACH (earlier, ground->earlier_changes) {
        const FileChange *change = map_get(&now, earlier->path);
        FileChange step = {earlier->path, earlier->after, change ? change->after : earlier->before};
        if ((step.before || step.after) &&
            (!change || !equal(ground_stamp_of(ground, change), map_get(&ground->earlier, earlier->path))))
            LIST_ADD(ground->arena, &changes, step);
    }
    sort_changes(&changes);
    return changes;
}

/* A tracked secret that the payload has edited differs from git's, yet holds nothing that it has not seen. */
static void note_contents_seen(Ground *ground, FileChanges changes, int folder)
{
    const Prepared *prepared = ground->admission->prepared;
    for (size_t index = 0; ground->unmasked.count && index < changes.count; index++) {
        const char *path = path_resolve(ground->arena, prepared->workspace, changes.items[index].path);
        if (list_contains(ground->unmasked, path))
            remember_content(prepared->state, path, folder, changes.items[index].path);
    }
}

static void apply(Ground *ground, Dossier *dossier)
{
    Applied applied = {0};
    Error error;
    dossier->is_applied =
        sandbox_apply(&ground->sandbox, (StringList){0}, ground->options->includes_hooks, &applied, &error);
    list_extend(ground->arena, &dossier->warnings, applied.skipped);
    if (!dossier->is_applied)
        outcome_decide(&dossier->outcome, REASON_HOST,
                       "the run succeeded, but its changes stay in the sandbox '%s': %s", dossier->sandbox,
                       error.message);
}

static int host_workspace(Ground *ground)
{
    return ground_open_workspace(ground) ? ground->sandbox.layer.workspace : -1;
}

static bool has_changed_since(const Ground *ground, int workspace, const Touch *touch, mode_t *mode)
{
    struct stat now = {0};
    if (workspace < 0 || !entry_status(ground->arena, workspace, touch->path, &now))
        now.st_mode = 0;
    *mode = now.st_mode;
    return now.st_mode != touch->mode || (now.st_mode && !S_ISDIR(now.st_mode) &&
                                          (now.st_size != touch->size || now.st_mtim.tv_sec != touch->modified.tv_sec ||
                                           now.st_mtim.tv_nsec != touch->modified.tv_nsec));
}

/* Times alone do not show a file that the host deleted during the run, or swapped with its folder. */
static void note_conflicts(Ground *ground, Outcome *outcome)
{
    StringList paths = {0};
    mode_t mode = 0;
    FOR_EACH (touch, outcome->touched)
        if (touch->is_in_layer && touch->mode && (touch->was_hosts || !ground->sharing) && !outcome->renamed_folder &&
            has_changed_since(ground, host_workspace(ground), touch, &mode))
            LIST_ADD(ground->arena, &paths, touch->path);
    if (!sandbox_note_conflicts(&ground->sandbox, paths))
        outcome_decide(outcome, REASON_HOST, "cannot write to %s: %m", ground->sandbox.path);
}

static FileChanges touched_changes(const Ground *ground, const Outcome *outcome, int workspace)
{
    FileChanges changes = {0};
    FOR_EACH (touch, outcome->touched) {
        mode_t mode = 0;
        if (has_changed_since(ground, workspace, touch, &mode))
            LIST_ADD(ground->arena, &changes, (FileChange){touch->path, touch->mode, mode});
    }
    sort_changes(&changes);
    return changes;
}

/* Returns whether the run has had the sandbox to itself. If not, the layer cannot say which changes were its own. */
static bool leave_shared_sandbox(Ground *ground, Jail *jail, Dossier *dossier)
{
    Error error;
    FileChanges own = touched_changes(ground, &dossier->outcome, ground->view);
    fd_close(&ground->view);
    fd_close(&ground->borrowed_overlay);
    jail_close(jail);
    Leaving leaving = ground->sharing->leave(ground->sharing->context);
    if (leaving != LEAVES_ALONE)
        dossier->changes = own;
    if (leaving == LEAVES_LAST && !sandbox_end_run(&ground->sandbox, &error))
        outcome_decide(&dossier->outcome, REASON_HOST, "%s", error.message);
    return leaving == LEAVES_ALONE;
}

static void conclude_sandbox(Ground *ground, Jail *jail, Dossier *dossier)
{
    Error error;
    FileChanges pending = {0};
    note_conflicts(ground, &dossier->outcome);
    if (ground->sharing && !leave_shared_sandbox(ground, jail, dossier))
        return;
    jail_close(jail);
    if (!sandbox_end_run(&ground->sandbox, &error) || !layer_pending(&ground->sandbox.layer, &pending, &error)) {
        outcome_decide(&dossier->outcome, REASON_HOST, "%s", error.message);
        return;
    }
    dossier->changes = since_earlier(ground, pending);
    note_contents_seen(ground, dossier->changes, ground->sandbox.layer.upper);
    bool should_apply = ground->options->applies && ground_is_cow(ground) && dossier->outcome.status == STATUS_OK;
    if (should_apply)
        apply(ground, dossier);
    if (!ground->options->sandbox && (!should_apply || !pending.count)) {
        dossier->sandbox = NULL;
        if (!sandbox_remove(&ground->sandbox, &error))
            warn(ground, dossier, error.message);
    }
}

static void list_layer(Ground *ground, const Jail *jail, Dossier *dossier)
{
    Error error;
    Layer *layer = &ground->sandbox.layer;
    if (layer->upper < 0)
        layer->upper = open_beneath(jail->handles[HANDLE_SCRATCH], SCRATCH_LAYER, O_PATH | O_DIRECTORY);
    if (layer->upper < 0 || !ground_open_workspace(ground))
        warn(ground, dossier, arena_format(ground->arena, "cannot list the changes to the workspace: %m"));
    else if (!layer_pending(layer, &dossier->changes, &error))
        warn(ground, dossier, error.message);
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
    if (ground->has_begun)
        conclude_sandbox(ground, jail, dossier);
    else if (ground_is_cow(ground) && dossier->has_jail)
        list_layer(ground, jail, dossier);
    dossier->has_dropped = ground_is_cow(ground) && !dossier->sandbox && dossier->changes.count;
    if (!ground_is_cow(ground) && outcome->touched.count) {
        dossier->changes = touched_changes(ground, outcome, host_workspace(ground));
        note_contents_seen(ground, dossier->changes, host_workspace(ground));
    }
    if (outcome->renamed_old_folder)
        warn(ground, dossier,
             "renaming a folder that was there before the run fails with EXDEV in a copy-on-write layer; mv and "
             "shutil.move cope, "
             "and a policy with 'layer = copy' in [workspace] allows it");
    if (outcome->met_foreign_owner && outcome->status != STATUS_OK)
        warn(ground, dossier,
             "a file of another owner or group cannot be changed in a copy-on-write layer; a policy with 'layer = "
             "copy' in [workspace] allows it");
}
