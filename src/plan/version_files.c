#include "plan/version_files.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "settings/reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Patterns of whole keys. */
static const char MISE_CHOICES[] = "tools tools.* alias.* tool_alias.* settings.idiomatic_version_file* "
                                   "settings.legacy_version_file* settings.disable_tools settings.enable_tools "
                                   "settings.experimental";
static const char MISE_PATHS[] = "env._.path* env._.python*";
static const char MISE_CREDENTIALS[] = "*://*@* *token* *secret* *password* *install_env*";

bool read_small_file(Arena *arena, const char *path, Text *content)
{
    struct stat status;
    SCOPED_FD file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    return file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
           read_all(arena, file, 64 * KIB, content);
}

/* Empty if the line has no "=". */
static Text key_of(Text line)
{
    const char *sign = memchr(line.start, '=', line.length);
    return text_trim(text_between(line.start, sign ? sign : line.start));
}

const char *setting_in(Arena *arena, const char *path, const char *key)
{
    Text rest;
    if (!read_small_file(arena, path, &rest))
        return NULL;
    for (rest = text_without_bom(rest); rest.length;) {
        Text line = text_take_line(&rest);
        if (text_is(key_of(line), key))
            return text_copy(arena, text_trim(text_after(line, strcspn(line.start, "=") + 1)));
    }
    return NULL;
}

/* `rest` starts with a quote. */
static Text after_string(Text rest)
{
    char quote = *rest.start;
    const char *triple = quote == '"' ? "\"\"\"" : "'''";
    const char *mark = text_starts_with(rest, triple) ? triple : triple + 2;
    rest = text_after(rest, strlen(mark));
    while (rest.length && !text_starts_with(rest, mark))
        rest = text_after(rest, quote == '"' && *rest.start == '\\' ? 2 : 1);
    /* A long string may end in quotes of its own. */
    while (mark == triple && text_starts_with(text_after(rest, 1), mark))
        rest = text_after(rest, 1);
    return text_after(rest, strlen(mark));
}

/* Takes a heading or a key with its value, by TOML's syntax, in which a value may span lines. Comments are dropped. */
static Text take_statement(Arena *arena, Text *rest)
{
    Builder statement = {.arena = arena};
    for (int depth = 0; rest->length && (depth > 0 || *rest->start != '\n');) {
        char first = *rest->start;
        Text after = is_one_of(first, "\"'") ? after_string(*rest)
                                             : text_after(*rest, first == '#' ? strcspn(rest->start, "\n") : 1);
        if (first != '#')
            builder_add(&statement, (Text){rest->start, rest->length - after.length});
        depth += is_one_of(first, "[{") - is_one_of(first, "]}");
        *rest = after;
    }
    *rest = text_after(*rest, 1);
    return text_trim(builder_text(&statement));
}

static const char *plain_key(Arena *arena, Text key)
{
    return list_join(arena, list_split(arena, text_copy(arena, key), "[]\"' \t"), "");
}

ToolChoices mise_tool_choices(Arena *arena, Text settings)
{
    Builder kept = {.arena = arena};
    bool lacks_choice = false;
    const char *table = "";
    Text heading = text_of(""); /* until the first key of its table is kept */
    for (Text rest = text_without_bom(settings); rest.length;) {
        Text statement = take_statement(arena, &rest);
        if (text_starts_with(statement, "[")) {
            /* Each key is matched together with its heading, so a huge one would cost seconds. */
            if (statement.length > KIB)
                return (ToolChoices){builder_text(&kept), true};
            heading = statement;
            table = arena_format(arena, "%s.", plain_key(arena, heading));
            continue;
        }
        if (!key_of(statement).length)
            continue;
        SCOPED_ARENA scratch = {0};
        const char *key = arena_format(&scratch, "%s%s", table, plain_key(&scratch, key_of(statement)));
        const char *whole = arena_format(&scratch, "%s%s", table, text_copy(&scratch, statement));
        bool chooses = matches_one_of(MISE_CHOICES, key);
        if (chooses && !matches_one_of(MISE_CREDENTIALS, lower_case(&scratch, whole))) {
            builder_format(&kept, "%s\n%s\n", text_copy(&scratch, heading), text_copy(&scratch, statement));
            heading = text_of("");
        } else {
            lacks_choice |= chooses || matches_one_of(MISE_PATHS, key);
        }
    }
    return (ToolChoices){builder_text(&kept), lacks_choice};
}

/* Only a version's name comes of the file. */
static const char *version_in(Arena *arena, const char *folder, const char *name)
{
    Text content;
    if (!read_small_file(arena, path_resolve(arena, folder, name), &content) || content.length > KIB)
        return NULL;
    return list_join(arena, list_split(arena, content.start, " \t\r\n"), ":");
}

PyenvChoice pyenv_choice(Arena *arena, const Toolchain *toolchain, const char *workspace, const char *start)
{
    if (!toolchain->pyenv)
        return (PyenvChoice){0};
    PyenvChoice choice = {.version = getenv("PYENV_VERSION")};
    for (const char *folder = start; !choice.version && !equal(folder, "/"); folder = path_parent(arena, folder)) {
        choice.version = version_in(arena, folder, ".python-version");
        choice.is_from_above = choice.version && !path_within(folder, workspace);
    }
    choice.version = choice.version ? choice.version : version_in(arena, toolchain->pyenv, "version");
    if (!choice.version || strchr(choice.version, '/'))
        return (PyenvChoice){0};
    const char *programs = arena_format(arena, "%s/versions/%s/bin", toolchain->pyenv, choice.version);
    choice.programs = access(programs, X_OK) == 0 ? programs : NULL;
    return choice;
}
