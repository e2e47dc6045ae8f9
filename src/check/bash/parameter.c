/* Expands $name and ${name...} where the values are constants. */
#include "check/bash/expand.h"
#include "check/engine.h"

#include <stdlib.h>

/* Trying every prefix against a pattern is quadratic. */
enum { TRIMMED_LENGTH_MAX = 256 };

static StringList one(Shell *shell, const char *value)
{
    StringList list = {0};
    LIST_ADD(shell->arena, &list, value);
    return list;
}

static bool parse_index(const char *text, size_t *index)
{
    *index = strtoul(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")];
}

static bool look_up(Shell *shell, const char *name, const char *subscript, StringList *values)
{
    size_t index = 0;
    const StringList *elements = shell->arguments.count ? &shell->arguments : NULL;
    if (equal(name, "PWD")) {
        *values = one(shell, shell->around.folder);
        return true;
    }
    if (is_word_in(name, "@ *")) {
        *values = list_from(shell->arguments, 1);
        return elements;
    }
    if (!parse_index(name, &index)) {
        elements = shell_lookup(shell, name);
        if (elements && is_word_in(subscript, "@ *")) {
            *values = *elements;
            return true;
        }
        if (!parse_index(subscript, &index))
            return false;
    }
    if (!elements)
        return false;
    /* An unknown element may stand for several, so that later ones shift. */
    bool is_certain = index < elements->count || !elements->count || is_known(elements->items[elements->count - 1]);
    *values = one(shell, index < elements->count ? elements->items[index] : "");
    return is_certain;
}

static const char *trim(Shell *shell, const char *value, const char *operator, const char * pattern)
{
    size_t length = strlen(value);
    if (length > TRIMMED_LENGTH_MAX || !checker_spend(shell->checker, length * length / 16))
        return UNKNOWN;
    for (size_t step = 0; step <= length; step++) {
        size_t removed = operator[1] ? length - step : step;
        size_t cut = *operator== '#' ? removed : length - removed;
        const char *head = arena_copy(shell->arena, value, cut);
        if (glob_matches(pattern, *operator== '#' ? head : value + cut))
            return *operator== '#' ? value + cut : head;
    }
    return value;
}

static const char *replace(Shell *shell, const char *value, bool everywhere, const char *operand)
{
    const char *slash = strchrnul(operand, '/');
    const char *old = text_copy(shell->arena, text_between(operand, slash));
    if (!*old || strpbrk(old, "*?[#%"))
        return UNKNOWN;
    return checker_replace(shell->checker, value, old, slash + (*slash == '/'), everywhere);
}

static const char *substring(Shell *shell, const char *value, const char *operand)
{
    StringList numbers = list_split(shell->arena, operand, ":");
    size_t offset = 0;
    size_t length = strlen(value);
    if (*operand == ':' || !numbers.count || !parse_index(numbers.items[0], &offset) ||
        (numbers.count > 1 && !parse_index(numbers.items[1], &length)))
        return UNKNOWN;
    return text_copy(shell->arena, utf8_prefix(text_after(text_of(value), offset), length));
}

static const char *transform(Shell *shell, const char *value, const char *operator, const char * operand)
{
    if (!is_known(value) || !is_known(operand))
        return derived_from(value);
    if (is_one_of(*operator, "#%"))
        return trim(shell, value, operator, operand);
    if (*operator== '/')
        return replace(shell, value, operator[1], operand);
    if (equal(operator, ":"))
        return substring(shell, value, operand);
    return equal(operator, ",,") && !*operand ? lower_case(shell->arena, value) : UNKNOWN;
}

/* The jail's environment is clean, so a variable that the script did not set takes its default. */
static StringList with_default(Shell *shell, const Part *part, StringList values, bool is_set, const char *operand)
{
    char kind = part->operator[*part->operator== ':'];
    bool is_empty = !is_set || !values.count || (*part->operator== ':' && !* values.items[0]);
    if (kind == '+')
        return one(shell, is_set && is_empty ? "" : operand);
    if (!is_empty)
        return values;
    if (kind == '?' || (!is_set && !*operand))
        return one(shell, UNKNOWN);
    if (kind == '=')
        shell_set(shell, part->text, operand);
    return one(shell, operand);
}

static bool can_afford(Shell *shell, StringList values)
{
    FOR_EACH (value, values)
        if (!checker_spend(shell->checker, strlen(*value) + 1))
            return false;
    return true;
}

StringList expand_parameter(Shell *shell, const Part *part)
{
    const char *subscript = part->subscript ? expand_string(shell, part->subscript) : "0";
    const char *operand = part->operand ? expand_string(shell, part->operand) : "";
    const char *name = part->prefix == '!' ? shell_scalar(shell, part->text) : part->text;
    if (!name || part->prefix == '#' || (part->prefix && part->subscript) || (!*part->operator&& * operand))
        return one(shell, UNKNOWN);

    StringList values = {0};
    bool is_set = look_up(shell, name, subscript, &values) && can_afford(shell, values);
    if (strpbrk(part->operator, "-=+?"))
        return with_default(shell, part, values, is_set, operand);
    if (!is_set)
        return one(shell, UNKNOWN);
    if (!*part->operator)
        return values;
    if (values.count != 1 || is_word_in(name, "@ *"))
        return one(shell, UNKNOWN);
    return one(shell, transform(shell, values.items[0], part->operator, operand));
}
