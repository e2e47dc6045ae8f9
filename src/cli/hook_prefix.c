/*
 * Claude Code hands the prefix one shell line. For a command of the model's it is
 *
 *     SET-UP && eval 'COMMAND' < /dev/null && pwd -P >| FILE
 *
 * and only COMMAND runs, in the jail. The person's hooks and MCP servers come the same way, and belong on the host.
 */
#include "cli/hook_prefix.h"

#include "base/fd.h"
#include "base/path.h"
#include "cli/commands.h"
#include "cli/hook_guards.h"
#include "cli/hook_options.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char SAVES_FOLDER[] = " && pwd -P >| ";
static const char ESCAPED_QUOTE[] = "'\"'\"'";

/* Removes `suffix` from the text if it ends so. */
static bool take_suffix(Text *text, const char *suffix)
{
    size_t length = strlen(suffix);
    bool is_there = text->length >= length && memcmp(text_end(*text) - length, suffix, length) == 0;
    text->length -= is_there ? length : 0;
    return is_there;
}

static const char *last_occurrence(const char *string, const char *part)
{
    const char *last = NULL;
    for (const char *at = strstr(string, part); at; at = strstr(at + 1, part))
        last = at;
    return last;
}

static const char *unescape_quotes(Arena *arena, Text quoted)
{
    Builder word = {.arena = arena};
    while (quoted.length) {
        builder_add_char(&word, *quoted.start);
        quoted = text_after(quoted, *quoted.start == '\'' ? strlen(ESCAPED_QUOTE) : 1);
    }
    return builder_string(&word);
}

/* Removes the last word from `line`, and returns its value; NULL unless it is plain or in single quotes. */
static const char *take_last_word(Arena *arena, Text *line)
{
    bool is_quoted = take_suffix(line, "'");
    const char *end = text_end(*line);
    if (!is_quoted) {
        while (line->length && !is_one_of(text_end(*line)[-1], " \t\n'\"\\$`;&|<>()"))
            line->length--;
        return text_copy(arena, text_between(text_end(*line), end));
    }
    do {
        while (line->length && text_end(*line)[-1] != '\'')
            line->length--;
    } while (take_suffix(line, ESCAPED_QUOTE));
    Text quoted = text_between(text_end(*line), end);
    return take_suffix(line, "'") ? unescape_quotes(arena, quoted) : NULL;
}

/* Reads from the end, as the set-up can hold any shell text. NULL if the line has another form. */
static const char *command_in(Arena *arena, const char *line)
{
    const char *end = last_occurrence(line, SAVES_FOLDER);
    if (!end)
        return NULL;
    Text rest = text_between(line, end);
    take_suffix(&rest, " < /dev/null");
    const char *command = take_last_word(arena, &rest);
    return take_suffix(&rest, "eval ") && (!rest.length || take_suffix(&rest, " ")) ? command : NULL;
}

/*
 * The form of the line and the variable must agree. The model cannot set the variable, which ends in "_agent" for its
 * own commands.
 */
static bool is_for_the_host(const char *line)
{
    const char *caller = getenv("AI_AGENT");
    return caller && starts_with(caller, "claude-code") && ends_with(caller, "_harness") && !strstr(line, SAVES_FOLDER);
}

/* Runs the line as the client would without a prefix. Returns only on failure. */
static void run_on_the_host(const char *line, Error *error)
{
    /* A signal that we ignore would stay ignored in the new program. */
    for (int number = 1; number <= SIGSYS; number++) {
        if (number != SIGKILL && number != SIGSTOP && signal(number, SIG_DFL) == SIG_ERR) {
            error_set_errno(error, "cannot reset the signals");
            return;
        }
    }
    execl("/bin/sh", "/bin/sh", "-c", line, NULL);
    error_set_errno(error, "cannot run /bin/sh");
}

/*
 * The prefix is not told the project's folder. But FILE is never written, so the client stays there, unless it enters
 * one of its worktrees. git can work in those only if the workspace holds the repository too.
 */
static const char *project_around(Arena *arena, const char *here)
{
    const char *parent = path_parent(arena, here);
    const char *top = path_parent(arena, path_parent(arena, parent));
    return ends_with(parent, "/" CLAUDE_WORKTREES) && access(path_resolve(arena, top, ".git"), F_OK) == 0 ? top : here;
}

static bool prepare_run(Arena *arena, Options *given, const char *command, Options *options, Error *error)
{
    StringList words = {0};
    const char *here = path_real(arena, ".");
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    if (!choose_hook_options(arena, hook_client("claude-code"), project_around(arena, here), given, &words, options,
                             error))
        return false;
    options->run.start = here;
    options->run.mode = MODE_RUN;
    options->code = command;
    SCOPED_FD nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0) || fail_errno(error, "cannot open /dev/null");
}

/* The line may be one of the person's own hooks, and any other status would allow what that hook should stop. */
static int refuse(const char *message)
{
    warn_user("%s", message);
    return EXIT_BLOCKS;
}

int command_shell_prefix(Arena *arena, Options *options, const char *usage_error)
{
    Error error;
    Options run;
    if (usage_error)
        return refuse(usage_error);
    if (options->operands.count || options->after_separator.count != 1)
        return refuse("write: jailexec shell-prefix [OPTION...] -- \"$1\"");
    const char *line = options->after_separator.items[0];
    if (is_for_the_host(line)) {
        run_on_the_host(line, &error);
        return refuse(error.message);
    }
    const char *command = command_in(arena, line);
    if (!command)
        return refuse("nothing ran, as this is not a line of Claude Code's that jailexec knows; "
                      "use 'jailexec hook claude-code' in place of the shell prefix");
    return prepare_run(arena, options, command, &run, &error) ? command_run(arena, &run) : refuse(error.message);
}
