/* Syntax trees. Only syntax.c knows tree-sitter; the languages walk these plain nodes. */
#pragma once

#include "check/checker.h"

/* Walkers recurse, so deeper trees are refused. */
enum { SYNTAX_DEPTH_MAX = 1000 };

typedef struct Node Node;
struct Node {
    const char *type;
    const char *field; /* its role in the parent, or "" */
    Text text;
    Node *first;
    Node *next;
};

#define FOR_CHILDREN(child, parent) \
    for (const Node *child = (parent) ? (parent)->first : NULL; child; child = child->next)

/*
 * Returns the root, or NULL and an error. Comments are left out; so is punctuation that plays no named role,
 * except in bash. Marks in the source are read as letters.
 */
Node *syntax_parse(Arena *arena, Language language, Text source, SyntaxError *error);

/* Both take NULL. */
static inline bool node_is(const Node *node, const char *type)
{
    return node && equal(node->type, type);
}

const Node *node_field(const Node *node, const char *field);
