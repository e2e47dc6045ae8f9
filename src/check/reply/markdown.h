/* Finds the fenced blocks of a Markdown text, as CommonMark does. markdown.c says where it differs, and why. */
#pragma once

#include "policy/policy.h"

typedef struct {
    Text marks; /* three or more backticks or tildes */
    Text info;
} Fence;

typedef LIST_OF(Text) TextList;

typedef struct {
    unsigned line;     /* of its opening fence */
    const char *tag;   /* the language in its info string, in lower case; may be "" */
    Language language; /* that the tag names */
    TextList lines;    /* each with its newline, and without the indentation or the ">" of what the block lies in */
    bool is_closed;
    bool has_open_heredoc;
    bool is_hidden; /* in a comment, in a model's reasoning, or in an indented block */
    bool is_whole_text;
} Block;

typedef LIST_OF(Block) BlockList;

/* Whether the line is a fence, behind any indentation and any marks of lists and quotes. */
bool find_fence(Text line, Fence *fence);
bool read_blocks(Arena *arena, Text text, BlockList *blocks, Error *error);
