#include "check/syntax.h"

#include "check/mend.h"

#include <tree_sitter/api.h>

const TSLanguage *tree_sitter_bash(void);
const TSLanguage *tree_sitter_python(void);
const TSLanguage *tree_sitter_javascript(void);

/* Past this size an error ends the parse at once: recovering from errors can take quadratic time. */
enum { RECOVERY_BYTES = 16 * 1024, OPEN_BRACKETS_MAX = 20 * SYNTAX_DEPTH_MAX };

static const char TOO_DEEP[] = "it is nested more than 1000 levels deep";

typedef struct {
    Text text;
    bool stops_at_error;
    uint32_t stopped_at;
} Input;

static TSParser *parser_for(Language language)
{
    static const TSLanguage *(*const grammars[])(void) = {tree_sitter_bash, tree_sitter_python, tree_sitter_javascript};
    static TSParser *parsers[LANGUAGE_UNKNOWN];
    if (!parsers[language]) {
        parsers[language] = ts_parser_new();
        if (!ts_parser_set_language(parsers[language], grammars[language]()))
            __builtin_trap();
    }
    return parsers[language];
}

static const char *read_input(void *payload, uint32_t offset, TSPoint position, uint32_t *length)
{
    (void)position;
    Text rest = text_after(((const Input *)payload)->text, offset);
    *length = (uint32_t)rest.length;
    return rest.start;
}

static bool should_stop(TSParseState *state)
{
    Input *input = state->payload;
    input->stopped_at = state->current_byte_offset;
    return state->has_error && input->stops_at_error;
}

/* Skips the parse of code that is nested too deeply anyway. Brackets in strings count, so the margin is wide. */
static const char *hopeless_nesting(Text source)
{
    size_t open = 0;
    for (const char *at = source.start; at < text_end(source); at++) {
        if ((*at == '(' || *at == '[' || *at == '{') && ++open > OPEN_BRACKETS_MAX)
            return at;
        if ((*at == ')' || *at == ']' || *at == '}') && open)
            open--;
    }
    return NULL;
}

static SyntaxError first_error(Arena *arena, TSNode root, Text source)
{
    TSTreeCursor cursor = ts_tree_cursor_new(root);
    TSNode node = root;
    for (bool moved = ts_tree_cursor_goto_first_child(&cursor); moved;) {
        TSNode child = ts_tree_cursor_current_node(&cursor);
        if (ts_node_has_error(child))
            node = child;
        moved = ts_node_has_error(child) ? ts_tree_cursor_goto_first_child(&cursor)
                                         : ts_tree_cursor_goto_next_sibling(&cursor);
    }
    ts_tree_cursor_delete(&cursor);
    return (SyntaxError){text_after(source, ts_node_start_byte(node)).start,
                         ts_node_is_missing(node) ? arena_format(arena, "'%s' is missing", ts_node_type(node))
                                                  : "this is not valid syntax",
                         false};
}

typedef struct {
    Node *node;
    Node **tail;
    unsigned merged; /* levels of tree-sitter's tree that share this one */
} Level;

typedef struct {
    Arena *arena;
    Language language;
    Text source;
    Level *levels;
    unsigned depth;
} Copier;

static Node *append_copy(Copier *copier, TSNode original, const char *field)
{
    Node *node = NEW(copier->arena, Node);
    uint32_t start = ts_node_start_byte(original);
    *node = (Node){.type = ts_node_type(original),
                   .field = field ? field : "",
                   .text = {copier->source.start + start, ts_node_end_byte(original) - start}};
    Level *level = &copier->levels[copier->depth];
    *level->tail = node;
    level->tail = &node->next;
    return node;
}

/* Copies the cursor's node, and moves to its first child if it has one. */
static bool copy_and_descend(Copier *copier, TSTreeCursor *cursor)
{
    TSNode original = ts_tree_cursor_current_node(cursor);
    const char *field = ts_tree_cursor_current_field_name(cursor);
    if (copier->language != LANGUAGE_BASH && (ts_node_is_extra(original) || (!field && !ts_node_is_named(original))))
        return false;
    /* "a && b && c" nests to the left; as one node it may be of any length. */
    Level *level = &copier->levels[copier->depth];
    if (copier->language == LANGUAGE_BASH && node_is(level->node, "list") && equal(ts_node_type(original), "list")) {
        level->merged++;
        return ts_tree_cursor_goto_first_child(cursor);
    }
    Node *node = append_copy(copier, original, field);
    if (!ts_tree_cursor_goto_first_child(cursor))
        return false;
    copier->levels[++copier->depth] = (Level){node, &node->first, 0};
    return true;
}

static bool move_on(Copier *copier, TSTreeCursor *cursor)
{
    while (!ts_tree_cursor_goto_next_sibling(cursor)) {
        if (!ts_tree_cursor_goto_parent(cursor))
            return false;
        if (copier->levels[copier->depth].merged)
            copier->levels[copier->depth].merged--;
        else
            copier->depth--;
    }
    return true;
}

static Node *copy_tree(Arena *arena, Language language, Text source, TSNode original, SyntaxError *error)
{
    static Level levels[SYNTAX_DEPTH_MAX + 1];
    Node *root = NULL;
    levels[0] = (Level){.tail = &root};
    Copier copier = {arena, language, source, levels, 0};
    TSTreeCursor cursor = ts_tree_cursor_new(original);
    while (copier.depth < SYNTAX_DEPTH_MAX && (copy_and_descend(&copier, &cursor) || move_on(&copier, &cursor)))
        continue;
    ts_tree_cursor_delete(&cursor);
    levels[0].tail = NULL;
    if (copier.depth < SYNTAX_DEPTH_MAX)
        return root;
    *error = (SyntaxError){levels[copier.depth].node->text.start, TOO_DEEP, true};
    return NULL;
}

Node *syntax_parse(Arena *arena, Language language, Text source, SyntaxError *error)
{
    const char *too_deep = hopeless_nesting(source);
    if (too_deep) {
        *error = (SyntaxError){too_deep, TOO_DEEP, true};
        return NULL;
    }
    TSParser *parser = parser_for(language);
    Input input = {language == LANGUAGE_BASH ? source : mend_for_grammar(arena, language, source),
                   source.length > RECOVERY_BYTES, 0};
    TSTree *tree = ts_parser_parse_with_options(parser, NULL, (TSInput){&input, read_input, TSInputEncodingUTF8, NULL},
                                                (TSParseOptions){&input, should_stop});
    if (!tree) {
        ts_parser_reset(parser);
        *error = (SyntaxError){text_after(source, input.stopped_at).start,
                               "there is a syntax error here or just before", false};
        return NULL;
    }
    TSNode original = ts_tree_root_node(tree);
    Node *root = NULL;
    if (ts_node_has_error(original))
        *error = first_error(arena, original, source);
    else
        root = copy_tree(arena, language, source, original, error);
    ts_tree_delete(tree);
    return root;
}

const Node *node_field(const Node *node, const char *field)
{
    FOR_CHILDREN (child, node)
        if (equal(child->field, field))
            return child;
    return NULL;
}
