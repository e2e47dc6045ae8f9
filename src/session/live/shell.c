#include "session/live/shell.h"

#include "base/map.h"
#include "session/live/fields.h"

#include <limits.h>

enum { STACK_MAX = 64 };

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* This variable switches bash's POSIX mode on, in which some names of functions are errors. */
#define POSIX_MODE "$POSIXLY_CORRECT"

/* Each new bash has its own of these. */
static const char BASHS_OWN[] =
    "_ BASH BASHOPTS BASHPID BASH_ALIASES BASH_ARGC BASH_ARGV BASH_ARGV0 BASH_CMDS BASH_COMMAND BASH_EXECUTION_STRING "
    "BASH_JAILEXEC BASH_LINENO BASH_LOADABLES_PATH BASH_MONOSECONDS BASH_SOURCE BASH_SUBSHELL BASH_VERSINFO "
    "BASH_VERSION BASH_XTRACEFD COMP_WORDBREAKS DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HISTCMD "
    "LINENO PIPESTATUS PPID PWD RANDOM SECONDS SHELLOPTS SHLVL SRANDOM UID";

/* In the order in which they are restored. An alias would change a function as it is read. */
static const char *const PARTS[] = {"umask", "stack", "functions", "options", "aliases", POSIX_MODE, "status"};

static void add_variable(Arena *arena, ShellState *shell, Text name, const char *script)
{
    const char *key = arena_format(arena, "$%.*s", (int)name.length, name.start);
    bool is_set_option = equal(key, POSIX_MODE) && starts_with(script, "declare -- ");
    if (name.length && !key[1 + strspn(key + 1, NAME_LETTERS)] && !is_word_in(key + 1, BASHS_OWN) && !is_set_option)
        LIST_ADD(arena, &shell->entries, (ShellEntry){key, script});
}

/* As bash would print it. Where it would not, the variable is restored needlessly, and no harm is done. */
ShellState shell_of_environment(Arena *arena, StringList environment)
{
    ShellState shell = {0};
    FOR_EACH (variable, environment) {
        Text name = {*variable, strcspn(*variable, "=")};
        Builder script = {.arena = arena};
        builder_format(&script, "declare -x %.*s=\"", (int)name.length, name.start);
        for (const char *letter = text_end(name) + 1; *letter; letter++)
            builder_format(&script, "%s%c", is_one_of(*letter, "\"$`\\") ? "\\" : "", *letter);
        builder_add_string(&script, "\"\n");
        add_variable(arena, &shell, name, builder_string(&script));
        shell.folder = text_is(name, "PWD") ? text_end(name) + 1 : shell.folder;
    }
    return shell;
}

const char *shell_entry(const ShellState *shell, const char *name)
{
    FOR_EACH (entry, shell->entries)
        if (equal(entry->name, name))
            return entry->script;
    return NULL;
}

bool shell_is_new(const ShellState *shell)
{
    return !shell_entry(shell, "options");
}

static Map index_of(Arena *arena, const ShellState *shell)
{
    Map map = {0};
    FOR_EACH (entry, shell->entries)
        map_put(arena, &map, entry->name, entry);
    return map;
}

/* A part that was never saved is empty. */
static bool is_among(const ShellEntry *entry, const Map *others)
{
    const ShellEntry *other = map_get(others, entry->name);
    return equal(other ? other->script : "", entry->script);
}

const char *shell_restoring(Arena *arena, const ShellState *first, const ShellState *shell, StringList variables)
{
    Map inherited = index_of(arena, first);
    Map wanted = index_of(arena, shell);
    Builder script = {.arena = arena};
    FOR_EACH (entry, first->entries)
        if (!is_among(entry, &wanted))
            builder_format(&script, "unset -v %s\n", entry->name + 1);
    /* Bash has complained of a locale that is not installed once already. */
    builder_add_string(&script, "{ :\n");
    FOR_EACH (entry, shell->entries)
        if (*entry->name == '$' && !is_among(entry, &inherited) && !equal(entry->name, POSIX_MODE))
            builder_add_string(&script, entry->script);
    builder_add_string(&script, "} 2>&-\n");
    FOR_EACH (variable, variables)
        builder_format(&script, "export %s\n", shell_quote(arena, *variable));
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
        const ShellEntry *entry = map_get(&wanted, PARTS[part]);
        builder_add_string(&script, entry ? entry->script : "");
    }
    return builder_string(&script);
}

/* Before bash 5.2, a value's newlines are printed as they are, within its quotes. */
static Text take_declaration(Text *rest)
{
    char quote = '\0';
    bool has_escapes = true;
    size_t length = 0;
    for (bool has_ended = false; !has_ended && length < rest->length; length++) {
        char letter = rest->start[length];
        if (letter == '\\' && has_escapes && length + 1 < rest->length) {
            length++;
        } else if (quote ? letter == quote : is_one_of(letter, "\"'")) {
            has_escapes = quote || letter == '"' || (length && rest->start[length - 1] == '$');
            quote = (char)(quote ? '\0' : letter);
        }
        has_ended = letter == '\n' && !quote;
    }
    Text declaration = {rest->start, length};
    *rest = text_after(*rest, length);
    return declaration;
}

/* A variable that comes again is the one that a function's local variable has hidden. */
static void keep_outermost(Arena *arena, ShellState *shell)
{
    Map last = index_of(arena, shell);
    ShellState kept = {shell->folder};
    FOR_EACH (entry, shell->entries)
        if (map_get(&last, entry->name) == entry)
            LIST_ADD(arena, &kept.entries, *entry);
    *shell = kept;
}

/* Each is "declare -FLAGS NAME" and, if it has a value, "=" and that. */
static void add_variables(Arena *arena, Text all, ShellState *shell)
{
    while (all.length) {
        const char *script = text_copy(arena, take_declaration(&all));
        const char *name = starts_with(script, "declare -") ? strchr(script + strlen("declare -"), ' ') : NULL;
        if (name)
            add_variable(arena, shell, (Text){name + 1, strcspn(name + 1, "=\n")}, script);
    }
}

static const char *script_of(Arena *arena, const char *part, Text value)
{
    if (equal(part, "options"))
        return arena_format(arena, "IFS=: eval 'shopt -u $BASHOPTS'; shopt -s %s\n",
                            list_join(arena, list_split(arena, value.start, ":"), " "));
    /* It may have been on when one of them was defined. */
    if (equal(part, "functions") && value.length)
        return arena_format(arena, "shopt -s extglob\n%s", value.start);
    const char *script = equal(part, "stack") ? "" : text_copy(arena, value);
    for (unsigned count = 0; equal(part, "stack") && value.length && count < STACK_MAX; count++)
        script = arena_format(arena, "pushd -n -- %s >/dev/null\n%s",
                              text_copy(arena, utf8_prefix(text_take_line(&value), PATH_MAX)), script);
    return script;
}

bool shell_read(Arena *arena, Text saved, ShellState *shell)
{
    Text name;
    Text value;
    *shell = (ShellState){0};
    while (!shell->folder && take_field(&saved, &name, &value)) {
        if (text_is(name, "variables"))
            add_variables(arena, value, shell);
        else if (text_is(name, "folder"))
            shell->folder = arena_copy(arena, value.start, value.length ? value.length - 1 : 0);
        else if (is_word_in(name.start, "options umask stack functions aliases") && !shell_entry(shell, name.start))
            LIST_ADD(arena, &shell->entries, (ShellEntry){text_copy(arena, name), script_of(arena, name.start, value)});
    }
    keep_outermost(arena, shell);
    return shell->folder;
}

ShellEntry shell_status(Arena *arena, int status)
{
    return (ShellEntry){"status", arena_format(arena, "\\builtin return %d\n", status)};
}

static bool is_assigned(const char *entry, StringList variables)
{
    FOR_EACH (variable, variables)
        if (*entry == '$' && text_is((Text){*variable, strcspn(*variable, "=")}, entry + 1))
            return true;
    return false;
}

ShellState shell_changes(Arena *arena, const ShellState *before, const ShellState *after, StringList variables)
{
    Map earlier = index_of(arena, before);
    Map later = index_of(arena, after);
    ShellState changes = {0};
    FOR_EACH (entry, after->entries)
        if (!is_among(entry, &earlier) && !is_assigned(entry->name, variables))
            LIST_ADD(arena, &changes.entries, *entry);
    FOR_EACH (entry, before->entries)
        if (*entry->name == '$' && !map_get(&later, entry->name) && !is_assigned(entry->name, variables))
            LIST_ADD(arena, &changes.entries, (ShellEntry){entry->name});
    return changes;
}

static size_t add_copy(Arena *arena, ShellState *shell, const ShellEntry *entry)
{
    LIST_ADD(arena, &shell->entries,
             (ShellEntry){arena_string(arena, entry->name), arena_string(arena, entry->script)});
    return strlen(entry->script);
}

bool shell_with_changes(Arena *arena, const ShellState *shell, const ShellState *changes, ShellState *merged)
{
    SCOPED_ARENA scratch = {0};
    Map changed = index_of(&scratch, changes);
    size_t bytes = 0;
    *merged = (ShellState){arena_string(arena, changes->folder ? changes->folder : shell->folder)};
    FOR_EACH (entry, shell->entries)
        if (!map_get(&changed, entry->name))
            bytes += add_copy(arena, merged, entry);
    FOR_EACH (entry, changes->entries)
        if (entry->script)
            bytes += add_copy(arena, merged, entry);
    return bytes <= SHELL_BYTES_MAX;
}
