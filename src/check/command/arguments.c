#include "check/command/arguments.h"

#include "base/path.h"

typedef struct {
    Arena *arena;
    Command command;
    const char *valued;
    size_t next;
} Parser;

bool option_is(const Option *option, const char *spellings)
{
    if (!spellings)
        return false;
    if (option->name[1] != '-')
        return is_word_in(option->name, spellings);
    for (const char *found = spellings; (found = strstr(found, option->name)); found++)
        if (found == spellings || found[-1] == ' ')
            return true;
    return false;
}

static const char *take_next(Parser *parser)
{
    return parser->next < parser->command.argv.count ? parser->command.argv.items[parser->next++] : "";
}

static void parse_long(Parser *parser, const char *word)
{
    const char *sign = strchr(word, '=');
    Option option = {sign ? text_copy(parser->arena, text_between(word, sign)) : word, sign ? sign + 1 : NULL};
    if (!sign && is_word_in(word, parser->valued))
        option.value = take_next(parser);
    LIST_ADD(parser->arena, &parser->command.options, option);
}

static void parse_cluster(Parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        Option option = {arena_copy(parser->arena, (char[]){'-', *letter}, 2), NULL};
        if (is_word_in(option.name, parser->valued))
            option.value = letter[1] ? letter + 1 : take_next(parser);
        LIST_ADD(parser->arena, &parser->command.options, option);
        if (option.value || letter[1] == '=')
            return;
    }
}

Command parse_command(Arena *arena, StringList argv, const char *valued, OptionOrder order)
{
    Parser parser = {arena, {.argv = argv, .name = path_name(argv.items[0])}, valued, 1};
    while (parser.next < argv.count) {
        const char *word = argv.items[parser.next];
        bool is_operand = word[0] != '-' || !word[1];
        if (is_operand && order == OPTIONS_FIRST)
            break;
        parser.next++;
        if (equal(word, "--"))
            break;
        if (is_operand)
            LIST_ADD(arena, &parser.command.operands, word);
        else if (word[1] == '-' || (word[2] && is_word_in(word, valued)))
            parse_long(&parser, word);
        else
            parse_cluster(&parser, word);
    }
    if (parser.command.operands.count)
        list_extend(arena, &parser.command.operands, list_from(argv, parser.next));
    else
        parser.command.operands = list_from(argv, parser.next);
    return parser.command;
}

bool has_option(const Command *command, const char *spellings)
{
    FOR_EACH (option, command->options)
        if (option_is(option, spellings))
            return true;
    return false;
}

const char *option_value(const Command *command, const char *spellings)
{
    const char *value = NULL;
    FOR_EACH (option, command->options)
        if (option->value && option_is(option, spellings))
            value = option->value;
    return value;
}
