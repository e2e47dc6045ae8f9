#include "check/bash/expand.h"

#include "check/bash/evaluate.h"
#include "check/engine.h"

/* Three more marks, used only while a word is put together. UTF-8 never uses these bytes. */
#define FIELD_BREAK "\xFF"
#define QUOTED "\xF7" /* keeps a field that is otherwise empty */
#define TILDE "\xF6"

typedef struct {
    Shell *shell;
    Builder text;
    bool splits;
} Expansion;

static void add_text(Expansion *expansion, const Part *part)
{
    size_t start = expansion->text.length;
    builder_add_string(&expansion->text, part->text);
    for (char *at = expansion->text.bytes + start; !part->quoted && (at = strpbrk(at, "{,}~")); at++) {
        if (*at == '~')
            *at = *TILDE;
        else if (expansion->splits)
            *at = *(*at == '{' ? BRACE_OPEN : *at == ',' ? BRACE_COMMA : BRACE_CLOSE);
    }
}

static void add_value(Expansion *expansion, const char *value, bool quoted)
{
    size_t start = expansion->text.length;
    builder_add_string(&expansion->text, value);
    if (quoted || !expansion->splits)
        return;
    const char *separators = shell_scalar(expansion->shell, "IFS");
    checker_work(expansion->shell->checker, separators ? strlen(separators) : 0);
    separators = separators && is_known(separators) ? separators : " \t\n";
    for (char *at = expansion->text.bytes + start; (at = strpbrk(at, separators)); at++)
        *at = *FIELD_BREAK;
}

static void add_parameter(Expansion *expansion, const Part *part)
{
    StringList values = expand_parameter(expansion->shell, part);
    bool is_joined = equal(part->text, "*") || (part->subscript && text_starts_with(part->subscript->source, "*"));
    FOR_EACH (value, values) {
        if (value > values.items)
            builder_add_string(&expansion->text, expansion->splits && !(is_joined && part->quoted) ? FIELD_BREAK : " ");
        builder_add_string(&expansion->text, part->quoted ? QUOTED : "");
        add_value(expansion, *value, part->quoted);
    }
}

/* Of a command's output, only paths are followed, as from mktemp, pwd and find. The exec gate judges the rest. */
static const char *substituted(Shell *shell, const char *output)
{
    size_t length = strlen(output);
    while (length && output[length - 1] == '\n')
        length--;
    bool is_path = *output == '/' || starts_with(output, UNKNOWN "/") || strchr(output, *BELOW);
    return is_path && !memchr(output, '\n', length) ? arena_copy(shell->arena, output, length) : derived_from(output);
}

static void add_part(Expansion *expansion, const Part *part)
{
    Shell *shell = expansion->shell;
    if (part->quoted && part->kind != PART_PARAMETER)
        builder_add_string(&expansion->text, QUOTED);
    switch (part->kind) {
    case PART_TEXT:
        add_text(expansion, part);
        return;
    case PART_PARAMETER:
        add_parameter(expansion, part);
        return;
    case PART_COMMANDS:
        add_value(expansion, substituted(shell, shell_capture(shell, part->commands, shell->around.input)),
                  part->quoted);
        return;
    case PART_INPUT_PIPE:
        builder_add_string(&expansion->text, PIPED);
        builder_add_string(&expansion->text, shell_capture(shell, part->commands, shell->around.input));
        return;
    case PART_OUTPUT_PIPE:
        shell_capture(shell, part->commands, derived_from(shell->around.input));
        builder_add_string(&expansion->text, PIPED UNKNOWN);
        return;
    case PART_COMPUTED:
        expand_string(shell, part->operand);
        break;
    case PART_UNPARSED:
        judge_shape(shell->checker, SHAPE_NESTED_SYNTAX_ERROR, part->text);
        break;
    }
    builder_add_string(&expansion->text, UNKNOWN);
}

static const char *home_of(Shell *shell, const char *user)
{
    if (!*user)
        return shell_scalar(shell, "HOME");
    if (is_word_in(user, "+ -"))
        return *user == '+' ? shell->around.folder : UNKNOWN;
    return equal(user, "root") ? "/root" : arena_format(shell->arena, "/home/%s", user);
}

/* Expands a leading tilde, also after "name=", and removes the working bytes. */
static const char *finish(Shell *shell, const char *field)
{
    if (!strpbrk(field, QUOTED TILDE))
        return field;
    Builder finished = {.arena = shell->arena};
    for (const char *at = field; *at; at++) {
        size_t plain = strcspn(at, QUOTED TILDE);
        builder_add(&finished, (Text){at, plain});
        at += plain;
        if (!*at)
            break;
        bool is_leading = *at == *TILDE && (at == field || (at[-1] == '=' && at - 1 == strchr(field, '=')));
        size_t user_length = is_leading ? strcspn(at + 1, "/" QUOTED) : 0;
        if (is_leading && at[1 + user_length] != *QUOTED) {
            const char *home = home_of(shell, arena_copy(shell->arena, at + 1, user_length));
            checker_work(shell->checker, strlen(home));
            builder_add_string(&finished, home);
            at += user_length;
        } else if (*at == *TILDE) {
            builder_add_char(&finished, '~');
        }
    }
    return builder_string(&finished);
}

static const char *put_together(Shell *shell, const Word *word, bool splits)
{
    Expansion expansion = {shell, {.arena = shell->arena}, splits};
    for (const Part *part = word->parts; part; part = part->next)
        add_part(&expansion, part);
    return builder_string(&expansion.text);
}

const char *expand_string(Shell *shell, const Word *word)
{
    return finish(shell, put_together(shell, word, false));
}

void expand_fields(Shell *shell, const Word *word, StringList *fields)
{
    const char *whole = put_together(shell, word, true);
    if (*whole && !strpbrk(whole, BRACE_OPEN BRACE_COMMA BRACE_CLOSE FIELD_BREAK)) {
        const char *field = finish(shell, whole);
        LIST_ADD(shell->arena, fields, field);
        return;
    }
    StringList words = expand_braces(shell->checker, whole);
    FOR_EACH (each, words) {
        StringList split = list_split(shell->arena, *each, FIELD_BREAK);
        FOR_EACH (field, split)
            LIST_ADD(shell->arena, fields, finish(shell, *field));
    }
}

static void assign_array(Shell *shell, const Word *assignment)
{
    StringList elements = {0};
    const StringList *before = assignment->appends ? shell_lookup(shell, assignment->assigns) : NULL;
    if (before && checker_spend(shell->checker, before->count))
        list_extend(shell->arena, &elements, *before);
    for (const Word *element = assignment->elements; element; element = element->next)
        expand_fields(shell, element, &elements);
    shell_set_array(shell, assignment->assigns, elements);
}

void shell_assign(Shell *shell, const Word *assignment)
{
    const char *value = expand_string(shell, assignment);
    if (assignment->subscript)
        expand_string(shell, assignment->subscript);
    if (assignment->is_array) {
        assign_array(shell, assignment);
        return;
    }
    const char *before = assignment->appends ? shell_scalar(shell, assignment->assigns) : NULL;
    if (before)
        value =
            checker_spend(shell->checker, strlen(before)) ? arena_format(shell->arena, "%s%s", before, value) : UNKNOWN;
    shell_set(shell, assignment->assigns, assignment->subscript || strlen(value) > VALUE_LENGTH_MAX ? UNKNOWN : value);
}
