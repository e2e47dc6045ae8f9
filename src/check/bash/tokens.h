/* Splits bash code into tokens, and builds statements from them. */
#pragma once

#include "check/bash/lexer.h"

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
Statement *structure_of(Lexer *lexer, TokenList tokens);
