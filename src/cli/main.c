#include "relay/main.h"
#include "base/fd.h"
#include "check/process.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/hook_prefix.h"
#include "fallback/jail.h"
#include "gate/namespaces.h"
#include "session/live/server.h"
#include "store/files.h"

#include <fcntl.h>
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <sodium.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *name;
    int (*run)(Arena *arena, Options *options);
} COMMANDS[] = {{"policy", command_policy},   {"sandbox", command_sandbox}, {"log", command_log},
                {"agent", command_agent},     {"metrics", command_metrics}, {"report", command_report},
                {"doctor", command_doctor},   {"mcp", command_mcp},         {"task", command_task},
                {"session", command_session}, {"image", command_image}};

static const Role *const ROLES[] = {&CHECKER_ROLE, &GATE_ROLE,    &FALLBACK_GATE_ROLE, &RELAY_ROLE,
                                    &FILES_ROLE,   &CLEANER_ROLE, &SESSION_SERVER};

/* A closed standard descriptor would be reused for something private. */
static bool fill_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            return false;
    return true;
}

/*
 * A reader that leaves, a terminal that is not ours and a full file are errors to handle, not ways to die. Nor may
 * Ctrl-Z stop the front, as the payload would run on unwatched.
 */
static bool take_control_of_signals(void)
{
    static const int ignored[] = {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU, SIGTSTP};
    for (size_t index = 0; index < COUNT_OF(ignored); index++)
        if (signal(ignored[index], SIG_IGN) == SIG_ERR)
            return false;
    sigset_t none;
    sigemptyset(&none);
    return signal(SIGCHLD, SIG_DFL) != SIG_ERR && sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

static bool allow_all_descriptors(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0;
}

/* Pages that go back to the kernel must be faulted in again, and so must a second heap for a thread. */
static void keep_one_heap(void)
{
    enum { SLACK_BYTES = 512 * 1024 };
    /* The sanitizers' allocator refuses these, which costs only time. */
    (void)mallopt(M_TOP_PAD, SLACK_BYTES);
    (void)mallopt(M_TRIM_THRESHOLD, 2 * SLACK_BYTES);
    (void)mallopt(M_ARENA_MAX, 1);
}

int print_text(Text text)
{
    if (write_all(STDOUT_FILENO, text))
        return 0;
    warn_user("cannot write to stdout: %m");
    return EXIT_JAILEXEC_FAILED;
}

int finish_command(Sink *out, bool succeeded, Error *error)
{
    if (!sink_flush(out, -1) && succeeded)
        succeeded = fail(error, "cannot write to stdout: %s", strerror(out->error));
    queue_free(&out->pending);
    if (!succeeded)
        warn_user("%s", error->message);
    return succeeded ? 0 : EXIT_JAILEXEC_FAILED;
}

static bool take_command(Options *options, const char *name)
{
    bool is_named = options->operands.count && equal(options->operands.items[0], name);
    if (is_named)
        options->operands = list_from(options->operands, 1);
    return is_named;
}

int main(int argc, char **argv)
{
    keep_one_heap();
    for (size_t index = 0; index < COUNT_OF(ROLES); index++)
        role_run_if_named(ROLES[index], argc, argv);
    if (!fill_standard_descriptors() || !take_control_of_signals() || !allow_all_descriptors()) {
        warn_user("cannot start: %m");
        return EXIT_JAILEXEC_FAILED;
    }
    json_object_seed(randombytes_random() | 1);

    SCOPED_ARENA arena = {0};
    Options options;
    Error error;
    bool is_valid =
        parse_options(&arena, list_from((StringList){(const char **)argv, (size_t)argc, 0}, 1), &options, &error);
    if (!(is_valid && options.wants_help) && take_command(&options, "hook"))
        return command_hook(&arena, &options, is_valid ? NULL : error.message);
    if (!(is_valid && options.wants_help) && take_command(&options, "shell-prefix"))
        return command_shell_prefix(&arena, &options, is_valid ? NULL : error.message);
    if (!is_valid)
        return refuse_usage(&arena, &options, error.message);
    if (take_command(&options, "help") || options.wants_help)
        return print_text(help_text(&arena, options.operands.count ? options.operands.items[0] : NULL));
    if (options.wants_version)
        return print_text(text_of("jailexec " JAILEXEC_VERSION "\n"));
    for (size_t index = 0; index < COUNT_OF(COMMANDS); index++)
        if (take_command(&options, COMMANDS[index].name))
            return COMMANDS[index].run(&arena, &options);
    options.run.mode = take_command(&options, "check") ? MODE_CHECK : MODE_RUN;
    return command_run(&arena, &options);
}
