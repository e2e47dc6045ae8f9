/* Turns the command line into one request, or hands stdin to the request loop. */
#include "base/fd.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/hook_session.h"
#include "session/live/client.h"
#include "session/live/terms.h"
#include "session/run.h"
#include "session/terminal.h"
#include "store/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { DESCRIPTOR_MAX = 1 << 20 };

int refuse_usage(Arena *arena, const Options *options, const char *message)
{
    warn_user("%s", message);
    bool wants_records = !options->run.is_raw && !isatty(STDOUT_FILENO) && !list_contains(options->operands, "policy");
    Sink records = {.fd = options->run.audit_fd >= 0 || !wants_records ? options->run.audit_fd : STDOUT_FILENO};
    Request request = request_new(arena);
    sink_add(&records, error_record(arena, &request, REASON_INPUT, message));
    sink_flush(&records, -1);
    queue_free(&records.pending);
    return EXIT_JAILEXEC_FAILED;
}

bool parse_whole(const char *text, double least, double most, int *number)
{
    double value = 0;
    if (!parse_number(text, &value) || value < least || value > most || value != (int)value)
        return false;
    *number = (int)value;
    return true;
}

static bool take_audit_fd(Options *options, Error *error)
{
    int fd = -1;
    if (!options->audit_fd)
        return true;
    int flags = parse_whole(options->audit_fd, 0, DESCRIPTOR_MAX, &fd) ? fcntl(fd, F_GETFL) : -1;
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return fail(
            error,
            "--audit-fd: '%s' is not a descriptor that is open for writing; add a redirection such as 3>audit.jsonl",
            options->audit_fd);
    if (options->run.is_raw && fd <= STDERR_FILENO)
        return fail(error,
                    "--audit-fd: with --raw the payload writes to %d too, and could forge records; use 3 or above", fd);
    options->run.audit_fd = fd;
    return true;
}

static bool take_operand(Options *options, Error *error)
{
    if (!options->operands.count)
        return true;
    const char *operand = options->operands.items[0];
    if (!strpbrk(operand, "./") && !equal(operand, "-"))
        return fail(error, "unknown command '%s'; write ./%s for a file of code, or -- %s for a program", operand,
                    operand, operand);
    if (options->operands.count > 1 || options->file)
        return fail(error, "only one file can be run; put its arguments after --");
    options->file = operand;
    return true;
}

static bool check_combination(Options *options, int *jobs, Error *error)
{
    if (options->jobs && (!options->run.serves_many || !parse_whole(options->jobs, 1, JOBS_MAX, jobs)))
        return fail(error, "--jobs takes a whole number from 1 to %d, and needs --jsonl", JOBS_MAX);
    if (options->code && options->file)
        return fail(error, "give the code with -c or in a file, not both");
    if (options->run.serves_many && (options->code || options->file || options->has_separator))
        return fail(error, "--jsonl reads its requests from stdin, and takes no other code");
    if (options->run.serves_many && options->run.is_raw)
        return fail(error, "%s cannot be used with --jsonl, whose answers are records",
                    options->run.has_terminal ? "--tty" : "--raw");
    if (options->is_background && (options->run.serves_many || options->run.has_terminal))
        return fail(error, options->run.serves_many
                               ? "--background is for one command; a request has the key background"
                               : "--tty relays your terminal, which a background job cannot have");
    if (!options->run.session.name && !options->run.serves_many)
        FOR_EACH (flag, options->run.sources.flags)
            if (flag->field == field_of_flag("publish") && equal(flag->value, PUBLISH_ANY))
                return fail(error,
                            "--publish any is for a session's requests; for one command, name PORT or HOSTPORT:PORT");
    if (options->wants_json)
        return fail(error, "--json is for 'sandbox diff' and 'doctor'; for JSON requests, use --jsonl");
    if (options->is_dry_run)
        options->run.mode = MODE_DRY_RUN;
    if (options->run.has_terminal && options->run.mode == MODE_RUN && terminal_is_anothers())
        return fail(error,
                    "--tty cannot take the terminal in a background job; run it in the foreground, or use --raw");
    return true;
}

static bool read_code(Arena *arena, const char *file, Request *request, Error *error)
{
    bool is_stdin = !file || equal(file, "-");
    if (!file && isatty(STDIN_FILENO))
        return fail(error, "no code was given; pipe it in, or see jailexec --help");
    request->file = is_stdin ? NULL : file;
    request->input = is_stdin || equal(file, "/dev/stdin") ? -1 : STDIN_FILENO;
    if (is_stdin ? read_all(arena, STDIN_FILENO, CODE_BYTES_MAX, &request->code)
                 : read_file(arena, AT_FDCWD, file, CODE_BYTES_MAX, &request->code))
        return true;
    return errno == EFBIG ? fail(error, "the code is over 8 MiB; put data in a file of the workspace")
                          : fail_errno(error, "cannot read %s", is_stdin ? "stdin" : file);
}

static bool make_request(Arena *arena, const Options *options, Request *request, Error *error)
{
    request->argv = options->after_separator;
    request->input = STDIN_FILENO;
    request->is_background = options->is_background;
    if (options->run.session.name && options->run.start)
        request->folder = absolute_folder(arena, options->run.start);
    request->is_program = options->has_separator && !options->code && !options->file;
    if (options->code)
        request->code = text_of(options->code);
    return options->code || request->is_program || read_code(arena, options->file, request, error);
}

static int serve(Arena *arena, Options *options, Front *front, unsigned jobs)
{
    Error error;
    Request request = request_new(arena);
    if (!options->run.serves_many && !make_request(arena, options, &request, &error))
        return run_failure(front, &request, REASON_INPUT, error.message);
    /* Until here nothing was begun, and a signal may simply end the process. */
    front->cancellation = open_cancellation();
    if (front->cancellation < 0)
        return run_failure(front, &request, REASON_HOST, arena_format(arena, "cannot wait for signals: %m"));
    return options->run.serves_many ? serve_requests(front, &options->run, jobs) : run_request(front, &request);
}

static bool settle_session(Arena *arena, Options *options, Error *error)
{
    RunOptions *run = &options->run;
    run->session.terms = terms_of_options(arena, options->given, options->given_values, &run->sources);
    return !run->applies ||
           fail(error, "--apply is for one command; in a session, use 'jailexec sandbox apply' when the work is done");
}

bool settle_run_options(Arena *arena, Options *options, const char *own_options, Error *error)
{
    options->run.language = LANGUAGE_UNKNOWN;
    if (options->language && !parse_language(options->language, &options->run.language, error))
        return fail(error, "--language: %s", error->message);
    return has_no_foreign_option(options, own_options, error) && take_audit_fd(options, error) &&
           (!options->run.sandbox || sandbox_name_is_valid(options->run.sandbox, error)) &&
           load_policy_sources(arena, options, error) &&
           (!options->run.session.name || settle_session(arena, options, error));
}

int command_run(Arena *arena, Options *options)
{
    Error error;
    int jobs = 1;
    options->run.is_raw = options->run.is_raw || options->run.has_terminal;
    if (!settle_run_options(arena, options, "--tty --session --background --conversation", &error) ||
        !take_operand(options, &error) || !check_combination(options, &jobs, &error))
        return refuse_usage(arena, options, error.message);
    if (options->conversation && options->run.mode == MODE_RUN)
        join_conversation(arena, options);

    __attribute__((cleanup(front_close))) Front front;
    if (!front_open(&front, &options->run, &error))
        return refuse_usage(arena, options, error.message);
    int status = serve(arena, options, &front, (unsigned)jobs);
    if (options->conversation && front.moved_to && !status)
        follow_cd(arena, options, front.moved_to);
    return status;
}
