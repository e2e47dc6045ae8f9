#include "check/command/arguments.h"

#include "base/path.h"

typedef struct {
    Arena *arena;
    Command command;
    OptionSyntax syntax;
    size_t next;
} Parser;

bool option_is(const Option *option, const char *spellings)
{
    if (!spellings)
        return false;
    if (option->name[1] != '-' || option->is_spelled_out)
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
    option.is_spelled_out = is_word_in(option.name, parser->syntax.valued);
    if (!sign && option.is_spelled_out)
        option.value = take_next(parser);
    else if (!sign && parser->next < parser->command.argv.count && *parser->command.argv.items[parser->next] != '-')
        LIST_ADD(parser->arena, &parser->command.possible_values, parser->command.argv.items[parser->next]);
    LIST_ADD(parser->arena, &parser->command.options, option);
}

static const char *name_of(const Parser *parser, char letter)
{
    return arena_copy(parser->arena, (char[]){'-', letter}, 2);
}

static void parse_cluster(Parser *parser, const char *word)
{
    const char *letters = parser->syntax.letters;
    bool is_guess = false;
    for (const char *letter = word + 1; *letter; letter++) {
        Option option = {name_of(parser, *letter), .is_guess = is_guess};
        const char *known = letters && *letter != ':' ? strchr(letters, *letter) : NULL;
        bool is_valued = known ? known[1] == ':' : is_word_in(option.name, parser->syntax.valued);
        bool is_optional = known && is_valued && known[2] == ':';
        if (is_valued)
            option.value = letter[1] ? letter + 1 : is_optional ? NULL : take_next(parser);
        LIST_ADD(parser->arena, &parser->command.options, option);
        if (is_valued || letter[1] == '=')
            return;
        is_guess = is_guess || (letters && !known);
    }
}

/* "-ofile" is -o with a value, unless it is another option that starts alike, such as clang's -objcmt-atomic-property.
 */
static void parse_whole_word(Parser *parser, const char *word)
{
    const char *name = name_of(parser, word[1]);
    if (word[2] && word[2] != '=' && is_word_in(name, parser->syntax.valued) &&
        !is_word_in(word, parser->syntax.valued))
        LIST_ADD(parser->arena, &parser->command.options,
                 (Option){name, word + 2, .is_guess = !is_one_of(word[2], "/.")});
    else
        parse_long(parser, word);
}

Command parse_command(Arena *arena, StringList argv, const char *valued, OptionOrder order)
{
    return parse_by_syntax(arena, argv, (OptionSyntax){valued, .order = order});
}

Command parse_by_syntax(Arena *arena, StringList argv, OptionSyntax syntax)
{
    syntax.valued = syntax.valued ? syntax.valued : "";
    Parser parser = {arena, {.argv = argv, .name = path_name(argv.items[0])}, syntax, 1};
    while (parser.next < argv.count) {
        const char *word = argv.items[parser.next];
        bool is_operand = word[0] != '-' || !word[1];
        if (is_operand && syntax.order == OPTIONS_FIRST)
            break;
        parser.next++;
        if (equal(word, "--"))
            break;
        if (is_operand)
            LIST_ADD(arena, &parser.command.operands, word);
        else if (word[1] == '-' || (word[2] && is_word_in(word, syntax.valued)))
            parse_long(&parser, word);
        else if (syntax.has_whole_words)
            parse_whole_word(&parser, word);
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
        if (!option->is_guess && option_is(option, spellings))
            return true;
    return false;
}

const char *option_value(const Command *command, const char *spellings)
{
    const char *value = NULL;
    FOR_EACH (option, command->options)
        if (option->value && !option->is_guess && option_is(option, spellings))
            value = option->value;
    return value;
}
