/* Parses the words and redirections of bash code. */
#pragma once

#include "check/bash/lexer.h"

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

/* NULL if no redirection follows. */
Redirect *read_redirect(Lexer *lexer);
void read_heredoc_bodies(Lexer *lexer);
