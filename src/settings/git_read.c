#include "settings/git.h"

#include "base/path.h"
#include "base/process.h"

#include <stdlib.h>

/* Git gives up at this depth too. */
enum { INCLUDE_DEPTH_MAX = 10, FILES_MAX = 100, VARIABLE_SETTINGS_MAX = 1000 };

typedef struct {
    Reader *reader;
    unsigned files;
} Walk;

const char *git_whole_condition(const Reader *reader, const char *condition, const char *folder)
{
    if (!starts_with(condition, "gitdir"))
        return condition;
    const char *pattern = strchrnul(condition, ':');
    pattern += *pattern == ':';
    bool is_relative = starts_with(pattern, "~/") || starts_with(pattern, "./");
    const char *start = !is_relative ? (*pattern == '/' ? "" : "**/") : *pattern == '~' ? reader->scope->home : folder;
    return arena_format(reader->arena, "%.*s%s%s%s", (int)(pattern - condition), condition, start,
                        pattern + is_relative, ends_with(pattern, "/") ? "**" : "");
}

static void add_file(Walk *walk, const char *path, bool is_trusted, int depth, GitItems *items)
{
    Reader *reader = walk->reader;
    Arena *arena = reader->arena;
    Found file = find_file(reader, path);
    Entries entries = {0};
    if (file.path && (depth > INCLUDE_DEPTH_MAX || ++walk->files > FILES_MAX)) {
        note_source(reader, (Source){SOURCE_UNREAD, "git", file.path, "git's settings include too many files"});
        return;
    }
    file.is_trusted = file.is_trusted && is_trusted;
    if (!read_entries(reader, file, FORMAT_GIT, "git", &entries))
        return;
    FOR_EACH (entry, entries) {
        const char *key = entry->key.items[0];
        GitItem item = {{key, entry->value}, file.path, file.is_trusted};
        bool is_conditional = glob_matches("includeif.*.path", key);
        if (!entry->value || (!is_conditional && !equal(key, "include.path"))) {
            LIST_ADD(arena, items, item);
            continue;
        }
        const char *named = starts_with(entry->value, "~/") ? expand_path(reader, entry->value) : entry->value;
        named = *named == '/' ? named : arena_format(arena, "%s/%s", path_parent(arena, path), named);
        add_file(walk, named, file.is_trusted, depth + 1, is_conditional ? &item.included : items);
        if (!is_conditional)
            continue;
        const char *condition = text_copy(arena, text_between(strchr(key, '.') + 1, strrchr(key, '.')));
        item.condition = git_whole_condition(reader, condition, path_parent(arena, file.path));
        LIST_ADD(arena, items, item);
    }
}

const char *git_plain_key(Arena *arena, const char *key)
{
    const char *first = strchr(key, '.');
    const char *last = strrchr(key, '.');
    return arena_format(arena, "%s%.*s%s", lower_case(arena, text_copy(arena, text_between(key, first))),
                        (int)(last - first), first, lower_case(arena, last));
}

static void add_override(Arena *arena, const char *key, const char *value, const char *origin, GitItems *items)
{
    if (strchr(key, '.'))
        LIST_ADD(arena, items, (GitItem){{git_plain_key(arena, key), value}, origin, true, .is_override = true});
}

/* Git quotes a word as a shell does, with ' and ! outside the quotes. NULL if no such word starts at `*at`. */
static const char *take_quoted(Arena *arena, const char **at)
{
    Builder word = {.arena = arena};
    for (const char *end; **at == '\'' && (end = strchr(*at + 1, '\''));) {
        builder_add(&word, text_between(*at + 1, end));
        *at = end + 1;
        if (**at != '\\' || !is_one_of((*at)[1], "'!"))
            return builder_string(&word);
        builder_add_char(&word, (*at)[1]);
        *at += 2;
    }
    return NULL;
}

/* "git -c" passes its settings on to hooks and aliases as 'KEY'='VALUE', or in older releases as 'KEY=VALUE'. */
static void add_parameters(Arena *arena, GitItems *items)
{
    const char *at = nonempty_variable("GIT_CONFIG_PARAMETERS");
    for (const char *key; at && (key = take_quoted(arena, &at)); at += strspn(at, " \t\n")) {
        const char *value = strchr(key, '=');
        if (*at == '=') {
            at++;
            value = take_quoted(arena, &at);
        } else if (value) {
            key = text_copy(arena, text_between(key, value++));
        }
        add_override(arena, key, value, "GIT_CONFIG_PARAMETERS", items);
    }
}

static void add_variables(Arena *arena, GitItems *items)
{
    const char *count = nonempty_variable("GIT_CONFIG_COUNT");
    for (unsigned index = 0; count && index < strtoul(count, NULL, 10) && index < VARIABLE_SETTINGS_MAX; index++) {
        const char *origin = arena_format(arena, "GIT_CONFIG_KEY_%u", index);
        const char *key = nonempty_variable(origin);
        const char *value = getenv(arena_format(arena, "GIT_CONFIG_VALUE_%u", index));
        if (key && value)
            add_override(arena, key, value, origin, items);
    }
    add_parameters(arena, items);
    const char *templates = getenv("GIT_TEMPLATE_DIR");
    if (templates)
        LIST_ADD(arena, items, (GitItem){{"init.templatedir", templates}, "GIT_TEMPLATE_DIR", true});
}

/* What git uses where no setting says otherwise. */
static void add_defaults(Reader *reader, GitItems *items)
{
    static const GitSetting files[] = {{"core.excludesfile", "$XDG_CONFIG_HOME/git/ignore"},
                                       {"core.attributesfile", "$XDG_CONFIG_HOME/git/attributes"}};
    const char *email = nonempty_variable("EMAIL");
    if (email)
        LIST_ADD(reader->arena, items, (GitItem){{"user.email", email}, "EMAIL", true});
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        const char *path = expand_path(reader, files[index].value);
        if (find_file(reader, path).path)
            LIST_ADD(reader->arena, items, (GitItem){{files[index].key, path}, path, true});
    }
}

GitItems read_git_settings(Reader *reader)
{
    Walk walk = {reader};
    GitItems items = {0};
    const char *system = getenv("GIT_CONFIG_SYSTEM");
    const char *global = getenv("GIT_CONFIG_GLOBAL");
    const char *skips_system = nonempty_variable("GIT_CONFIG_NOSYSTEM");
    add_defaults(reader, &items);
    if (!skips_system || is_word_in(lower_case(reader->arena, skips_system), "0 false no off"))
        add_file(&walk, system ? system : "/etc/gitconfig", true, 0, &items);
    if (!global)
        add_file(&walk, expand_path(reader, "$XDG_CONFIG_HOME/git/config"), true, 0, &items);
    add_file(&walk, global ? global : expand_path(reader, "~/.gitconfig"), true, 0, &items);
    add_variables(reader->arena, &items);
    return items;
}

bool git_pattern_matches(Arena *arena, const char *pattern, const char *path)
{
    StringList wanted = list_split(arena, pattern, "/");
    StringList parts = list_split(arena, path, "/");
    /* matched[n] says whether the pattern so far matches the first n parts. */
    bool *matched = arena_alloc(arena, parts.count + 1, sizeof *matched);
    matched[0] = true;
    FOR_EACH (each, wanted) {
        if (equal(*each, "**")) {
            for (size_t count = 1; count <= parts.count; count++)
                matched[count] = matched[count] || matched[count - 1];
            continue;
        }
        for (size_t count = parts.count; count; count--)
            matched[count] = matched[count - 1] && glob_matches(*each, parts.items[count - 1]);
        matched[0] = false;
    }
    return matched[parts.count];
}

bool git_folder_matches(Arena *arena, const char *condition, const char *git_folder)
{
    if (starts_with(condition, "gitdir/i:"))
        return git_pattern_matches(arena, lower_case(arena, strchr(condition, ':') + 1), lower_case(arena, git_folder));
    return starts_with(condition, "gitdir:") && git_pattern_matches(arena, strchr(condition, ':') + 1, git_folder);
}
