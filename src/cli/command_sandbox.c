#include "base/path.h"
#include "cli/commands.h"
#include "record/record.h"
#include "workspace/apply.h"
#include "workspace/patch.h"

#include <unistd.h>

typedef struct {
    Arena *arena;
    const Options *options;
    const char *state;
    Sink out;
    Error error;
} Invocation;

static bool list(Invocation *call)
{
    StringList names = sandbox_names(call->arena, call->state);
    FOR_EACH (name, names) {
        Sandbox sandbox;
        Error problem;
        bool is_readable = sandbox_peek(call->arena, call->state, *name, &sandbox, &problem);
        sink_add(&call->out,
                 sandbox_record(call->arena, *name, "list", is_readable ? sandbox.workspace : NULL, NULL,
                                is_readable ? (StringList){0} : (StringList){(const char *[]){problem.message}, 1, 0}));
    }
    return true;
}

/* A terminal would obey what a payload wrote into a file. */
static void print_patch(Invocation *call, Arena *arena, Text patch)
{
    bool is_terminal = isatty(call->out.fd);
    while (is_terminal && patch.length) {
        Text line = text_take_line(&patch);
        char *shown = text_copy(arena, line);
        for (char *nul = shown; (nul = memchr(nul, '\0', (size_t)(shown + line.length - nul)));)
            *nul = '?';
        disarm_controls(shown);
        sink_add(&call->out, text_of(arena_format(arena, "%s\n", shown)));
    }
    sink_add(&call->out, patch);
    sink_flush(&call->out, -1);
}

static StringList describe_held(Arena *arena, Sandbox *sandbox, FileChanges changes)
{
    StringList lines = {0};
    Map held = {0};
    Error error;
    if (!sandbox_hold(sandbox, changes, false, &held, &error))
        LIST_ADD(arena, &lines, arena_string(arena, error.message));
    FOR_EACH (change, changes) {
        const char *reason = map_get(&held, change->path);
        if (reason && *reason)
            LIST_ADD(arena, &lines, arena_format(arena, "apply will skip %s: %s", change->path, reason));
    }
    return lines;
}

static bool diff(Invocation *call, Sandbox *sandbox, StringList paths)
{
    FileChanges changes = {0};
    if (!sandbox_select(sandbox, paths, &changes, &call->error))
        return false;
    StringList guarded = describe_held(call->arena, sandbox, changes);
    FOR_EACH (line, guarded)
        warn_user("%s", *line);
    if (call->options->wants_json) {
        sink_add(&call->out, sandbox_record(call->arena, sandbox->name, "diff", sandbox->workspace, &changes, guarded));
        return true;
    }
    size_t in_git = 0;
    FOR_EACH (change, changes) {
        SCOPED_ARENA arena = {0};
        Builder patch = {.arena = &arena};
        if (strstr(arena_format(&arena, "/%s/", change->path), "/.git/"))
            in_git++;
        else if (!patch_add(&patch, &sandbox->layer, change, &call->error))
            return false;
        print_patch(call, &arena, builder_text(&patch));
    }
    if (in_git)
        warn_user("%zu changes in .git are left out, as git applies none there; --json lists them", in_git);
    return true;
}

static bool change_workspace(Invocation *call, const char *action, Sandbox *sandbox, StringList paths)
{
    Applied applied = {0};
    if (equal(action, "apply")
            ? !sandbox_apply(sandbox, paths, call->options->run.includes_hooks, &applied, &call->error)
            : !sandbox_undo(sandbox, &applied, &call->error))
        return false;
    FOR_EACH (message, applied.skipped)
        warn_user("%s", *message);
    sink_add(&call->out,
             sandbox_record(call->arena, sandbox->name, action, sandbox->workspace, &applied.changes, applied.skipped));
    return true;
}

static bool act_on(Invocation *call, const char *action, const char *name, StringList given)
{
    if (equal(action, "drop"))
        return sandbox_drop(call->arena, call->state, name, &call->error);
    __attribute__((cleanup(sandbox_close))) Sandbox sandbox;
    if (!sandbox_open(call->arena, call->state, name, NULL, -1, &sandbox, &call->error))
        return false;
    StringList paths = {0};
    FOR_EACH (path, given) {
        const char *resolved = path_resolve(call->arena, sandbox.workspace, *path);
        if (!**path || !path_within(resolved, sandbox.workspace))
            return fail(&call->error, "'%s' is not in the workspace %s", *path, sandbox.workspace);
        LIST_ADD(call->arena, &paths, path_below(resolved, sandbox.workspace));
    }
    return equal(action, "diff") ? diff(call, &sandbox, paths) : change_workspace(call, action, &sandbox, paths);
}

static bool dispatch(Invocation *call, StringList words)
{
    const char *action = words.count ? words.items[0] : "";
    if (!call->state)
        return fail(&call->error, "there is no state folder; set HOME, or name one with --state");
    if (equal(action, "list") && words.count == 1)
        return list(call);
    if ((is_word_in(action, "diff apply") && words.count >= 2) || (is_word_in(action, "undo drop") && words.count == 2))
        return act_on(call, action, words.items[1], list_from(words, 2));
    return fail(
        &call->error,
        "write 'jailexec sandbox' and then: list, diff NAME [PATH...], apply NAME [PATH...], undo NAME or drop NAME");
}

int command_sandbox(Arena *arena, Options *options)
{
    Invocation call = {arena, options, state_folder(arena, options->run.state), {.fd = STDOUT_FILENO}};
    StringList words = list_from(options->operands, 0);
    list_extend(arena, &words, options->after_separator);
    bool succeeded =
        dispatch(&call, words) &&
        (sink_flush(&call.out, -1) || fail(&call.error, "cannot write to stdout: %s", strerror(call.out.error)));
    queue_free(&call.out.pending);
    if (!succeeded)
        warn_user("%s", call.error.message);
    return succeeded ? 0 : EXIT_JAILEXEC_FAILED;
}
