#include "audit/record/record.h"
#include "base/path.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "cli/ignored.h"
#include "store/apply.h"
#include "store/diff/patch.h"
#include "store/git/paths.h"
#include "store/lifecycle.h"
#include "store/store.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const Options *options;
    SandboxRequest request;
    StringList operands; /* after the name */
    Sandbox sandbox;
    Selection selection;
    SandboxReport report;
    Sink out;
    Error error;
} Invocation;

static void warn(Invocation *call, const char *warning)
{
    warn_user("%s", warning);
    LIST_ADD(call->arena, &call->report.warnings, warning);
}

static bool print_report(Invocation *call, const FileChanges *files)
{
    SandboxReport report = call->report;
    report.name = call->sandbox.name;
    report.workspace = call->sandbox.workspace;
    report.files = files;
    sink_add(&call->out, sandbox_record(call->arena, &report));
    return true;
}

/* One that is in use is read as its last run left it. */
static void list_one(Invocation *call, const char *name)
{
    SCOPED_ARENA arena = {0};
    SCOPED_SANDBOX sandbox = SANDBOX_CLOSED;
    SandboxContents contents;
    Error problem;
    SandboxReport report = {name, "list"};
    const char *state = call->request.state;
    bool is_open = sandbox_open(&arena, &(SandboxRequest){state, name, .cancellation = -1}, &sandbox, &problem);
    report.is_busy = !is_open && errno == ETIMEDOUT;
    if (report.is_busy) {
        sandbox_close(&sandbox);
        is_open = sandbox_join(&arena, state, name, -1, &sandbox, &problem);
    }
    report.has_summary = is_open && sandbox_contents(&sandbox, &contents, &problem);
    if (report.has_summary) {
        report.pending = count_changes(contents.pending);
        report.applies = contents.applies;
        report.bytes = sandbox_bytes(&sandbox);
        report.used = sandbox_last_use(&sandbox);
    }
    if (!report.has_summary || sandbox.trouble)
        LIST_ADD(&arena, &report.warnings, report.has_summary ? sandbox.trouble : problem.message);
    report.workspace = sandbox.workspace;
    sink_add(&call->out, sandbox_record(&arena, &report));
}

static bool list(Invocation *call)
{
    StringList names = sandbox_names(call->arena, call->request.state);
    FOR_EACH (name, names)
        list_one(call, *name);
    return true;
}

static bool choose_changes(Invocation *call)
{
    Sandbox *sandbox = &call->sandbox;
    Changes pending;
    size_t count = 0;
    FOR_EACH (path, call->operands) {
        const char *resolved = path_resolve(call->arena, sandbox->workspace, *path);
        if (!**path || !path_within(resolved, sandbox->workspace))
            return fail(&call->error, "'%s' is not in the workspace %s", *path, sandbox->workspace);
        LIST_ADD(call->arena, &call->selection.paths, path_below(resolved, sandbox->workspace));
    }
    if (!call->options->skips_ignored)
        return true;
    if (!find_ignored(sandbox, &call->options->run, &call->selection.ignored, &call->error) ||
        !store_list(sandbox, CHANGE_PENDING, &pending, &call->error))
        return false;
    FOR_EACH (change, pending)
        count += !S_ISDIR(change->mode) && map_get(&call->selection.ignored, change->path) &&
                 is_within_selection(&call->selection, change->path);
    if (count)
        warn(call, arena_format(call->arena, "left out %zu change%s that git ignores", count, count == 1 ? "" : "s"));
    return true;
}

static bool open_chosen(Invocation *call)
{
    return sandbox_open(call->arena, &call->request, &call->sandbox, &call->error) && choose_changes(call);
}

static void name_held_changes(Invocation *call, Changes selected)
{
    Map held = {0};
    Error error;
    FileChanges effects = changes_to_workspace(&call->sandbox, &call->selection, selected);
    if (!sandbox_hold(&call->sandbox, &call->selection, selected, effects, &held, &error))
        warn(call, arena_string(call->arena, error.message));
    FOR_EACH (effect, effects) {
        const char *reason = map_get(&held, effect->path);
        if (reason && *reason)
            warn(call, arena_format(call->arena, "apply will skip %s: %s", effect->path, reason));
    }
}

/* A patch puts a sign before each line, so each line of a secret is blanked by itself. */
static bool blank_secrets(Invocation *call)
{
    StringList names = list_from(call->sandbox.facts.secrets, 0);
    FOR_EACH (flag, call->options->run.sources.flags)
        if (flag->field == field_of_flag("secret") && !list_contains(names, flag->value))
            LIST_ADD(call->arena, &names, flag->value);
    FOR_EACH (name, names) {
        const char *value = getenv(*name);
        StringList lines = list_split(call->arena, value ? value : "", "\r\n");
        if (!value)
            warn(call, arena_format(call->arena,
                                    "the secret %s is not set here, so it is not blanked if a run wrote it to a file",
                                    *name));
        FOR_EACH (line, lines)
            if (strlen(*line) >= SECRET_BYTES_MIN && strlen(*line) <= SECRET_BYTES_MAX && !secrets_add(*line))
                return fail(&call->error, "there are too many secrets");
    }
    return true;
}

static bool print_patch(Invocation *call, Changes selected)
{
    PatchOutput output = {STDOUT_FILENO};
    Patch patch = patch_begin(&call->sandbox, &output, call->options->wants_stat);
    size_t in_git = 0;
    bool is_whole = true;
    FOR_EACH (change, selected) {
        in_git += git_path_is_internal(change->path);
        /* One file that cannot be read must not keep the others in. */
        if (!git_path_is_internal(change->path) && !patch_add(&patch, change, &call->error)) {
            warn_user("%s", call->error.message);
            is_whole = false;
        }
    }
    patch_end(&patch);
    if (!output_finish(&output))
        return fail_errno(&call->error, "cannot write to stdout");
    if (in_git)
        warn_user("%zu changes in .git are left out, as git applies none there; --json lists them", in_git);
    if (output.has_blanked)
        warn_user("a secret is blanked in this patch, so it differs from what 'sandbox apply' would write");
    return is_whole || fail(&call->error, "the patch is not whole");
}

static bool diff(Invocation *call)
{
    Changes selected = {0};
    if (call->options->wants_json && call->options->wants_stat)
        return fail(&call->error, "give --json or --stat, not both");
    if (!open_chosen(call) || !blank_secrets(call) ||
        !sandbox_select(&call->sandbox, &call->selection, &selected, &call->error))
        return false;
    if (call->sandbox.trouble)
        warn(call, call->sandbox.trouble);
    name_held_changes(call, selected);
    FileChanges files = as_file_changes(call->arena, selected);
    return call->options->wants_json ? print_report(call, &files) : print_patch(call, selected);
}

typedef bool WorkspaceChange(Sandbox *sandbox, const Selection *selection, Applied *applied, Error *error);

static bool change_workspace(Invocation *call, WorkspaceChange *change)
{
    Applied applied = {0};
    if (!open_chosen(call))
        return false;
    bool succeeded = change(&call->sandbox, &call->selection, &applied, &call->error);
    FOR_EACH (warning, applied.warnings)
        warn(call, *warning);
    call->report.conflicts = applied.conflicts;
    if (succeeded || applied.conflicts.count)
        print_report(call, &applied.changes);
    return succeeded;
}

static bool apply(Invocation *call)
{
    return change_workspace(call, sandbox_apply);
}

static bool undo(Invocation *call)
{
    return change_workspace(call, sandbox_undo);
}

static bool drop(Invocation *call)
{
    SandboxContents dropped = {0};
    if (call->operands.count ? !open_chosen(call) || !sandbox_drop_changes(&call->sandbox, &call->selection,
                                                                           &dropped.pending, &call->error)
                             : !sandbox_drop(call->arena, &call->request, call->options->is_forced, &call->sandbox,
                                             &dropped, &call->error))
        return false;
    const char *held = describe_contents(call->arena, &dropped);
    if (held)
        warn_user("dropped %s", held);
    call->report.applies = dropped.applies;
    return print_report(call, &dropped.pending);
}

static bool fork_sandbox(Invocation *call)
{
    call->report.fork = call->operands.items[0];
    return sandbox_open(call->arena, &call->request, &call->sandbox, &call->error) &&
           sandbox_fork(&call->sandbox, call->request.state, call->report.fork, &call->error) &&
           print_report(call, NULL);
}

static bool read_settings(Invocation *call)
{
    FOR_EACH (flag, call->options->run.sources.flags) {
        if (flag->field == field_of_flag("timeout") && !parse_duration(flag->value, &call->request.patience))
            return fail(&call->error, "--timeout: '%.100s' is not a time, such as 30s", flag->value);
        if (flag->field == field_of_flag("workspace") &&
            !(call->request.moved_to = path_real(call->arena, flag->value)))
            return fail_errno(&call->error, "cannot use the workspace %s", flag->value);
    }
    return true;
}

static bool dispatch(Invocation *call, StringList words)
{
    static const struct {
        const char *name;
        bool (*run)(Invocation *call);
        size_t least, most; /* words */
        const char *options;
    } actions[] = {{"list", list, 1, 1, ""},
                   {"diff", diff, 2, SIZE_MAX, "--stat --skip-ignored"},
                   {"apply", apply, 2, SIZE_MAX, "--force --skip-ignored"},
                   {"undo", undo, 2, SIZE_MAX, "--force"},
                   {"drop", drop, 2, SIZE_MAX, "--force"},
                   {"fork", fork_sandbox, 3, 3, ""}};
    if (!call->request.state)
        return fail(&call->error, "there is no state folder; set HOME, or name one with --state");
    for (size_t index = 0; words.count && index < COUNT_OF(actions); index++) {
        if (!equal(words.items[0], actions[index].name) || words.count < actions[index].least ||
            words.count > actions[index].most)
            continue;
        call->report.action = actions[index].name;
        call->request.name = words.count > 1 ? words.items[1] : NULL;
        call->operands = list_from(words, words.count > 1 ? 2 : 1);
        return has_no_foreign_option(call->options, actions[index].options, &call->error) && read_settings(call) &&
               actions[index].run(call);
    }
    return fail(
        &call->error,
        "write 'jailexec sandbox' and then: list; diff, apply, undo or drop with NAME [PATH...]; or fork NAME NEW");
}

int command_sandbox(Arena *arena, Options *options)
{
    Invocation call = {arena,
                       options,
                       {state_folder(arena, options->run.state), .cancellation = -1, .patience = INFINITY},
                       .sandbox = SANDBOX_CLOSED,
                       .selection = {.includes_hooks = options->run.includes_hooks, .is_forced = options->is_forced},
                       .out = {.fd = STDOUT_FILENO}};
    StringList words = list_from(options->operands, 0);
    list_extend(arena, &words, options->after_separator);
    bool succeeded = dispatch(&call, words);
    sandbox_close(&call.sandbox);
    if (!sink_flush(&call.out, -1) && succeeded)
        succeeded = fail(&call.error, "cannot write to stdout: %s", strerror(call.out.error));
    queue_free(&call.out.pending);
    if (!succeeded)
        warn_user("%s", call.error.message);
    return succeeded ? 0 : EXIT_JAILEXEC_FAILED;
}
