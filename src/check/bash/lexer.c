#include "check/bash/tokens.h"
#include "check/bash/words.h"
#include "check/invisible.h"

char lexer_peek(Lexer *lexer)
{
    while (lexer->end - lexer->at >= 2 && lexer->at[0] == '\\' && lexer->at[1] == '\n')
        lexer->at += 2;
    return (char)(lexer->at < lexer->end ? *lexer->at : '\0');
}

bool lexer_take(Lexer *lexer, const char *string)
{
    if (lexer_peek(lexer) != *string)
        return false;
    const char *start = lexer->at;
    for (; *string && lexer_peek(lexer) == *string; string++)
        lexer->at++;
    if (*string)
        lexer->at = start;
    return !*string;
}

bool lexer_sees(Lexer *lexer, const char *string)
{
    const char *start = lexer->at;
    bool seen = lexer_take(lexer, string);
    lexer->at = start;
    return seen;
}

void lexer_skip_blanks(Lexer *lexer)
{
    while (is_one_of(lexer_peek(lexer), " \t"))
        lexer->at++;
    if (lexer_peek(lexer) == '#') {
        const char *newline = memchr(lexer->at, '\n', (size_t)(lexer->end - lexer->at));
        lexer->at = newline ? newline : lexer->end;
    }
}

void lexer_skip_lines(Lexer *lexer)
{
    for (lexer_skip_blanks(lexer); lexer_take(lexer, "\n"); lexer_skip_blanks(lexer))
        read_heredoc_bodies(lexer);
}

_Noreturn void lexer_fail(Lexer *lexer, const char *at, const char *message)
{
    lexer->error->at = at;
    lexer->error->message = message;
    longjmp(*lexer->on_error, 1);
}

void lexer_refuse_crlf(Lexer *lexer, const char *at)
{
    if (lexer->end - at >= 2 && at[0] == '\r' && at[1] == '\n' && !lexer->checker->nesting)
        lexer_fail(lexer, at, MIXED_LINE_ENDS);
}

void lexer_descend(Lexer *lexer)
{
    if (++lexer->depth > BASH_DEPTH_MAX) {
        lexer->error->past_limit = true;
        lexer_fail(lexer, lexer->at, "it is nested more than 100 levels deep");
    }
}

static bool completes(Lexer lexer, LexerTask *read, void *result)
{
    jmp_buf on_error;
    if (setjmp(on_error))
        return false;
    Lexer guarded = lexer;
    guarded.on_error = &on_error;
    read(&guarded, result);
    return true;
}

const char *lexer_attempt(Lexer *lexer, Text text, LexerTask *read, void *result)
{
    SyntaxError error = {0};
    Lexer inner = {.checker = lexer->checker,
                   .arena = lexer->arena,
                   .at = text.start,
                   .end = text_end(text),
                   .depth = lexer->depth,
                   .error = &error};
    if (completes(inner, read, result))
        return NULL;
    if (error.past_limit) {
        lexer->error->past_limit = true;
        lexer_fail(lexer, lexer->at, error.message);
    }
    return error.message;
}

static void read_script(Lexer *lexer, void *result)
{
    *(Statement **)result = read_commands(lexer);
}

Statement *bash_parse(Checker *checker, Text code, SyntaxError *error)
{
    Statement *script = NULL;
    *error = (SyntaxError){0};
    Lexer lexer = {
        .checker = checker, .arena = checker->arena, .at = code.start, .end = text_end(code), .error = error};
    return completes(lexer, read_script, &script) ? script : NULL;
}
