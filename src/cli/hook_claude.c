#include "cli/hook_claude.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "cli/commands.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMMAND_LINE_BYTES_MAX = 1 << 20 };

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

/* If a client ever leaves its own ending off, the line ends with the model's text. That must not choose a file. */
static bool is_folder_file(Arena *arena, const char *path)
{
    const char *folders[] = {"/tmp", nonempty_variable("TMPDIR"), nonempty_variable("CLAUDE_CODE_TMPDIR")};
    if (*path != '/' || !glob_matches("claude-*-cwd", path_name(path)))
        return false;
    for (size_t index = 0; index < COUNT_OF(folders); index++)
        if (folders[index] && equal(path_resolve(arena, "/", folders[index]), path_parent(arena, path)))
            return true;
    return false;
}

/* Reads from the end, as the set-up can hold any shell text. */
ClaudeLine read_claude_line(Arena *arena, const char *line)
{
    const char *end = last_occurrence(line, CLAUDE_SAVES_FOLDER);
    if (!end)
        return (ClaudeLine){0};
    Text rest = text_between(line, end);
    take_suffix(&rest, " < /dev/null");
    const char *command = take_last_word(arena, &rest);
    if (!take_suffix(&rest, "eval ") || (rest.length && !take_suffix(&rest, " ")))
        return (ClaudeLine){0};
    rest = text_of(end + strlen(CLAUDE_SAVES_FOLDER));
    const char *file = take_last_word(arena, &rest);
    return (ClaudeLine){command, file && !rest.length && is_folder_file(arena, file) ? file : NULL};
}

ClaudeLine read_parents_line(Arena *arena)
{
    Text words;
    const char *path = arena_format(arena, "/proc/%d/cmdline", getppid());
    if (!read_file(arena, AT_FDCWD, path, COMMAND_LINE_BYTES_MAX, &words) || !words.length)
        return (ClaudeLine){0};
    const char *before_last = memrchr(words.start, '\0', words.length - 1);
    return read_claude_line(arena, before_last ? before_last + 1 : "");
}

pid_t claude_process(void)
{
    int process = 0;
    const char *number = nonempty_variable("CLAUDE_PID");
    return number && parse_whole(number, 1, INT_MAX, &process) && kill(process, 0) == 0 ? process : 0;
}

bool has_relative_search_path(void)
{
    const char *entry = getenv("PATH");
    while (entry && *entry == '/') {
        entry = strchr(entry, ':');
        entry = entry ? entry + 1 : NULL;
    }
    return entry != NULL;
}

/* The client trims what it reads, so a name that ends in a space would lead it elsewhere. */
static bool can_start_in(Arena *arena, const char *workspace, const char *folder)
{
    const char *real = *folder == '/' ? path_real(arena, folder) : NULL;
    struct stat status;
    return real && equal(real, folder) && path_within(real, workspace) && stat(real, &status) == 0 &&
           S_ISDIR(status.st_mode) && text_trim(text_of(real)).length == strlen(real);
}

void move_claude(Arena *arena, const char *folder_file, const char *workspace, const char *folder)
{
    if (!can_start_in(arena, workspace, folder)) {
        warn_user("the next command starts in %s, as cd lasts only within that folder", workspace);
        folder = workspace;
    }
    SCOPED_FD file = open(folder_file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || !write_all(file, text_of(arena_format(arena, "%s\n", folder))))
        warn_user("cd does not last, as %s cannot be written: %m", folder_file);
}
