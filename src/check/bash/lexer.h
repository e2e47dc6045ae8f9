/* What the parts of the bash parser share. */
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
    HeredocList heredocs; /* whose bodies start after the next newline */
    SyntaxError *error;
    jmp_buf *on_error;
} Lexer;

/* scan.c. Peeking and taking pass over line continuations; at the end they give NUL. */
char lexer_peek(Lexer *lexer);
bool lexer_sees(Lexer *lexer, const char *string);
bool lexer_take(Lexer *lexer, const char *string);
/* Skips blanks and a comment, but no newline. */
void lexer_skip_blanks(Lexer *lexer);
/* Skips newlines too, with the heredocs that follow them. */
void lexer_skip_lines(Lexer *lexer);
_Noreturn void lexer_fail(Lexer *lexer, const char *at, const char *message);
void lexer_descend(Lexer *lexer);
/* Runs `read` on other text. Returns NULL, or the message of the error that it met there. */
typedef void LexerTask(Lexer *lexer, void *result);
const char *lexer_attempt(Lexer *lexer, Text text, LexerTask *read, void *result);

/* words.c */
typedef enum {
    WORD_PLAIN,
    WORD_MAY_ASSIGN,    /* before a command's name */
    WORD_STILL_ASSIGNS, /* there too, but after an assignment and a redirection */
    WORD_DECLARED,      /* after declare, export and the like */
    WORD_ELEMENT,       /* of an array */
    WORD_REGEX,         /* after =~ */
} WordMode;

bool lexer_sees_word(Lexer *lexer);
Word *read_word(Lexer *lexer, WordMode mode);
/* Reads "((...))" if that is what follows, rather than a subshell in a subshell; else NULL. */
Word *read_arithmetic(Lexer *lexer);
/* Text in which only $ and ` are special, as in a heredoc. */
Word *word_of_template(Lexer *lexer, Text text);
Word *word_of_literal(Lexer *lexer, Text text);

/* redirect.c */
/* NULL if no redirection follows. */
Redirect *read_redirect(Lexer *lexer);
void read_heredoc_bodies(Lexer *lexer);

/* tokens.c */
typedef enum {
    TOKEN_START,
    TOKEN_COMMAND,
    TOKEN_SEMICOLON,
    TOKEN_AMPERSAND,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_PIPE,
    TOKEN_PATTERN,
    TOKEN_END_OF_ITEM,
    TOKEN_THEN,
    TOKEN_ELIF,
    TOKEN_ELSE,
    TOKEN_DO,
    /* Openers, then their closers in the same order. */
    TOKEN_IF,
    TOKEN_WHILE,
    TOKEN_CASE,
    TOKEN_OPEN_BRACE,
    TOKEN_OPEN_PAREN,
    TOKEN_FI,
    TOKEN_DONE,
    TOKEN_ESAC,
    TOKEN_CLOSE_BRACE,
    TOKEN_CLOSE_PAREN,
} TokenKind;

typedef struct {
    TokenKind kind;
    bool at_top; /* outside every compound command */
    const char *at;
    Statement *statement; /* of a command, a pattern or an opener */
} Token;

typedef LIST_OF(Token) TokenList;

/* Reads to the end of the text, or past the ')' of the substitution that the lexer is in. */
Statement *read_commands(Lexer *lexer);

/* structure.c */
Statement *structure_of(Lexer *lexer, TokenList tokens);
