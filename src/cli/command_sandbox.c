#include "audit/record/record.h"
#include "base/path.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "cli/ignored.h"
#include "cli/table.h"
#include "policy/lock.h"
#include "session/live/client.h"
#include "store/diff/output.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const Options *options;
    SandboxRequest request;
    StringList operands; /* after the name */
    SandboxClient client;
    SandboxCommand command;
    SandboxReport report;
    Sink out;
    Error error;
} Invocation;

static void warn(Invocation *call, const char *warning)
{
    warn_user("%s", warning);
    LIST_ADD(call->arena, &call->report.warnings, warning);
}

static bool carry_out(Invocation *call, SandboxAction action)
{
    call->command.action = action;
    bool succeeded = client_command(&call->client, &call->command, &call->error);
    FOR_EACH (warning, call->command.done.warnings)
        warn(call, *warning);
    return succeeded;
}

static bool print_report(Invocation *call, const FileChanges *files)
{
    SandboxReport report = call->report;
    report.name = call->client.sandbox.name;
    report.workspace = call->client.sandbox.workspace;
    report.files = files;
    sink_add(&call->out, sandbox_record(call->arena, &report));
    return true;
}

/* One that another command is using is read as its last run left it. */
static void list_one(Invocation *call, const char *name, Builder *records)
{
    SCOPED_ARENA arena = {0};
    SCOPED_CLIENT client = CLIENT_CLOSED;
    SandboxCommand measured = {SANDBOX_MEASURE};
    SandboxNeeds none = {0};
    Error problem;
    SandboxReport report = {name, "list"};
    const char *state = call->request.state;
    session_refresh(state, name);
    bool is_open = client_open(&arena, &(SandboxRequest){state, name, .cancellation = -1, .joins_session = true}, none,
                               &client, &problem);
    report.is_busy = !is_open && problem.code == ERROR_BUSY;
    if (report.is_busy) {
        client_close(&client);
        is_open = client_join(&arena, state, name, -1, &client, &problem) && client_restart(&client, none, &problem);
    }
    report.has_summary = is_open && client_command(&client, &measured, &problem);
    if (report.has_summary) {
        report.pending = count_changes(measured.contents.pending);
        report.applies = measured.contents.applies;
        report.bytes = measured.bytes;
        report.used = sandbox_last_use(&client.sandbox);
    }
    if (!report.has_summary || client.sandbox.trouble)
        LIST_ADD(&arena, &report.warnings, report.has_summary ? client.sandbox.trouble : problem.message);
    report.session = client.sandbox.session;
    report.is_busy = report.is_busy || report.session;
    report.workspace = client.sandbox.workspace;
    builder_add(records, sandbox_record(&arena, &report));
}

static bool list(Invocation *call)
{
    static const Column columns[] = {{"NAME", "name"},
                                     {"PENDING", "pending"},
                                     {"APPLIES", "applies"},
                                     {"SIZE", "bytes", CELL_BYTES},
                                     {"USED", "used", CELL_TIME},
                                     {"BUSY", "busy"},
                                     {"WORKSPACE", "workspace"},
                                     {0}};
    Builder records = {.arena = call->arena};
    bool wants_table = false;
    if (!choose_format(call->options, &wants_table, &call->error))
        return false;
    StringList names = sandbox_names(call->arena, call->request.state);
    FOR_EACH (name, names)
        list_one(call, *name, &records);
    sink_add(&call->out, format_records(call->arena, builder_text(&records), wants_table ? columns : NULL));
    return true;
}

static bool open_chosen(Invocation *call, SandboxNeeds needs)
{
    const Sandbox *sandbox = &call->client.sandbox;
    StringList *paths = &call->command.selection.paths;
    size_t count = 0;
    call->request.joins_session = !equal(call->report.action, "undo");
    session_refresh(call->request.state, call->request.name);
    if (!client_open(call->arena, &call->request, needs, &call->client, &call->error))
        return false;
    FOR_EACH (path, call->operands) {
        const char *resolved = path_resolve(call->arena, sandbox->workspace, *path);
        if (!**path || !path_within(resolved, sandbox->workspace))
            return fail(&call->error, "'%s' is not in the workspace %s", *path, sandbox->workspace);
        LIST_ADD(call->arena, paths, path_below(resolved, sandbox->workspace));
    }
    if (call->options->skips_ignored &&
        !leave_out_ignored(&call->client, needs, &call->options->run, *paths, &count, &call->error))
        return false;
    if (count)
        warn(call, arena_format(call->arena, "left out %zu change%s that git ignores", count, count == 1 ? "" : "s"));
    return true;
}

/* A patch puts a sign before each line, so each line of a secret is blanked by itself. */
static bool blank_secrets(Invocation *call)
{
    StringList names = list_from(call->client.sandbox.facts.secrets, 0);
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

static bool take_patch(void *context, Text bytes)
{
    PatchOutput *output = context;
    output_add(output, bytes);
    return !output->error;
}

static bool print_patch(Invocation *call)
{
    PatchOutput output = {STDOUT_FILENO};
    SandboxCommand patch = {SANDBOX_PATCH, call->command.selection, call->options->wants_stat};
    call->client.files.print = take_patch;
    call->client.files.context = &output;
    bool is_whole = client_command(&call->client, &patch, &call->error);
    call->client.files.print = NULL;
    if (!output_finish(&output))
        return fail_errno(&call->error, "cannot write to stdout");
    FOR_EACH (warning, patch.done.warnings)
        warn_user("%s", *warning);
    if (output.has_blanked)
        warn_user("a secret is blanked in this patch, so it differs from what 'sandbox apply' would write");
    return is_whole;
}

static bool diff(Invocation *call)
{
    if (call->options->wants_json && call->options->wants_stat)
        return fail(&call->error, "give --json or --stat, not both");
    if (!open_chosen(call, (SandboxNeeds){.follows_guards = true}) || !blank_secrets(call) ||
        !carry_out(call, SANDBOX_SELECT))
        return false;
    return call->options->wants_json ? print_report(call, &call->command.done.changes) : print_patch(call);
}

static bool change_workspace(Invocation *call, SandboxAction action)
{
    const Applied *applied = &call->command.done;
    if (!open_chosen(call, (SandboxNeeds){.changes_workspace = true, .follows_guards = true}))
        return false;
    bool succeeded = carry_out(call, action);
    call->report.conflicts = applied->conflicts;
    if (succeeded || applied->conflicts.count)
        print_report(call, &applied->changes);
    return succeeded;
}

static bool apply(Invocation *call)
{
    return change_workspace(call, SANDBOX_APPLY);
}

static bool undo(Invocation *call)
{
    return change_workspace(call, SANDBOX_UNDO);
}

static bool drop(Invocation *call)
{
    const SandboxContents *dropped = &call->command.contents;
    call->command.action = SANDBOX_DROP;
    if (call->operands.count ? !open_chosen(call, (SandboxNeeds){0}) || !carry_out(call, SANDBOX_DROP_CHANGES)
                             : !client_drop(call->arena, &call->request, &call->command, &call->client, &call->error))
        return false;
    const char *held = describe_contents(call->arena, dropped);
    if (held)
        warn_user("dropped %s", held);
    call->report.applies = dropped->applies;
    return print_report(call, &dropped->pending);
}

static bool fork_sandbox(Invocation *call)
{
    call->report.fork = call->operands.items[0];
    return client_open(call->arena, &call->request, (SandboxNeeds){0}, &call->client, &call->error) &&
           client_fork(&call->client, call->report.fork, &call->error) && print_report(call, NULL);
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
    } actions[] = {{"list", list, 1, 1, "--format"},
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

static bool may_include_hooks(Arena *arena, Options *options, Error *error)
{
    Policy policy;
    return load_policy_sources(arena, options, error) &&
           policy_load_for(arena, &options->run.sources, options->run.agent, &policy, error) &&
           locks_allow_hooks(&policy, error);
}

int command_sandbox(Arena *arena, Options *options)
{
    Invocation call = {
        arena,
        options,
        {state_folder(arena, options->run.state), .cancellation = -1, .patience = INFINITY},
        .client = CLIENT_CLOSED,
        .command.selection = {.includes_hooks = options->run.includes_hooks, .is_forced = options->is_forced},
        .out = {.fd = STDOUT_FILENO}};
    StringList words = list_from(options->operands, 0);
    list_extend(arena, &words, options->after_separator);
    bool succeeded =
        (!options->run.includes_hooks || may_include_hooks(arena, options, &call.error)) && dispatch(&call, words);
    client_close(&call.client);
    return finish_command(&call.out, succeeded, &call.error);
}
