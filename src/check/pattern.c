#include "check/pattern.h"

#include "check/command/arguments.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

enum { PIECE_MAX = 2 * NAME_MAX };

/* One component of a path, or one alternative of a word. A longer one is cut, and no file has such a name. */
typedef struct {
    char text[PIECE_MAX + 1];
} Piece;

/* Returns what follows the piece and its separator. */
static const char *take_piece(const char *rest, const char *separators, Piece *piece)
{
    size_t length = strcspn(rest, separators);
    *(char *)mempcpy(piece->text, rest, length < PIECE_MAX ? length : PIECE_MAX) = '\0';
    return rest + length + (rest[length] != '\0');
}

typedef enum { AS_WRITTEN, EXPANDED, EXPANDED_IF_SPECIFIC } Wildcards;

static bool component_matches(const char *pattern, const char *name, Wildcards wildcards)
{
    if (glob_matches(pattern, name))
        return true;
    size_t literal_length = strcspn(name, "*?[");
    /* "*" could match any file, but does not count as naming one that a rule lists without a folder. */
    if (wildcards == AS_WRITTEN || !name[literal_length] || (wildcards == EXPANDED_IF_SPECIFIC && !literal_length))
        return false;
    return fnmatch(name, pattern, FNM_PERIOD) == 0;
}

static bool components_match(const char *pattern, const char *path, Wildcards wildcards)
{
    Piece wanted;
    Piece name;
    while (*pattern) {
        pattern = take_piece(pattern, "/", &wanted);
        if (equal(wanted.text, "**")) {
            for (; *pattern && *path; path = take_piece(path, "/", &name))
                if (components_match(pattern, path, wildcards))
                    return true;
            return !*pattern;
        }
        if (!*path)
            return false;
        path = take_piece(path, "/", &name);
        if (!component_matches(wanted.text, name.text, wildcards))
            return false;
    }
    return !*path;
}

/* The folder is a real name, so wildcard characters in it mean themselves. */
static bool matches_below(const char *folder, const char *pattern, const char *path, Wildcards wildcards)
{
    if (*path++ != '/')
        return false;
    /* Most patterns differ from the path in their first letter. */
    char first = *(folder[1] ? folder + 1 : pattern + (*pattern == '/'));
    if (first != *path && isalnum((unsigned char)first) && isalnum((unsigned char)*path))
        return false;
    Piece wanted;
    Piece name;
    for (folder++; *folder;) {
        folder = take_piece(folder, "/", &wanted);
        path = take_piece(path, "/", &name);
        if (!equal(wanted.text, name.text) &&
            (wildcards == AS_WRITTEN || fnmatch(name.text, wanted.text, FNM_PERIOD) != 0))
            return false;
    }
    return components_match(pattern + (*pattern == '/'), path, wildcards);
}

static bool path_matches(const CheckContext *context, const char *pattern, const char *path, bool expands)
{
    Wildcards wildcards = expands ? EXPANDED : AS_WRITTEN;
    if (*pattern == '/')
        return matches_below("/", pattern, path, wildcards);
    if (*pattern == '~' && (!pattern[1] || pattern[1] == '/'))
        return matches_below(context->home, pattern + 1, path, wildcards);
    if (*pattern == '.' && (!pattern[1] || pattern[1] == '/'))
        return matches_below(context->workspace, pattern + 1, path, wildcards);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if ((*pattern == slash[1] || is_one_of(*pattern, "*?[")) &&
            components_match(pattern, slash + 1, expands ? EXPANDED_IF_SPECIFIC : AS_WRITTEN))
            return true;
    return false;
}

bool path_may_match(const CheckContext *context, const char *pattern, const char *path)
{
    return path_matches(context, pattern, path, true);
}

bool path_must_match(const CheckContext *context, const char *pattern, const char *path)
{
    return path_matches(context, pattern, path, false);
}

/* The index of the first of `words` that any choice in "a|b" matches, or their count. */
static size_t first_match(const char *choices, StringList words)
{
    Piece choice;
    for (size_t index = 0; index < words.count; index++) {
        for (const char *rest = choices; *rest;) {
            rest = take_piece(rest, "|", &choice);
            if (glob_matches(choice.text, words.items[index]))
                return index;
        }
    }
    return words.count;
}

/* Beside options that getopt would see, this finds words such as "-destroy", "--" and "--mode=fast". */
static bool has_any_option(const char *choices, const Command *command)
{
    Piece choice;
    for (const char *rest = choices; *rest;) {
        rest = take_piece(rest, "|", &choice);
        if (*choice.text == '-' && has_option(command, choice.text))
            return true;
    }
    StringList arguments = list_from(command->argv, 1);
    return first_match(choices, arguments) < arguments.count;
}

static bool words_match(const char *pattern, const Command *command, bool is_ordered)
{
    StringList operands = command->operands;
    Piece word;
    while (*pattern) {
        pattern = take_piece(pattern, " \t", &word);
        bool negated = *word.text == '!';
        const char *choices = word.text + negated;
        size_t found = first_match(choices, operands);
        if (!*choices)
            continue;
        if ((*choices == '-' || strstr(choices, "|-") ? has_any_option(choices, command) : found < operands.count) ==
            negated)
            return false;
        if (!is_ordered || negated || *choices == '-')
            continue;
        if (found && operands.items == command->operands.items)
            return false;
        operands = list_from(operands, found + 1);
    }
    return true;
}

bool args_match(const char *pattern, const Command *command)
{
    return words_match(pattern, command, false);
}

bool command_matches(const char *pattern, const Command *command)
{
    if (*pattern != *command->name && strcspn(pattern, "|*?[ ") == strcspn(pattern, " "))
        return false;
    Piece programs;
    const char *rest = take_piece(pattern, " \t", &programs);
    const char *name = command->name;
    return first_match(programs.text, (StringList){&name, 1, 0}) == 0 && words_match(rest, command, true);
}

bool module_matches(const char *pattern, const char *module)
{
    size_t length = strlen(pattern);
    return (strncmp(pattern, module, length) == 0 && is_one_of(module[length], "./")) || glob_matches(pattern, module);
}
