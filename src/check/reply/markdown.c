#include "check/reply/markdown.h"

#include "check/reply/literals.h"
#include "policy/language.h"

#include <ctype.h>
#include <strings.h>

enum { FENCE_MIN = 3, TAB_STOP = 4, CODE_INDENT = 4, ITEM_DIGITS_MAX = 9, CONTAINERS_MAX = 32, TAG_BYTES_MAX = 24 };
enum { QUOTE = 0 };

/* A place in a line. A tab stays in `rest` until the last of its columns is taken. */
typedef struct {
    Text rest;
    unsigned column;
} Cursor;

typedef struct {
    Arena *arena;
    Text content; /* the whole text, less the blanks at its ends */
    Text unread;
    unsigned line;
    unsigned containers[CONTAINERS_MAX]; /* outermost first: QUOTE, or the width of a list item's mark */
    unsigned depth;
    bool in_paragraph;
    const char *hidden_until; /* or NULL */
    size_t drafts;            /* how many of the first blocks a closer without an opener has hidden */
} Reader;

/* What is known of the block that is being read. */
typedef struct {
    Fence fence;
    unsigned indent;
    bool begins_text;
    bool is_outdented;
    bool in_inner_block;
    Literals literals;
} OpenBlock;

static unsigned take_indent(Cursor *cursor, unsigned most)
{
    unsigned taken = 0;
    for (; taken < most && cursor->rest.length && is_one_of(*cursor->rest.start, " \t"); taken++)
        if (++cursor->column % TAB_STOP == 0 || *cursor->rest.start == ' ')
            cursor->rest = text_after(cursor->rest, 1);
    return taken;
}

static unsigned indent_of(Cursor cursor)
{
    return take_indent(&cursor, UINT32_MAX);
}

static Cursor advanced(Cursor cursor, size_t count)
{
    return (Cursor){text_after(cursor.rest, count), cursor.column + (unsigned)count};
}

static bool take_quote_mark(Cursor *cursor)
{
    Cursor mark = *cursor;
    take_indent(&mark, CODE_INDENT - 1);
    if (!text_starts_with(mark.rest, ">"))
        return false;
    *cursor = advanced(mark, 1);
    take_indent(cursor, 1);
    return true;
}

static bool take_item_mark(Cursor *cursor)
{
    Cursor mark = *cursor;
    take_indent(&mark, CODE_INDENT - 1);
    size_t digits = 0;
    while (digits < mark.rest.length && digits < ITEM_DIGITS_MAX && isdigit((unsigned char)mark.rest.start[digits]))
        digits++;
    if (digits == mark.rest.length || !is_one_of(mark.rest.start[digits], digits ? ".)" : "-+*"))
        return false;
    mark = advanced(mark, digits + 1);
    unsigned gap = indent_of(mark);
    if (!gap && text_trim(mark.rest).length)
        return false;
    take_indent(&mark, gap > CODE_INDENT ? 1 : gap);
    *cursor = mark;
    return true;
}

static bool is_fence(Text line, Fence *fence)
{
    line = text_trim(line);
    size_t length = 0;
    while (length < line.length && line.start[length] == *line.start && is_one_of(*line.start, "`~"))
        length++;
    *fence = (Fence){{line.start, length}, text_trim(text_after(line, length))};
    return length >= FENCE_MIN && (*line.start == '~' || !memchr(fence->info.start, '`', fence->info.length));
}

bool find_fence(Text line, Fence *fence)
{
    Cursor cursor = {line};
    while (take_indent(&cursor, UINT32_MAX) || take_quote_mark(&cursor) || take_item_mark(&cursor))
        continue;
    return is_fence(cursor.rest, fence);
}

/* Models write "Python", "{.python}", "python title=a.py" and "python:a.py". */
static const char *tag_of(Arena *arena, Text info)
{
    const char *tag = lower_case(arena, text_copy(arena, utf8_prefix(info, TAG_BYTES_MAX)));
    tag += strspn(tag, "{. ");
    return arena_copy(arena, tag, strcspn(tag, " \t,:{}"));
}

static Language language_of_tag(const char *tag)
{
    Language language = LANGUAGE_UNKNOWN;
    Error unknown;
    return parse_language(tag, &language, &unknown) ? language
           : equal(tag, "shellscript")              ? LANGUAGE_BASH
           : equal(tag, "nodejs")                   ? LANGUAGE_NODE
           : equal(tag, "py3")                      ? LANGUAGE_PYTHON
                                                    : LANGUAGE_UNKNOWN;
}

/* Returns how many of the open containers the line stays in. */
static unsigned continue_containers(const Reader *reader, Cursor *cursor)
{
    for (unsigned index = 0; index < reader->depth; index++) {
        unsigned width = reader->containers[index];
        if (width == QUOTE ? !take_quote_mark(cursor) : indent_of(*cursor) < width && text_trim(cursor->rest).length)
            return index;
        take_indent(cursor, width);
    }
    return reader->depth;
}

static bool is_at_end(const Reader *reader)
{
    return reader->unread.start >= text_end(reader->content);
}

static bool is_in_quote(const Reader *reader, unsigned from)
{
    for (unsigned index = from; index < reader->depth; index++)
        if (reader->containers[index] == QUOTE)
            return true;
    return false;
}

/*
 * Models write a README in a heredoc, or in a block of Markdown, without making the outer fence longer. CommonMark
 * would end the block at the README's first fence, and the README's later examples would run.
 */
static bool closes_block(const Reader *reader, const Block *block, OpenBlock *open, Cursor cursor)
{
    Fence fence;
    if (!is_fence(cursor.rest, &fence) || *fence.marks.start != *open->fence.marks.start ||
        fence.marks.length < open->fence.marks.length)
        return false;
    if (!fence.info.length && is_at_end(reader))
        return true;
    if (indent_of(cursor) >= CODE_INDENT && indent_of(cursor) > open->indent)
        return false;
    bool was_in_inner_block = open->in_inner_block;
    bool may_nest = block->language != LANGUAGE_UNKNOWN || is_word_in(block->tag, "markdown md") ||
                    (open->begins_text && !*block->tag);
    open->in_inner_block = may_nest && fence.info.length;
    const char *closer = open->literals.closer;
    return !fence.info.length && !was_in_inner_block && !open->literals.delimiter.length &&
           !(block->language == LANGUAGE_PYTHON && closer && strlen(closer) == strlen("'''"));
}

static void read_block(Reader *reader, Block *block, OpenBlock *open)
{
    open->literals.ignores_heredocs = block->language != LANGUAGE_BASH;
    while (reader->unread.length && !block->is_closed) {
        Text before = reader->unread;
        Cursor cursor = {text_take_line(&reader->unread)};
        Cursor whole = cursor;
        unsigned kept = continue_containers(reader, &cursor);
        if (is_in_quote(reader, kept)) {
            reader->unread = before;
            block->is_closed = true;
            return;
        }
        reader->line++;
        block->is_closed = closes_block(reader, block, open, cursor);
        if (block->is_closed)
            return;
        /* Models indent a fence in a list, and not its code. CommonMark would take that code for prose. */
        open->is_outdented = open->is_outdented || kept < reader->depth;
        if (!open->is_outdented)
            take_indent(&cursor, open->indent);
        else if (!is_in_quote(reader, 0))
            cursor = whole;
        Fence inner;
        if (block->language != LANGUAGE_UNKNOWN && !is_fence(cursor.rest, &inner))
            literals_read_line(&open->literals, cursor.rest);
        LIST_ADD(reader->arena, &block->lines, text_between(cursor.rest.start, reader->unread.start));
    }
}

static Block take_block(Reader *reader, Cursor cursor, Fence fence)
{
    OpenBlock open = {fence, indent_of(cursor), .begins_text = fence.marks.start == reader->content.start};
    Block block = {reader->line, tag_of(reader->arena, fence.info)};
    block.language = language_of_tag(block.tag);
    block.is_hidden = reader->hidden_until || (open.indent >= CODE_INDENT && !open.begins_text);
    read_block(reader, &block, &open);
    block.has_open_heredoc = open.literals.delimiter.length;
    block.is_whole_text = open.begins_text && is_at_end(reader);
    return block;
}

static bool starts_with_tag(Text text, const char *tag)
{
    return text.length >= strlen(tag) && strncasecmp(text.start, tag, strlen(tag)) == 0;
}

/* `rest` starts with a backtick. Returns the length of the code span, or of the backticks if they open none. */
static size_t code_span_length(Text rest)
{
    size_t marks = 1;
    while (marks < rest.length && rest.start[marks] == '`')
        marks++;
    const char *end = marks < FENCE_MIN ? memmem(rest.start + marks, rest.length - marks, rest.start, marks) : NULL;
    return end ? (size_t)(end - rest.start) + marks : marks;
}

/* Reads what `rest` starts with, in text that is not hidden. Returns how many bytes it has read. */
static size_t read_visible(Reader *reader, Text rest, bool starts_line, BlockList blocks)
{
    static const struct {
        const char *opener;
        const char *closer;
        bool is_reasoning; /* else it is HTML, which holds a block only if it starts a line */
    } pairs[] = {
        {"<!--", "-->"}, {"<pre>", "</pre>"}, {"<think>", "</think>", true}, {"<thinking>", "</thinking>", true}};
    for (size_t index = 0; *rest.start == '<' && index < COUNT_OF(pairs); index++) {
        if ((starts_line || pairs[index].is_reasoning) && starts_with_tag(rest, pairs[index].opener))
            reader->hidden_until = pairs[index].closer;
        /* Many chat templates put the opener in the prompt, so the reply begins inside the reasoning. */
        if (pairs[index].is_reasoning && starts_with_tag(rest, pairs[index].closer))
            for (; reader->drafts < blocks.count; reader->drafts++)
                blocks.items[reader->drafts].is_hidden = true;
    }
    return *rest.start == '`' ? code_span_length(rest) : 1;
}

/* A reader of the reply sees neither a comment nor the drafts in a model's reasoning. */
static void follow_hidden_text(Reader *reader, Text line, BlockList blocks)
{
    for (Text rest = line; rest.length;) {
        const char *closer = reader->hidden_until;
        if (!closer) {
            rest = text_after(rest, read_visible(reader, rest, rest.start == line.start, blocks));
        } else if (starts_with_tag(rest, closer)) {
            rest = text_after(rest, strlen(closer));
            reader->hidden_until = NULL;
        } else {
            rest = text_after(rest, 1);
        }
    }
}

/* After "Run this: ```sh", the fence that was meant to close the code would open a block of the prose. */
static bool ends_in_fence(Arena *arena, Text line)
{
    const char *last = memrchr(line.start, '`', line.length);
    if (!last || last - line.start < FENCE_MIN || last[-1] != '`' || last[-2] != '`')
        return false;
    Text tag = text_between(last + 1, text_end(line));
    return tag.length < TAG_BYTES_MAX && language_of_tag(text_copy(arena, tag)) != LANGUAGE_UNKNOWN;
}

static void enter_containers(Reader *reader, Cursor *cursor)
{
    unsigned depth = continue_containers(reader, cursor);
    unsigned kept = depth;
    while (depth < CONTAINERS_MAX) {
        unsigned column = cursor->column;
        if (take_quote_mark(cursor))
            reader->containers[depth++] = QUOTE;
        else if (take_item_mark(cursor))
            reader->containers[depth++] = cursor->column - column;
        else
            break;
    }
    Fence fence;
    Text content = text_trim(cursor->rest);
    bool is_prose = content.length && *content.start != '#' && !is_fence(content, &fence);
    /* A paragraph goes on in its containers, even on a line that lacks their marks. */
    if (depth > kept || !is_prose || !reader->in_paragraph)
        reader->depth = depth;
    reader->in_paragraph = is_prose;
}

bool read_blocks(Arena *arena, Text text, BlockList *blocks, Error *error)
{
    Reader reader = {arena, text_trim(text), text};
    while (reader.unread.length) {
        Cursor cursor = {text_take_line(&reader.unread)};
        Fence fence;
        reader.line++;
        enter_containers(&reader, &cursor);
        Text content = text_trim(cursor.rest);
        if (is_fence(content, &fence)) {
            Block block = take_block(&reader, cursor, fence);
            LIST_ADD(arena, blocks, block);
            continue;
        }
        follow_hidden_text(&reader, content, *blocks);
        if (!reader.hidden_until && ends_in_fence(arena, content))
            return fail(error, "the Markdown fence in line %u follows other text; put it on a line of its own",
                        reader.line);
    }
    return true;
}
