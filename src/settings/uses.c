#include "settings/uses.h"

#include "base/path.h"
#include "settings/packages.h"

enum { USES_MAX = 256, NAME_BYTES_MAX = 64, WORD_BYTES_MAX = 512, FOLDER_BYTES_MAX = 4096 };

static const char OFFLINE_COMMANDS[] =
    "run run-script test start config list ls freeze fmt env version help uninstall remove --version -v -V --help -h";

static bool has_word(StringList words, const char *patterns)
{
    FOR_EACH (word, words)
        if (matches_one_of(patterns, *word))
            return true;
    return false;
}

static void add_once(Arena *arena, StringList *list, const char *word)
{
    if (list->count < USES_MAX && strlen(word) <= WORD_BYTES_MAX && !list_contains(*list, word))
        LIST_ADD(arena, list, arena_string(arena, word));
}

/* The key that "git config" with these arguments looks up in the caller's settings, or NULL. */
static const char *key_asked_for(StringList arguments)
{
    const char *key = NULL;
    if (has_word(arguments, "--local --worktree -f --file* --blob* --unset* --remove-section --get-regexp"))
        return NULL;
    for (size_t at = 0; at < arguments.count; at++) {
        const char *word = arguments.items[at];
        at += is_word_in(word, "-t --type --default");
        if (*word == '-' || equal(word, "get"))
            continue;
        if (key)
            return NULL; /* with a value, it sets the key */
        key = word;
    }
    return key && strchr(key, '.') ? key : NULL;
}

/* A copy of `use` is kept. An override counts only if every such use had it. */
static void add_git_use(Arena *arena, ToolUses *uses, GitUse use)
{
    FOR_EACH (known, uses->git) {
        if (!equal(known->command, use.command) || !equal(known->folder, use.folder))
            continue;
        size_t kept = 0;
        FOR_EACH (key, known->overrides)
            if (list_contains(use.overrides, *key))
                known->overrides.items[kept++] = *key;
        known->overrides.count = kept;
        return;
    }
    if (uses->git.count == USES_MAX || strlen(use.command) > NAME_BYTES_MAX || strlen(use.folder) > FOLDER_BYTES_MAX)
        return;
    GitUse copy = {arena_string(arena, use.command), arena_string(arena, use.folder)};
    FOR_EACH (key, use.overrides)
        if (strlen(*key) <= NAME_BYTES_MAX && copy.overrides.count < USES_MAX)
            LIST_ADD(arena, &copy.overrides, arena_string(arena, *key));
    LIST_ADD(arena, &uses->git, copy);
}

/* An alias needs no care: git starts itself again with what the alias stands for. */
static void note_git(Arena *arena, ToolUses *uses, StringList words, const char *folder)
{
    SCOPED_ARENA scratch = {0};
    GitUse use = {.folder = folder};
    size_t at = 1;
    for (; at + 1 < words.count && *words.items[at] == '-'; at++) {
        const char *option = words.items[at];
        const char *value = is_word_in(option, "-C -c --git-dir --work-tree --namespace") ? words.items[++at] : "";
        if (equal(option, "-C") && strlen(use.folder) <= FOLDER_BYTES_MAX)
            use.folder = path_resolve(&scratch, use.folder, value);
        else if (equal(option, "-c"))
            LIST_ADD(&scratch, &use.overrides, lower_case(&scratch, arena_copy(&scratch, value, strcspn(value, "="))));
    }
    if (at >= words.count || !path_within_any(use.folder, uses->folders))
        return;
    use.command = words.items[at];
    StringList rest = list_from(words, at + 1);
    const char *key = equal(use.command, "config") ? key_asked_for(rest) : NULL;
    if (key)
        add_once(arena, &uses->git_keys, key);
    bool only_lists = equal(use.command, "tag") &&
                      (!rest.count || has_word(rest, "-l --list -d --delete -v -n* --contains --points-at --sort*"));
    if (only_lists || has_word(rest, "--dry-run --help --abort"))
        return;
    if (has_word(rest, "--no-gpg-sign --no-sign --ff-only"))
        list_extend(&scratch, &use.overrides, list_split(&scratch, "commit.gpgsign tag.gpgsign", " "));
    add_git_use(arena, uses, use);
}

void note_tool_use(Arena *arena, ToolUses *uses, StringList argv, const char *folder)
{
    if (argv.count)
        add_once(arena, &uses->programs, argv.items[0]);
    if (argv.count > 2 && starts_with(path_name(argv.items[0]), "python") && equal(argv.items[1], "-m"))
        argv = list_from(argv, 2);
    const char *name = argv.count ? path_name(argv.items[0]) : "";
    if (equal(name, "git")) {
        note_git(arena, uses, argv, folder);
        return;
    }
    /* Some fetch whatever a build needs. */
    bool is_offline = argv.count > 1 && is_word_in(argv.items[1], OFFLINE_COMMANDS) &&
                      !(is_word_in(name, "cargo go uv mvn") && is_word_in(argv.items[1], "run test"));
    if (!is_offline && uses->package_managers.count < USES_MAX && strlen(name) <= NAME_BYTES_MAX &&
        !list_contains(uses->package_managers, name) && is_package_manager(name))
        LIST_ADD(arena, &uses->package_managers, arena_string(arena, name));
}
