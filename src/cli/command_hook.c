/* A client runs the command if its hook fails. So a child does the work, and any failure of it is a refusal. */
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/hook_line.h"
#include "cli/hook_options.h"
#include "cli/hook_rules.h"
#include "cli/hook_session.h"
#include "session/run.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* Well below the clients' own timeouts, after which they would run the command unjailed. */
#define PATIENCE_SECONDS 20

typedef struct {
    Arena *arena;
    const HookClient *client;
    const char *project;
    HookOptions chosen;
    HookCall call;
    Error error;
} Hook;

static bool find_project(Hook *hook)
{
    const char *named = hook->client->project_variable ? getenv(hook->client->project_variable) : NULL;
    const char *here = path_real(hook->arena, ".");
    if (!here)
        return fail_errno(&hook->error, "cannot tell the current folder");
    hook->project = path_resolve(hook->arena, here, named ? named : "");
    return true;
}

static const char *line_rule(const Hook *hook, const char *kind)
{
    return hook->client->has_line_rules ? matching_line_rule(hook->arena, hook->project, kind, hook->call.command)
                                        : NULL;
}

/* NULL if nobody need be asked. */
static const char *question_for(const Hook *hook, const Preview *preview)
{
    const char *own = preview->verdict == VERDICT_ASK ? preview->question.start : NULL;
    const char *rule = line_rule(hook, "ask");
    return rule ? arena_format(hook->arena, "%sYour rule %s asks about this command.", own ? own : "", rule) : own;
}

static bool rewrite(Hook *hook, const Preview *preview, Text *answer)
{
    for (size_t index = 0; preview->verdict == VERDICT_ASK && index < preview->rules.count; index++)
        add_option(hook->arena, &hook->chosen.words, "--approve", preview->rules.items[index]);
    list_extend(hook->arena, &hook->chosen.words, hook->chosen.session_words);
    /* Not every client tells its hook where the command will start. The run is checked again from there. */
    add_option(hook->arena, &hook->chosen.words, "--start-in", ".");
    const char *line = hook_line(hook->arena, hook->client, hook->chosen.words, hook->call.command,
                                 state_folder(hook->arena, hook->chosen.options.run.state), &hook->error);
    if (line)
        *answer = hook_rewrite(hook->arena, hook->client, &hook->call, line, question_for(hook, preview));
    return line != NULL;
}

/* A refused command goes through run_request, so that the ledger records it. */
static bool decide(Hook *hook, Text *answer)
{
    Request request = request_new(hook->arena);
    Preview preview;
    request.code = text_of(hook->call.command);
    request.obstacle = arena_format(
        hook->arena, "%s lets no hook ask for it; the person can run the command themselves", hook->client->name);
    hook->chosen.options.run.mode = MODE_REFUSE;
    hook->chosen.options.run.start = hook->call.folder;
    hook->chosen.options.run.is_raw = false;
    __attribute__((cleanup(front_close))) Front front;
    if (!front_open(&front, &hook->chosen.options.run, &hook->error) ||
        !run_preview(&front, hook->arena, &request, &preview, &hook->error))
        return false;
    if (preview.verdict == VERDICT_ALLOW || (preview.verdict == VERDICT_ASK && hook->client->can_ask))
        return rewrite(hook, &preview, answer);
    front.records.fd = -1;
    run_request(&front, &request);
    *answer = hook_denial(hook->arena, hook->client,
                          arena_format(hook->arena, "jailexec refused this command.\n%s%s%s", preview.findings.start,
                                       preview.verdict == VERDICT_ASK ? "It needs approval, and " : "",
                                       preview.verdict == VERDICT_ASK ? request.obstacle : ""));
    return true;
}

/* There is no command to refuse, so a failure is only a warning. */
static bool end_conversation(Hook *hook, const Options *given)
{
    if (hook->call.conversation &&
        !(find_project(hook) && enter_project(hook->project, &hook->error) &&
          stop_conversation(hook->arena, given->run.state, conversation_name(hook->arena, hook->client, &hook->call),
                            &hook->error)))
        warn_user("%s", hook->error.message);
    return true;
}

/* The client's file tools write to the host's /tmp. A failure here costs only the note, and must not stop the tool. */
static void note_unseen_file(Hook *hook, Options *given, Text *answer)
{
    const char *path = hook->call.written;
    const char *own = nonempty_variable("TMPDIR");
    if (path && (path_within(path, "/tmp") || path_within(path, "/var/tmp") || (own && path_within(path, own))) &&
        find_project(hook) && is_hidden_from_commands(hook->arena, hook->project, given, path))
        *answer = hook_note(hook->arena, hook->client,
                            arena_format(hook->arena,
                                         "Shell commands run in a jail with a /tmp of its own, and cannot read %s. If "
                                         "one needs this file, write it in the project, or with a shell command.",
                                         path));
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
    if (hook->call.ends_conversation)
        return end_conversation(hook, given);
    if (!hook->call.command) {
        note_unseen_file(hook, given, answer);
        return true;
    }
    if (!find_project(hook))
        return false;
    const char *rule = line_rule(hook, "deny");
    if (rule) {
        *answer = hook_denial(hook->arena, hook->client,
                              arena_format(hook->arena, "This command is denied by the rule %s.", rule));
        return true;
    }
    /* The check must see the very options that the run will. */
    return choose_hook_options(hook->arena, hook->client, hook->project, &hook->call, given, &hook->chosen,
                               &hook->error) &&
           settle_run_options(hook->arena, &hook->chosen.options, "", &hook->error) && decide(hook, answer);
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
    Hook hook = {arena, hook_client(options->operands.count ? options->operands.items[0] : "")};
    if (!hook.client) {
        warn_user("%s", usage_error ? usage_error : "write 'jailexec hook' and then: claude-code, codex or gemini");
        return EXIT_BLOCKS;
    }
    return print_text(usage_error ? failure(&hook, usage_error) : answer_of_child(&hook, options)) ? EXIT_BLOCKS : 0;
}
