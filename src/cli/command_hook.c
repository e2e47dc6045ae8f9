/* A client runs the command when its hook fails. So a child does the work, and whatever befalls it is a refusal. */
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/hook_protocol.h"
#include "run/run.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Well within the clients' own timeouts, after which they would run it too. */
#define PATIENCE_SECONDS 20

/* The one failure that all of them take for a refusal, if stderr says something. The kernel limits an argument. */
enum { EXIT_BLOCKS = 2, COMMAND_BYTES_MAX = 100 * 1024 };

typedef struct {
    Arena *arena;
    const HookClient *client;
    Options options;
    StringList words; /* the options of the run, with nothing left to the environment or the current folder */
    HookCall call;
    Error error;
} Hook;

static void add_option(Hook *hook, const char *name, const char *value)
{
    LIST_ADD(hook->arena, &hook->words, name);
    if (value)
        LIST_ADD(hook->arena, &hook->words, value);
}

static const char *absolute(Arena *arena, const char *path)
{
    const char *here = path_real(arena, ".");
    return here && *path != '~' ? path_resolve(arena, here, path) : path;
}

static bool is_named_by_files(const RunOptions *options, const char *section, const char *keys)
{
    FOR_EACH (entry, options->sources.entries) {
        bool is_agents = options->agent && equal(entry->section, "agent") && equal(entry->label, options->agent);
        if (entry->key && (is_agents || equal(entry->section, section)) && is_word_in(entry->key, keys))
            return true;
    }
    return false;
}

/* The defaults give way to whatever the operator has said, wherever they said it. */
static bool choose_words(Hook *hook, Options *given)
{
    const PolicySources *sources = &given->run.sources;
    const char *project = hook->client->project_variable ? getenv(hook->client->project_variable) : NULL;
    const char *state = state_folder(hook->arena, given->run.state);
    Policy policy;
    if (!load_policy_sources(hook->arena, given, &hook->error) ||
        !policy_load_for(hook->arena, sources, given->run.agent, &policy, &hook->error))
        return false;
    add_option(hook, "--raw", NULL);
    if (!sources->profile && !is_named_by_files(&given->run, "profile", "name profile")) {
        add_option(hook, "--profile", "build");
        if (!is_named_by_files(&given->run, "network", "mode network allow allow-host") &&
            !list_contains(given->given, "--allow-host"))
            add_option(hook, "--network", "public");
    }
    if (sources->profile)
        add_option(hook, "--profile", sources->profile);
    add_option(hook, "--workspace",
               absolute(hook->arena, project && *project && equal(policy.workspace, ".") ? project : policy.workspace));
    FOR_EACH (file, sources->files)
        add_option(hook, "--policy", absolute(hook->arena, *file));
    if (state && (given->run.state || getenv("JAILEXEC_STATE")))
        add_option(hook, "--state", state);
    for (size_t index = 0; index < given->given.count; index++) {
        const char *name = given->given.items[index];
        const char *value = given->given_values.items[index];
        if (is_word_in(name, "-c --code --jsonl --jobs --json --dry-run --stream --audit-fd --language --start-in"))
            return fail(&hook->error, "%s cannot be used with a hook", name);
        if (!is_word_in(name, "--policy --state --profile --risk-level --workspace"))
            add_option(hook, name, is_word_in(name, "--ro --rw") ? absolute(hook->arena, value) : value);
    }
    add_option(hook, "--language", LANGUAGE_NAMES[LANGUAGE_BASH]);
    return true;
}

static bool rewrite(Hook *hook, const Preview *preview, Text *answer)
{
    const char *self = path_real(hook->arena, "/proc/self/exe");
    StringList words = {0};
    if (!self)
        return fail_errno(&hook->error, "cannot find jailexec's own program");
    for (size_t index = 0; preview->verdict == VERDICT_ASK && index < preview->rules.count; index++)
        add_option(hook, "--approve", preview->rules.items[index]);
    /* Not every client tells its hook where the command will start. The run is checked again from there. */
    add_option(hook, "--start-in", ".");
    add_option(hook, "-c", hook->call.command);
    LIST_ADD(hook->arena, &words, self);
    list_extend(hook->arena, &words, hook->words);
    const char *command = list_shell_quote(hook->arena, words);
    if (strlen(command) > COMMAND_BYTES_MAX || utf8_valid_length(text_of(command)) < strlen(command))
        return fail(&hook->error,
                    "the command is over 100 KiB, or a path is not UTF-8; write long text to a file in parts");
    *answer = hook_rewrite(hook->arena, hook->client, &hook->call, command,
                           preview->verdict == VERDICT_ASK ? preview->question.start : NULL);
    return true;
}

/* A refusal takes the whole path, so that the ledger has it. */
static bool decide(Hook *hook, Text *answer)
{
    Request request = request_new(hook->arena);
    Preview preview;
    request.code = text_of(hook->call.command);
    request.obstacle = arena_format(
        hook->arena, "%s lets no hook ask for it; the person can run the command themselves", hook->client->name);
    hook->options.run.mode = MODE_REFUSE;
    hook->options.run.start = hook->call.folder;
    hook->options.run.is_raw = false;
    __attribute__((cleanup(session_close))) Session session;
    if (!session_open(&session, &hook->options.run, &hook->error) ||
        !run_preview(&session, hook->arena, &request, &preview, &hook->error))
        return false;
    if (preview.verdict == VERDICT_ALLOW || (preview.verdict == VERDICT_ASK && hook->client->can_ask))
        return rewrite(hook, &preview, answer);
    session.records.fd = -1;
    run_request(&session, &request);
    *answer = hook_denial(hook->arena, hook->client,
                          arena_format(hook->arena, "jailexec refused this command.\n%s%s%s", preview.findings.start,
                                       preview.verdict == VERDICT_ASK ? "It needs approval, and " : "",
                                       preview.verdict == VERDICT_ASK ? request.obstacle : ""));
    return true;
}

static bool work(Hook *hook, Options *given, Text *answer)
{
    Text input;
    *answer = text_of("");
    if (given->operands.count != 1 || given->has_separator)
        return fail(&hook->error, "a hook takes its client's name and options, and no code");
    if (!read_all(hook->arena, STDIN_FILENO, REQUEST_BYTES_MAX, &input))
        return fail_errno(&hook->error, "cannot read the hook's input");
    if (!read_hook_call(hook->arena, hook->client, input, &hook->call, &hook->error))
        return false;
    /* The check must see the very options that the run will. */
    return !hook->call.command ||
           (choose_words(hook, given) && unsetenv("JAILEXEC_POLICY") == 0 &&
            parse_options(hook->arena, hook->words, &hook->options, &hook->error) &&
            settle_run_options(hook->arena, &hook->options, "", &hook->error) && decide(hook, answer));
}

static Text failure(const Hook *hook, const char *cause)
{
    return hook_denial(hook->arena, hook->client,
                       arena_format(hook->arena, "jailexec cannot run this command: %s", cause));
}

static Text answer_of_child(Hook *hook, Options *given)
{
    Text answer;
    SCOPED_FD socket = -1;
    SCOPED_FD cancellation = open_cancellation();
    pid_t child = fork_connected(&socket);
    if (child == 0)
        _exit(!write_all(socket, work(hook, given, &answer) ? answer : failure(hook, hook->error.message)));
    if (child < 0 || cancellation < 0)
        return failure(hook, strerror(errno));
    struct pollfd events[] = {{socket, POLLIN}, {cancellation, POLLIN}};
    if (poll(events, COUNT_OF(events), PATIENCE_SECONDS * 1000) <= 0 || events[1].revents)
        return failure(hook, "the check was interrupted, or took too long");
    return read_all(hook->arena, socket, SIZE_MAX, &answer) && await_child(child) == 0
               ? answer
               : failure(hook, "the check failed");
}

int command_hook(Arena *arena, Options *options, const char *usage_error)
{
    Hook hook = {arena, hook_client(options->operands.count ? options->operands.items[0] : ""),
                 .error = {"its environment cannot be changed"}};
    if (!hook.client) {
        warn_user("%s", usage_error ? usage_error : "write 'jailexec hook' and then: claude-code, codex or gemini");
        return EXIT_BLOCKS;
    }
    return print_text(usage_error ? failure(&hook, usage_error) : answer_of_child(&hook, options)) ? EXIT_BLOCKS : 0;
}
