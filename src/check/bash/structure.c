/*
 * tree-sitter-bash reads an outline of the script: one cell of fixed width for each token, with "c" for a command.
 * So a leaf's offset names its token, and the tree is accepted only if its leaves spell the outline exactly.
 */
#include "check/bash/tokens.h"
#include "check/syntax.h"

enum { CELL_WIDTH = 10, BATCH_TOKENS = 512, REMEMBERED_TOKENS = 16, REMEMBERED_OUTLINES = 256 };

static const char *const SPELLINGS[] = {
    [TOKEN_COMMAND] = "c",     [TOKEN_SEMICOLON] = ";",   [TOKEN_AMPERSAND] = "&",    [TOKEN_AND] = "&&",
    [TOKEN_OR] = "||",         [TOKEN_PIPE] = "&&",       [TOKEN_PATTERN] = "c )",    [TOKEN_END_OF_ITEM] = ";;",
    [TOKEN_THEN] = "then",     [TOKEN_ELIF] = "elif",     [TOKEN_ELSE] = "else",      [TOKEN_DO] = "do",
    [TOKEN_IF] = "if",         [TOKEN_WHILE] = "while",   [TOKEN_CASE] = "case c in", [TOKEN_OPEN_BRACE] = "{",
    [TOKEN_OPEN_PAREN] = "(",  [TOKEN_FI] = "fi",         [TOKEN_DONE] = "done",      [TOKEN_ESAC] = "esac",
    [TOKEN_CLOSE_BRACE] = "}", [TOKEN_CLOSE_PAREN] = ")",
};

typedef struct {
    Lexer *lexer;
    const Token *tokens;
    size_t count;
    const char *outline;
    const char *unread; /* no leaf has covered the outline from here on */
} Outline;

static const Token *token_at(const Outline *outline, const char *at)
{
    size_t index = (size_t)(at - outline->outline) / CELL_WIDTH;
    return &outline->tokens[index < outline->count ? index : outline->count - 1];
}

static _Noreturn void refuse(const Outline *outline, const char *at)
{
    lexer_fail(outline->lexer, token_at(outline, at)->at, "this is not valid syntax");
}

static void account_for(Outline *outline, const Node *leaf)
{
    const char *next = outline->unread + strspn(outline->unread, " ");
    if (leaf->first || leaf->text.start != next || leaf->text.length != strcspn(next, " "))
        refuse(outline, next);
    outline->unread = text_end(leaf->text);
}

static Statement *statement_of(Outline *outline, const Node *node);

/* Appends the statements among the node's children, and returns the new end of the list. */
static Statement **append_children(Outline *outline, const Node *node, Statement **tail)
{
    Statement *last = NULL;
    FOR_CHILDREN (child, node) {
        const Token *token = token_at(outline, child->text.start);
        if (child->first || token->kind == TOKEN_COMMAND) {
            last = *tail = statement_of(outline, child);
        } else {
            account_for(outline, child);
            if (token->kind == TOKEN_PATTERN && text_is(child->text, "c"))
                last = *tail = token->statement;
            else if (token->kind == TOKEN_AMPERSAND && last)
                last->in_background = true;
        }
        tail = *tail ? &(*tail)->next : tail;
    }
    return tail;
}

static Statement *command_of(Outline *outline, const Node *node)
{
    const Token *token = token_at(outline, node->text.start);
    const Node *name = node->first;
    if (token->kind != TOKEN_COMMAND || !name || name->next || !name->first || !node_is(name->first, "word"))
        refuse(outline, node->text.start);
    account_for(outline, name->first);
    return token->statement;
}

static Statement *new_group(const Outline *outline, StatementKind kind, const Node *node)
{
    Statement *statement = NEW(outline->lexer->arena, Statement);
    *statement = (Statement){.kind = kind, .source = {token_at(outline, node->text.start)->at, 0}};
    return statement;
}

/*
 * The grammar reads "a | b | c && d" as "a | b | (c && d)", and takes quadratic time over a long pipeline. So the
 * outline spells a pipe as "&&", and its token gives it its precedence here.
 */
static Statement *chain_of(Outline *outline, const Node *node)
{
    Statement *chain = new_group(outline, STATEMENT_CHAIN, node);
    Statement **next_link = &chain->first;
    Statement **next_stage = NULL;
    FOR_CHILDREN (child, node) {
        if (!child->first) {
            account_for(outline, child);
            continue;
        }
        bool feeds_pipe = child->next && token_at(outline, child->next->text.start)->kind == TOKEN_PIPE;
        if (feeds_pipe && !next_stage) {
            *next_link = new_group(outline, STATEMENT_PIPELINE, child);
            next_stage = &(*next_link)->first;
            next_link = &(*next_link)->next;
        }
        Statement ***tail = next_stage ? &next_stage : &next_link;
        **tail = statement_of(outline, child);
        *tail = &(**tail)->next;
        next_stage = feeds_pipe ? next_stage : NULL;
    }
    return chain;
}

static Statement *statement_of(Outline *outline, const Node *node)
{
    static const char *const compounds[] = {"if_statement", "while_statement", "case_statement", "compound_statement",
                                            "subshell"};
    if (node_is(node, "command"))
        return command_of(outline, node);
    if (node_is(node, "list"))
        return chain_of(outline, node);

    /* A compound command's statement came with the token that opens it. */
    const Token *token = token_at(outline, node->text.start);
    bool is_clause = is_word_in(node->type, "do_group elif_clause else_clause case_item");
    if (!is_clause &&
        (token->kind < TOKEN_IF || token->kind >= TOKEN_FI || !node_is(node, compounds[token->kind - TOKEN_IF])))
        refuse(outline, node->text.start);
    Statement *statement = is_clause ? new_group(outline, STATEMENT_GROUP, node) : token->statement;
    append_children(outline, node, &statement->first);
    return statement;
}

typedef struct {
    const char *outline;
    const Node *root;
} Parsed;

/* Short commands share a few outlines, so their trees are cached for the life of the process. */
static Parsed parse_outline(Arena *arena, const char *text, SyntaxError *error)
{
    static Arena lasting;
    static Map known;
    static unsigned known_count;
    bool is_short = strlen(text) <= REMEMBERED_TOKENS * CELL_WIDTH;
    const Parsed *found = is_short ? map_get(&known, text) : NULL;
    if (found && found->root)
        return *found;
    if (!is_short || found || known_count == REMEMBERED_OUTLINES)
        return (Parsed){text, syntax_parse(arena, LANGUAGE_BASH, text_of(text), error)};
    Parsed *parsed = NEW(&lasting, Parsed);
    parsed->outline = arena_string(&lasting, text);
    parsed->root = syntax_parse(&lasting, LANGUAGE_BASH, text_of(parsed->outline), error);
    map_put(&lasting, &known, parsed->outline, parsed);
    known_count++;
    return *parsed;
}

static Statement **append_batch(Lexer *lexer, const Token *tokens, size_t count, Statement **tail)
{
    char *text = memset(arena_alloc(lexer->arena, count * CELL_WIDTH + 1, 1), ' ', count * CELL_WIDTH);
    for (size_t index = 0; index < count; index++)
        memcpy(text + index * CELL_WIDTH, SPELLINGS[tokens[index].kind], strlen(SPELLINGS[tokens[index].kind]));

    SyntaxError error = {0};
    Parsed parsed = parse_outline(lexer->arena, text, &error);
    Outline outline = {lexer, tokens, count, parsed.outline, parsed.outline};
    if (!parsed.root)
        refuse(&outline, error.at);
    tail = append_children(&outline, parsed.root, tail);
    if (outline.unread[strspn(outline.unread, " ")])
        refuse(&outline, outline.unread);
    return tail;
}

Statement *structure_of(Lexer *lexer, TokenList tokens)
{
    Statement *script = NEW(lexer->arena, Statement);
    script->kind = STATEMENT_GROUP;
    Statement **tail = &script->first;
    /* A long script goes in batches of whole commands, which keeps tree-sitter's memory small. */
    for (size_t start = 0, end = 0; end < tokens.count;) {
        const Token *token = &tokens.items[end++];
        bool ends_command = token->at_top && (token->kind == TOKEN_SEMICOLON || token->kind == TOKEN_AMPERSAND);
        if (end == tokens.count || (ends_command && end - start >= BATCH_TOKENS)) {
            tail = append_batch(lexer, tokens.items + start, end - start, tail);
            start = end;
        }
    }
    return script;
}
