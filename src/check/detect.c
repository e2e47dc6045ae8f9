#include "check/detect.h"

#include "check/bash/tree.h"
#include "check/invisible.h"

#include <ctype.h>

enum { NAME_BYTES_MAX = 24 };

/* Each with the character that must follow it, which keeps bash's words out. */
static const char *const WELL_KNOWN_NAMES[] = {
    [LANGUAGE_PYTHON] = "print( len( range( str( int( float( list( dict( sum( sorted( open( input( type( repr( "
                        "enumerate( isinstance( __import__( sys. .append( .items( .format( .upper( .lower( .strip(",
    [LANGUAGE_NODE] = "console. require( process. module. exports. JSON. Math. Object. Array. Array( Number. Number( "
                      "String. String( Date. Buffer. Promise. globalThis. BigInt( parseInt( parseFloat( setTimeout( "
                      "setInterval( fetch( structuredClone( encodeURIComponent( btoa( atob( .forEach( .toString( "
                      ".toFixed( .toUpperCase( .toLowerCase( .then( .push( .includes( .slice(",
};

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* A string that does not end on its line is taken to end there. */
static const char *skip_string(const char *at, const char *end)
{
    char quote = *at++;
    while (at < end && *at != quote && *at != '\n')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at < end ? at + 1 : end;
}

Language language_by_names(Text code)
{
    long lead_of_node = 0;
    const char *end = text_end(code);
    for (const char *at = code.start; at < end;) {
        const char *start = at;
        if (is_one_of(*at, "'\"`")) {
            at = skip_string(at, end);
            continue;
        }
        for (at++; at < end && is_name_character(*at) && (*start == '.' || is_name_character(*start));)
            at++;
        lead_of_node += text_is(text_between(start, at), "const") && text_starts_with(text_between(at, end), " [");
        if (at == end || !is_one_of(*at, "(.") || at - start >= NAME_BYTES_MAX)
            continue;
        char name[NAME_BYTES_MAX + 1] = "";
        memcpy(name, start, (size_t)(at - start) + 1);
        lead_of_node += is_word_in(name, WELL_KNOWN_NAMES[LANGUAGE_NODE]);
        lead_of_node -= is_word_in(name, WELL_KNOWN_NAMES[LANGUAGE_PYTHON]);
    }
    return lead_of_node > 0 ? LANGUAGE_NODE : lead_of_node < 0 ? LANGUAGE_PYTHON : LANGUAGE_UNKNOWN;
}

/* Bash reads "import math" and "const x = 1" as commands. Nobody means them so. */
static bool is_foreign_statement(Text statement, bool is_alone)
{
    static const char *const keywords[] = {"import ", "from ",         "const ",          "var ",
                                           "let ",    "export const ", "export default ", "// "};
    statement = text_trim(statement);
    const char *equals = memchr(statement.start, '=', statement.length);
    bool is_spaced = equals && equals > statement.start && equals[-1] == ' ';
    for (size_t index = 0; index < COUNT_OF(keywords); index++)
        if (text_starts_with(statement, keywords[index]))
            return is_spaced || !equal(keywords[index], "let ");
    size_t name = 0;
    while (name < statement.length && is_name_character(statement.start[name]))
        name++;
    size_t target = name;
    while (target < statement.length && (is_name_character(statement.start[target]) || statement.start[target] == '.'))
        target++;
    /* By itself, "x = 1" does nothing in Python either, and is more likely a slip in bash. */
    return name && (!is_alone || target > name) && text_starts_with(text_after(statement, target), " = ");
}

static bool has_foreign_line(Text code)
{
    while (code.length)
        if (is_foreign_statement(text_take_line(&code), false))
            return true;
    return false;
}

/* It goes by bash's own reading, so that Python in a heredoc counts for nothing. */
static bool has_foreign_statement(const Statement *group)
{
    for (const Statement *statement = group->first; statement; statement = statement->next)
        if (statement->words &&
            is_foreign_statement(text_between(statement->words->source.start, text_end(statement->source)),
                                 statement == group->first && !statement->next))
            return true;
    return false;
}

Guesses guess_languages(Checker *checker, Text code)
{
    bool prefers_node = language_by_names(code) == LANGUAGE_NODE;
    Language first = prefers_node ? LANGUAGE_NODE : LANGUAGE_PYTHON;
    Language second = prefers_node ? LANGUAGE_PYTHON : LANGUAGE_NODE;
    bool has_returns = memchr(code.start, '\r', code.length);
    SyntaxError error;
    /* Most bash needs no second parse. */
    const Statement *as_bash =
        has_returns || has_foreign_line(code) ? bash_parse(checker, as_it_looks(checker->arena, code), &error) : NULL;
    if (!as_bash)
        return (Guesses){{LANGUAGE_BASH, first, second}, 3};
    /* Bash that fails only by its line ends is not to be run as Python. */
    return has_foreign_statement(as_bash) ? (Guesses){{first, second, LANGUAGE_BASH}, 3}
                                          : (Guesses){{LANGUAGE_BASH}, 1};
}
