#include "cli/hook_line.h"

#include "base/fd.h"
#include "base/path.h"
#include "cli/hook_claude.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    COMMAND_BYTES_MAX = 100 * 1024,
    LINE_BYTES_MAX = 120 * 1024, /* the kernel takes 128 KiB in one argument, and the client adds to it */
    PARSED_BYTES_MAX = 10000,    /* Claude Code does not parse longer text, and then misses its rules for files */
    STORED_SECONDS = 7 * 86400,  /* the client may wait long for the person before it runs the line */
};

/* Codex applies no rule to a text that has a backslash outside quotes, so a quote is not written as '\''. */
static void add_word(Builder *line, const char *word)
{
    const char *usual = shell_quote(line->arena, word);
    if (!strchr(word, '\'')) {
        builder_format(line, " %s", usual);
        return;
    }
    builder_add_string(line, " '");
    for (const char *at = word; *at; at++)
        builder_add(line, *at == '\'' ? text_of("'\"'\"'") : (Text){at, 1});
    builder_add_char(line, '\'');
}

/* `option` and `value` hand the command to jailexec. */
static Text compose(Arena *arena, const HookClient *client, StringList words, const char *option, const char *value,
                    const char *command)
{
    Builder run = {.arena = arena};
    FOR_EACH (word, words)
        add_word(&run, *word);
    add_word(&run, option);
    add_word(&run, value);
    /* The person's shell may have an alias or a function named exit. */
    if (client->follows_cd && list_contains(words, "--conversation") && !has_relative_search_path())
        return text_of(arena_format(arena, "%s; 'exit'; exec false\n%s", run.bytes + 1, command));
    /* A shell that is interactive, or has execfail set, goes on after an exec that failed. */
    if (!client->wraps_unquoted)
        return text_of(arena_format(arena, "exec%s || exit %d\n%s", run.bytes, EXIT_JAILEXEC_FAILED, command));
    /*
     * A bare ")" in the command would close the client's subshell, and what follows it would run on the host. An exec
     * would skip that subshell's exit trap, which the client reports as an error.
     */
    builder_add_string(&run, "; exit\nbash -c");
    add_word(&run, command);
    return text_trim(builder_text(&run));
}

void remove_old_files(Arena *arena, const char *folder)
{
    StringList names = folder_names(arena, folder);
    FOR_EACH (name, names) {
        const char *path = path_resolve(arena, folder, *name);
        struct stat status;
        if (lstat(path, &status) == 0 && time(NULL) - status.st_mtime > STORED_SECONDS)
            (void)unlink(path);
    }
}

/* No jail shows the state folder, so the text cannot be changed before it runs. Returns the path, or NULL. */
static const char *store_command(Arena *arena, const char *state, const char *command, Error *error)
{
    const char *folder = path_resolve(arena, state, "commands");
    const char *path = arena_format(arena, "%s/%08x%08x.sh", folder, randombytes_random(), randombytes_random());
    remove_old_files(arena, folder);
    SCOPED_FD file =
        make_private_folders(arena, folder) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file >= 0 && write_all(file, text_of(command)))
        return path;
    error_set_errno(error, "the command is too long for one line, and cannot be stored in %s", folder);
    return NULL;
}

static bool make_line(Arena *arena, const HookClient *client, StringList words, const char *command, const char *state,
                      Text *line, Error *error)
{
    static const char too_long[] = "the command is over 100 KiB; write long text to a file in parts";
    if (strlen(command) > COMMAND_BYTES_MAX)
        return fail(error, too_long);
    *line = compose(arena, client, words, "-c", command, command);
    if (line->length > PARSED_BYTES_MAX && state) {
        const char *file = store_command(arena, state, command, error);
        if (file)
            *line = compose(arena, client, words, "--code", file, command);
        else if (line->length > LINE_BYTES_MAX)
            return false;
    }
    if (line->length > LINE_BYTES_MAX)
        return fail(error, too_long);
    return utf8_valid_length(*line) == line->length || fail(error, "a path is not UTF-8");
}

const char *hook_line(Arena *arena, const HookClient *client, StringList options, const char *command,
                      const char *state, Error *error)
{
    const char *self = path_real(arena, "/proc/self/exe");
    StringList words = {0};
    Text line;
    if (!self) {
        error_set_errno(error, "cannot find jailexec's own program");
        return NULL;
    }
    LIST_ADD(arena, &words, self);
    list_extend(arena, &words, options);
    return make_line(arena, client, words, command, state, &line, error) ? text_copy(arena, line) : NULL;
}
