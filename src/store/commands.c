#include "store/commands.h"

#include "store/diff/patch.h"
#include "store/git/paths.h"
#include "store/store.h"

static bool select_changes(Sandbox *sandbox, const Selection *selection, Applied *done, Error *error)
{
    Arena *arena = sandbox->arena;
    Changes selected = {0};
    Map held = {0};
    if (!sandbox_select(sandbox, selection, &selected, error))
        return false;
    if (sandbox->trouble)
        LIST_ADD(arena, &done->warnings, sandbox->trouble);
    FileChanges effects = changes_to_workspace(sandbox, selection, selected);
    if (!sandbox_hold(sandbox, selection, selected, effects, &held, error))
        LIST_ADD(arena, &done->warnings, arena_string(arena, error->message));
    FOR_EACH (effect, effects) {
        const char *reason = map_get(&held, effect->path);
        if (reason && *reason)
            LIST_ADD(arena, &done->warnings, arena_format(arena, "apply will skip %s: %s", effect->path, reason));
    }
    done->changes = as_file_changes(arena, selected);
    return true;
}

static bool print_patch(Sandbox *sandbox, SandboxCommand *command, Error *error)
{
    Changes selected = {0};
    if (!sandbox_select(sandbox, &command->selection, &selected, error))
        return false;
    PatchOutput output = {-1};
    Patch patch = patch_begin(sandbox, &output, command->only_counts);
    size_t in_git = 0;
    bool is_whole = true;
    FOR_EACH (change, selected) {
        in_git += git_path_is_internal(change->path);
        /* One file that cannot be read must not keep the others in. */
        if (!git_path_is_internal(change->path) && !patch_add(&patch, change, error)) {
            warn_user("%s", error->message);
            is_whole = false;
        }
    }
    patch_end(&patch);
    if (in_git)
        LIST_ADD(sandbox->arena, &command->done.warnings,
                 arena_format(sandbox->arena,
                              "%zu changes in .git are left out, as git applies none there; --json lists them",
                              in_git));
    return (output_finish(&output) && is_whole) || fail(error, "the patch is not whole");
}

bool carry_out_command(Sandbox *sandbox, const char *state, SandboxCommand *command, Error *error)
{
    const Selection *selection = &command->selection;
    switch (command->action) {
    case SANDBOX_MEASURE:
        command->bytes = sandbox_bytes(sandbox);
        return sandbox_contents(sandbox, &command->contents, error);
    case SANDBOX_DESCRIBE:
        return sandbox_contents(sandbox, &command->contents, error);
    case SANDBOX_SELECT:
        return select_changes(sandbox, selection, &command->done, error);
    case SANDBOX_PATCH:
        return print_patch(sandbox, command, error);
    case SANDBOX_APPLY:
        return sandbox_apply(sandbox, selection, &command->done, error);
    case SANDBOX_UNDO:
        return sandbox_undo(sandbox, selection, &command->done, error);
    case SANDBOX_DROP_CHANGES:
        return sandbox_drop_changes(sandbox, selection, &command->contents.pending, error);
    case SANDBOX_DROP_WORK:
        return sandbox_drop_work(sandbox, &command->is_emptied, error);
    case SANDBOX_DROP:
        return command->is_emptied = sandbox_drop(sandbox, selection->is_forced, &command->contents, error);
    case SANDBOX_REMOVE:
        return command->is_emptied = sandbox_empty(sandbox, error);
    case SANDBOX_FORK:
        return sandbox_fork(sandbox, state, command->fork, error);
    }
    return fail(error, "there is no such command");
}
