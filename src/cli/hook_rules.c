#include "cli/hook_rules.h"

#include "audit/record/json.h"
#include "base/fd.h"
#include "base/path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MANAGED_SETTINGS "/etc/claude-code/managed-settings"

enum { SETTINGS_BYTES_MAX = 16 << 20 };

/* The client also reads the local settings at the top of the repository that it was started in. */
static const char *repository_top(Arena *arena, const char *project)
{
    for (const char *folder = project; !equal(folder, "/"); folder = path_parent(arena, folder))
        if (access(path_resolve(arena, folder, ".git"), F_OK) == 0)
            return folder;
    return project;
}

static StringList settings_files(Arena *arena, const char *project)
{
    const char *moved = getenv("CLAUDE_CONFIG_DIR");
    const char *home = getenv("HOME");
    StringList managed = folder_names(arena, MANAGED_SETTINGS ".d");
    StringList files = {0};
    LIST_ADD(arena, &files, MANAGED_SETTINGS ".json");
    FOR_EACH (name, managed)
        if (ends_with(*name, ".json"))
            LIST_ADD(arena, &files, path_resolve(arena, MANAGED_SETTINGS ".d", *name));
    if (moved && *moved)
        LIST_ADD(arena, &files, arena_format(arena, "%s/settings.json", moved));
    else if (home)
        LIST_ADD(arena, &files, arena_format(arena, "%s/.claude/settings.json", home));
    LIST_ADD(arena, &files, path_resolve(arena, project, ".claude/settings.json"));
    LIST_ADD(arena, &files, path_resolve(arena, project, ".claude/settings.local.json"));
    LIST_ADD(arena, &files, path_resolve(arena, repository_top(arena, project), ".claude/settings.local.json"));
    return files;
}

static const char *with_single_spaces(Arena *arena, Text text)
{
    return list_join(arena, list_split(arena, text_copy(arena, text_trim(text)), " \t"), " ");
}

/* In a rule only "*" is a wildcard, and a backslash escapes only that, a bracket or itself. */
static const char *glob_of(Arena *arena, const char *pattern)
{
    Builder glob = {.arena = arena};
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\' && is_one_of(at[1], "*()\\"))
            builder_add_char(&glob, *at++);
        else if (is_one_of(*at, "?[\\"))
            builder_add_char(&glob, '\\');
        builder_add_char(&glob, *at);
    }
    return builder_string(&glob);
}

static bool rule_matches(Arena *arena, const char *rule, const char *command)
{
    if (!starts_with(rule, "Bash(") || !ends_with(rule, ")"))
        return false;
    const char *pattern = with_single_spaces(arena, text_between(rule + strlen("Bash("), strchr(rule, '\0') - 1));
    bool takes_arguments = ends_with(pattern, ":*") || ends_with(pattern, " *");
    const char *bare = glob_of(arena, arena_copy(arena, pattern, strlen(pattern) - (takes_arguments ? 2 : 0)));
    const char *longer = takes_arguments ? arena_format(arena, "%s *", bare) : bare;
    bool has_operator = strpbrk(bare, "|;&\n") != NULL;
    /* The client finds a rule for one command on any line. */
    if (!has_operator && !strchr(bare, '*'))
        return false;
    /* The client skips comments, assignments and programs such as "timeout". Trying each word covers them all. */
    for (const char *start = command; *start; start++) {
        bool is_start = start == command || (has_operator && is_one_of(start[-1], " \n"));
        if (is_start && (glob_matches(bare, start) || glob_matches(longer, start)))
            return true;
    }
    return false;
}

const char *matching_line_rule(Arena *arena, const char *project, const char *kind, const char *command)
{
    StringList files = settings_files(arena, project);
    command = with_single_spaces(arena, text_of(command));
    FOR_EACH (file, files) {
        /* The client, too, passes over a file that it cannot read or parse. */
        Text text;
        if (!read_file(arena, AT_FDCWD, *file, SETTINGS_BYTES_MAX, &text))
            continue;
        text = text_without_bom(text);
        json_auto_t *settings = json_loadb(text.start, text.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
        const json_t *rules = json_object_get(json_object_get(settings, "permissions"), kind);
        for (size_t index = 0; index < json_array_size(rules); index++) {
            const char *rule = json_string_value(json_array_get(rules, index));
            if (rule && rule_matches(arena, rule, command))
                return arena_string(arena, rule);
        }
    }
    return NULL;
}
