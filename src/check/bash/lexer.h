/* Reads the characters of bash code. An error leaves through `on_error`. */
#pragma once

#include "check/bash/tree.h"

#include <setjmp.h>

typedef struct {
    Redirect *redirect;
    const char *delimiter;
    bool is_quoted;
    bool strips_tabs;
} Heredoc;

typedef LIST_OF(Heredoc) HeredocList;

typedef struct {
    Checker *checker;
    Arena *arena;
    const char *at;
    const char *end;
    unsigned depth;
    bool in_substitution;
    bool ends_at_brace;   /* that substitution is ${ ...; } */
    HeredocList heredocs; /* whose bodies start after the next newline */
    SyntaxError *error;
    jmp_buf *on_error;
} Lexer;

/* Peeking and taking pass over line continuations; at the end they give NUL. */
char lexer_peek(Lexer *lexer);
bool lexer_sees(Lexer *lexer, const char *string);
bool lexer_take(Lexer *lexer, const char *string);
/* Skips blanks and a comment, but no newline. */
void lexer_skip_blanks(Lexer *lexer);
/* Skips newlines too, with the heredocs that follow them. */
void lexer_skip_lines(Lexer *lexer);
_Noreturn void lexer_fail(Lexer *lexer, const char *at, const char *message);
/* Fails if `at` is the CR of a CRLF. Bash would make it part of a word, which nobody means. */
void lexer_refuse_crlf(Lexer *lexer, const char *at);
void lexer_descend(Lexer *lexer);
/* Runs `read` on other text. Returns NULL, or the message of the error that it met there. */
typedef void LexerTask(Lexer *lexer, void *result);
const char *lexer_attempt(Lexer *lexer, Text text, LexerTask *read, void *result);
