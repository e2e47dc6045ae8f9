#include "check/bash/words.h"

#include "check/bash/tokens.h"
#include "check/escape.h"

#include <ctype.h>

/* How the text around a character is quoted. */
typedef enum {
    BARE,
    DOUBLE_QUOTED,
    TEMPLATE,
    /* Arithmetic, and ${...} in double quotes: single quotes hide a closer there, but no substitution. */
    POROUS,
} Quoting;

typedef struct {
    Lexer *lexer;
    Word *word;
    Part **tail;
    Builder text; /* not yet a part */
    bool has_text;
    bool text_is_quoted;
} Reader;

static Reader start_word(Lexer *lexer)
{
    Word *word = NEW(lexer->arena, Word);
    word->source.start = lexer->at;
    return (Reader){.lexer = lexer, .word = word, .tail = &word->parts, .text = {.arena = lexer->arena}};
}

static Part *link_part(Reader *reader, PartKind kind, bool quoted)
{
    Part *part = NEW(reader->lexer->arena, Part);
    part->kind = kind;
    part->quoted = quoted;
    *reader->tail = part;
    reader->tail = &part->next;
    return part;
}

static void flush_text(Reader *reader)
{
    if (reader->has_text)
        link_part(reader, PART_TEXT, reader->text_is_quoted)->text = builder_string(&reader->text);
    reader->text = (Builder){.arena = reader->lexer->arena};
    reader->has_text = false;
}

static Builder *text_builder(Reader *reader, bool quoted)
{
    if (reader->text_is_quoted != quoted)
        flush_text(reader);
    reader->text_is_quoted = quoted;
    reader->has_text = true;
    return &reader->text;
}

static Part *add_part(Reader *reader, PartKind kind, Quoting quoting)
{
    flush_text(reader);
    return link_part(reader, kind, quoting != BARE);
}

static Word *finish_word(Reader *reader)
{
    flush_text(reader);
    reader->word->source = text_between(reader->word->source.start, reader->lexer->at);
    return reader->word;
}

static void read_unit(Reader *reader, Quoting quoting);

/* Reads up to the closer that matches an opener already taken, and takes it. */
static void read_enclosed(Reader *reader, const char *pair, Quoting quoting)
{
    Lexer *lexer = reader->lexer;
    const char *start = lexer->at - 1;
    lexer_descend(lexer);
    for (unsigned open = 1;; read_unit(reader, quoting)) {
        char next = lexer_peek(lexer);
        if (!next)
            lexer_fail(lexer, start, arena_format(lexer->arena, "the closing %c is missing", pair[1]));
        if (next == pair[1] && !--open)
            break;
        open += next == pair[0];
    }
    lexer->at++;
    lexer->depth--;
}

static Word *word_enclosed(Lexer *lexer, const char *pair, Quoting quoting)
{
    Reader inner = start_word(lexer);
    read_enclosed(&inner, pair, quoting);
    return finish_word(&inner);
}

/* The raw text up to `quote`, which is taken too. */
static Text take_quoted(Lexer *lexer, char quote, bool has_escapes)
{
    const char *start = lexer->at;
    for (const char *at = start; at < lexer->end; at++) {
        if (*at == quote) {
            lexer->at = at + 1;
            return text_between(start, at);
        }
        at += has_escapes && *at == '\\';
    }
    lexer_fail(lexer, start - 1, arena_format(lexer->arena, "the closing %c is missing", quote));
}

static void read_all_commands(Lexer *lexer, void *part)
{
    lexer_descend(lexer);
    ((Part *)part)->commands = read_commands(lexer);
}

static void read_backticks(Reader *reader, Quoting quoting)
{
    Text code = take_quoted(reader->lexer, '`', true);
    if (memchr(code.start, '\\', code.length)) {
        Builder plain = {.arena = reader->lexer->arena};
        for (const char *at = code.start; at < text_end(code); at++) {
            if (*at == '\\' && at[1] == '\n') {
                at++;
                continue;
            }
            at += *at == '\\' && is_one_of(at[1], quoting == DOUBLE_QUOTED ? "$`\\\"" : "$`\\");
            builder_add_char(&plain, *at);
        }
        code = builder_text(&plain);
    }
    Part *part = add_part(reader, PART_COMMANDS, quoting);
    part->text = lexer_attempt(reader->lexer, code, read_all_commands, part);
    if (part->text)
        part->kind = PART_UNPARSED;
}

/* Heredocs that were opened before the substitution start after it. */
static void read_substitution(Reader *reader, PartKind kind, Quoting quoting, char closer)
{
    Lexer *lexer = reader->lexer;
    Lexer inner = *lexer;
    inner.heredocs = (HeredocList){0};
    inner.in_substitution = true;
    inner.ends_at_brace = closer == '}';
    read_all_commands(&inner, add_part(reader, kind, quoting));
    /* Versions of bash disagree on where such a body starts. */
    if (inner.heredocs.count)
        lexer_fail(lexer, lexer->at, "a heredoc that starts inside $(...) must end there");
    lexer->at = inner.at;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static const char *take_while(Lexer *lexer, bool (*belongs)(char))
{
    Builder run = {.arena = lexer->arena};
    while (belongs(lexer_peek(lexer)))
        builder_add_char(&run, *lexer->at++);
    return builder_string(&run);
}

static const char *take_parameter_name(Lexer *lexer, bool in_braces)
{
    char first = lexer_peek(lexer);
    bool is_expansion = lexer_sees(lexer, "$(") || lexer_sees(lexer, "${") || lexer_sees(lexer, "$'");
    if ((is_one_of(first, "@*#?-$!") && !(in_braces && is_expansion)) || (isdigit((unsigned char)first) && !in_braces))
        return arena_copy(lexer->arena, lexer->at++, 1);
    return take_while(lexer, is_name_character);
}

/* Takes "[...]" unless it holds a '}', which may end the expansion first. */
static Word *take_simple_subscript(Lexer *lexer)
{
    const char *at = lexer->at;
    while (lexer_sees(lexer, "[") && ++at < lexer->end && (is_name_character(*at) || is_one_of(*at, "@*")))
        continue;
    if (at == lexer->at || at >= lexer->end || *at != ']')
        return NULL;
    lexer->at++;
    return word_enclosed(lexer, "[]", POROUS);
}

static void read_braced_parameter(Reader *reader, Quoting quoting)
{
    static const char *const operators[] = {":-", ":=", ":+", ":?", "##", "%%", "//", "^^", ",,",
                                            "-",  "=",  "+",  "?",  "#",  "%",  "/",  ":"};
    Lexer *lexer = reader->lexer;
    /* Since bash 5.3, ${ ...; } and ${| ...; } substitute commands. */
    if (lexer_take(lexer, "|") || is_one_of(lexer_peek(lexer), " \t\n")) {
        read_substitution(reader, PART_COMMANDS, quoting, '}');
        return;
    }
    Part *part = add_part(reader, PART_PARAMETER, quoting);
    if (is_one_of(lexer_peek(lexer), "#!") && !lexer_sees(lexer, "#}") && !lexer_sees(lexer, "!}"))
        part->prefix = *lexer->at++;
    part->text = take_parameter_name(lexer, true);
    part->subscript = take_simple_subscript(lexer);
    for (size_t index = 0; index < COUNT_OF(operators) && !*part->operator; index++)
        if (lexer_take(lexer, operators[index]))
            memcpy(part->operator, operators[index], strlen(operators[index]));
    bool is_arithmetic = !*part->operator|| equal(part->operator, ":");
    /* A second '{' does not nest here, so the opener is given as NUL, which never occurs. */
    part->operand = word_enclosed(lexer, "\0}", quoting == BARE && !is_arithmetic ? BARE : POROUS);
}

static void read_double_quoted(Reader *reader)
{
    /* "" is an empty word, but "$@" may be no word at all. */
    if (lexer_peek(reader->lexer) == '"')
        text_builder(reader, true);
    read_enclosed(reader, "\0\"", DOUBLE_QUOTED);
}

static void read_dollar(Reader *reader, Quoting quoting)
{
    Lexer *lexer = reader->lexer;
    bool takes_quotes = quoting == BARE || quoting == POROUS;
    Word *computed = lexer_take(lexer, "[") ? word_enclosed(lexer, "[]", POROUS) : read_arithmetic(lexer);
    if (computed) {
        add_part(reader, PART_COMPUTED, quoting)->operand = computed;
    } else if (lexer_take(lexer, "(")) {
        read_substitution(reader, PART_COMMANDS, quoting, ')');
    } else if (lexer_take(lexer, "{")) {
        read_braced_parameter(reader, quoting);
    } else if (takes_quotes && lexer_take(lexer, "'")) {
        add_unescaped(text_builder(reader, true), take_quoted(lexer, '\'', true), LANGUAGE_BASH);
    } else if (takes_quotes && lexer_take(lexer, "\"")) {
        read_double_quoted(reader);
    } else {
        const char *name = take_parameter_name(lexer, false);
        if (*name)
            add_part(reader, PART_PARAMETER, quoting)->text = name;
        else
            builder_add_char(text_builder(reader, quoting != BARE), '$');
    }
}

static void read_backslash(Reader *reader, Quoting quoting)
{
    static const char *const escapable[] = {[DOUBLE_QUOTED] = "$`\"\\", [TEMPLATE] = "$`\\"};
    Lexer *lexer = reader->lexer;
    bool escapes =
        lexer->at < lexer->end && (quoting == BARE || quoting == POROUS || is_one_of(*lexer->at, escapable[quoting]));
    builder_add_char(text_builder(reader, true), (char)(escapes ? *lexer->at++ : '\\'));
}

/* Reads one character, or one whole quotation or expansion. */
static void read_unit(Reader *reader, Quoting quoting)
{
    Lexer *lexer = reader->lexer;
    if (quoting == BARE)
        lexer_refuse_crlf(lexer, lexer->at + (*lexer->at == '\\'));
    char first = *lexer->at++;
    if (first == '\\')
        read_backslash(reader, quoting);
    else if (first == '$')
        read_dollar(reader, quoting);
    else if (first == '`')
        read_backticks(reader, quoting);
    else if (first == '"' && quoting != TEMPLATE)
        read_double_quoted(reader);
    else if (first == '\'' && quoting == BARE)
        builder_add(text_builder(reader, true), take_quoted(lexer, '\'', false));
    else if (first == '\'' && quoting == POROUS)
        add_part(reader, PART_COMPUTED, quoting)->operand = word_of_template(lexer, take_quoted(lexer, '\'', false));
    else if ((first == '<' || first == '>') && quoting == BARE && lexer_take(lexer, "("))
        read_substitution(reader, first == '<' ? PART_INPUT_PIPE : PART_OUTPUT_PIPE, quoting, ')');
    else
        builder_add_char(text_builder(reader, quoting != BARE), first);
}

Word *read_arithmetic(Lexer *lexer)
{
    Lexer probe = *lexer;
    if (!lexer_take(&probe, "(("))
        return NULL;
    /* As bash does: it is arithmetic if the inner parenthesis closes right before the outer. */
    Lexer inside = probe;
    for (size_t open = 1; open && probe.at < probe.end;) {
        char next = *probe.at++;
        if (is_one_of(next, "'\"`"))
            take_quoted(&probe, next, next != '\'');
        probe.at += next == '\\' && probe.at < probe.end;
        open = open + (next == '(') - (next == ')');
    }
    checker_work(lexer->checker, (size_t)(probe.at - lexer->at));
    if (!lexer_take(&probe, ")"))
        return NULL;
    Word *word = word_enclosed(&inside, "()", POROUS);
    if (!lexer_take(&inside, ")") || inside.at != probe.at)
        lexer_fail(lexer, lexer->at, "this could be arithmetic or a subshell; put a space between the parentheses");
    lexer->at = inside.at;
    return word;
}

static void read_template(Lexer *lexer, void *word)
{
    lexer_descend(lexer);
    Reader reader = start_word(lexer);
    while (lexer_peek(lexer))
        read_unit(&reader, TEMPLATE);
    *(Word **)word = finish_word(&reader);
}

Word *word_of_template(Lexer *lexer, Text text)
{
    Word *word = NULL;
    const char *problem = lexer_attempt(lexer, text, read_template, &word);
    if (!problem)
        return word;
    word = word_of_literal(lexer, text_of(problem));
    word->parts->kind = PART_UNPARSED;
    return word;
}

Word *word_of_literal(Lexer *lexer, Text text)
{
    Reader reader = start_word(lexer);
    builder_add(text_builder(&reader, true), text);
    return finish_word(&reader);
}

bool lexer_sees_word(Lexer *lexer)
{
    char next = lexer_peek(lexer);
    return next && (!is_one_of(next, " \t\n|&;()<>") || lexer_sees(lexer, "<(") || lexer_sees(lexer, ">("));
}

static void read_array(Lexer *lexer, Word *word)
{
    const char *start = lexer->at - 1;
    word->is_array = true;
    lexer_descend(lexer);
    Word **tail = &word->elements;
    for (lexer_skip_lines(lexer); !lexer_take(lexer, ")"); lexer_skip_lines(lexer)) {
        if (!lexer_sees_word(lexer))
            lexer_fail(lexer, start, "the array lacks its closing )");
        *tail = read_word(lexer, WORD_ELEMENT);
        tail = &(*tail)->next;
    }
    lexer->depth--;
}

/* Reads "NAME[...]=", or as much of it as is there. Bash keeps the brackets whole either way. */
static void read_assignment_start(Reader *reader, WordMode mode)
{
    Lexer *lexer = reader->lexer;
    const char *name = mode == WORD_ELEMENT ? "" : take_while(lexer, is_name_character);
    bool is_name = mode == WORD_ELEMENT || (*name && !isdigit((unsigned char)*name));
    Word *subscript = NULL;
    if (is_name && (mode == WORD_DECLARED || mode == WORD_STILL_ASSIGNS))
        subscript = take_simple_subscript(lexer);
    else if (is_name && lexer_take(lexer, "["))
        subscript = word_enclosed(lexer, "[]", POROUS);
    bool appends = is_name && *name && lexer_take(lexer, "+=");
    if (appends || (is_name && *name && lexer_take(lexer, "="))) {
        *reader->word = (Word){reader->word->source, .assigns = name, .appends = appends, .subscript = subscript};
        if (lexer_take(lexer, "("))
            read_array(lexer, reader->word);
        return;
    }
    if (*name)
        builder_add_string(text_builder(reader, false), name);
    if (subscript)
        add_part(reader, PART_COMPUTED, BARE)->operand = subscript;
}

Word *read_word(Lexer *lexer, WordMode mode)
{
    Reader reader = start_word(lexer);
    if (mode != WORD_PLAIN && mode != WORD_REGEX)
        read_assignment_start(&reader, mode);
    for (;;) {
        char next = lexer_peek(lexer);
        bool after_glob =
            reader.has_text && !reader.text_is_quoted && is_one_of(reader.text.bytes[reader.text.length - 1], "?*+@!");
        if (next == '(' && (mode == WORD_REGEX || after_glob)) {
            lexer->at++;
            add_part(&reader, PART_COMPUTED, BARE)->operand = word_enclosed(lexer, "()", BARE);
        } else if (lexer_sees_word(lexer) || (next == '|' && mode == WORD_REGEX)) {
            read_unit(&reader, BARE);
        } else {
            return finish_word(&reader);
        }
    }
}

const char *word_plain(const Word *word)
{
    const Part *part = word && !word->assigns ? word->parts : NULL;
    return part && part->kind == PART_TEXT && !part->quoted && !part->next ? part->text : "";
}
