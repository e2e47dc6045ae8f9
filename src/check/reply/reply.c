#include "check/reply/reply.h"

#include "check/reply/literals.h"
#include "check/reply/markdown.h"
#include "check/reply/script.h"

#define TRANSCRIPT_TAGS "console terminal shell-session sh-session shellsession bash-session"

enum { NAMED_BLOCKS_MAX = 5, PROMPT_BYTES_MAX = 512 };

/* Skips what an active environment puts before a prompt, such as "(venv) ". */
static Text after_environments(Text line)
{
    for (const char *blank;
         text_starts_with(line, "(") && (blank = memchr(line.start, ' ', line.length)) && blank[-1] == ')';)
        line = text_between(blank + 1, text_end(line));
    return line;
}

/*
 * The length of the prompt at the start of the line, or 0. Many lines of output start with "% ", so zsh's prompts count
 * only if `is_zsh`. A bare "# " is always a comment.
 */
static size_t prompt_length(Text line, bool is_zsh)
{
    static const struct {
        const char *pattern;
        unsigned words;
    } prompts[] = {{"$", 1},
                   {"%", 1},
                   {"*@*[$%]", 1},
                   {"*@*:*#", 1},
                   {"*sh-[0-9].[0-9][$#]", 1},
                   {"~*$", 1},
                   {"[[]*@* *][$#%]", 2},
                   {"*@* * %", 3}};
    Text rest = after_environments(line);
    char start[PROMPT_BYTES_MAX];
    unsigned words = 0;
    for (size_t at = 0; at < rest.length && at < sizeof start && rest.start[at] != '='; at++) {
        start[at] = '\0';
        words += rest.start[at] == ' ';
        bool may_end = at && rest.start[at] == ' ' && is_one_of(start[at - 1], is_zsh ? "$#%" : "$#");
        for (size_t index = 0; may_end && index < COUNT_OF(prompts); index++)
            if (prompts[index].words == words && glob_matches(prompts[index].pattern, start))
                return (size_t)(rest.start - line.start) + at + 1;
        start[at] = rest.start[at];
    }
    return 0;
}

static Text first_line_of(const Block *block)
{
    FOR_EACH (line, block->lines)
        if (text_trim(*line).length)
            return *line;
    return text_of("");
}

/* The prompt on the first line that is neither blank nor a comment; empty if that line has none. */
static Text first_prompt_of(TextList lines)
{
    FOR_EACH (line, lines)
        if (text_trim(*line).length && !text_starts_with(text_trim(*line), "#"))
            return (Text){line->start, prompt_length(*line, true)};
    return text_of("");
}

static bool is_transcript(const Block *block)
{
    bool starts_with_prompt = first_prompt_of(block->lines).length;
    if (block->language == LANGUAGE_BASH || !*block->tag)
        return starts_with_prompt;
    FOR_EACH (line, block->lines)
        if (starts_with_prompt || prompt_length(*line, false))
            return is_word_in(block->tag, TRANSCRIPT_TAGS);
    return false;
}

static bool ends_with_any(Arena *arena, Text line, const char *const *endings)
{
    const char *trimmed = text_copy(arena, text_trim(line));
    while (*endings && !ends_with(trimmed, *endings))
        endings++;
    return *endings;
}

/* A transcript's commands follow a prompt. Its other lines are their output, unless they continue a command. */
static TextList commands_of(Arena *arena, TextList lines)
{
    static const char *const joiners[] = {"\\", "|", "&&", NULL};
    static const char *const openers[] = {" do", ";do", " then", ";then", "{", NULL};
    TextList commands = {0};
    Literals literals = {0};
    Text first = first_prompt_of(lines);
    bool is_zsh = first.length && text_end(first)[-2] == '%';
    bool is_unfinished = false;
    bool is_compound = false;
    FOR_EACH (line, lines) {
        bool has_second_prompt = text_starts_with(*line, "> ");
        bool continues = is_unfinished || (is_compound && has_second_prompt);
        is_compound = is_compound && continues;
        size_t prompt = prompt_length(*line, is_zsh);
        if (!continues && !prompt)
            continue;
        Text command = text_after(*line, !continues ? prompt : has_second_prompt ? strlen("> ") : 0);
        LIST_ADD(arena, &commands, command);
        Text rest = command;
        literals_read_line(&literals, text_take_line(&rest));
        is_unfinished = literals_are_open(&literals) || ends_with_any(arena, command, joiners);
        is_compound = is_compound || ends_with_any(arena, command, openers);
    }
    return commands;
}

/* Afterwards a block has a language only if it could run. */
static void settle_language(Arena *arena, Block *block, bool is_only_block)
{
    Text first = first_line_of(block);
    if (block->is_hidden || !first.length || (text_starts_with(first, ">>> ") && !is_only_block)) {
        block->language = LANGUAGE_UNKNOWN;
    } else if ((*block->tag || is_only_block) && is_transcript(block)) {
        block->language = LANGUAGE_BASH;
        block->lines = commands_of(arena, block->lines);
    }
}

/* Beside other blocks, one that names no language is most often their output. */
static bool runs_by_itself(const Block *block, Language wanted)
{
    if (block->is_whole_text && (wanted != LANGUAGE_UNKNOWN || is_word_in(block->tag, "text txt plaintext")))
        return true;
    return !block->is_hidden && block->language == LANGUAGE_UNKNOWN &&
           (!*block->tag || is_word_in(block->tag, TRANSCRIPT_TAGS));
}

static bool choose_language(BlockList blocks, Language *language, Error *error)
{
    const Block *first = NULL;
    FOR_EACH (block, blocks) {
        if (block->language == LANGUAGE_UNKNOWN)
            continue;
        first = first ? first : block;
        if (block->language != first->language)
            return fail(error, "the reply has %s in line %u and %s in line %u; pick one with --language",
                        LANGUAGE_NAMES[first->language], first->line, LANGUAGE_NAMES[block->language], block->line);
        *language = block->language;
    }
    return true;
}

static const char *name_blocks(Arena *arena, BlockList blocks)
{
    Builder names = {.arena = arena};
    for (size_t index = 0; index < blocks.count && index < NAMED_BLOCKS_MAX; index++) {
        const Block *block = &blocks.items[index];
        builder_format(&names, "%s%s in line %u%s", index ? ", " : "", *block->tag ? block->tag : "no language",
                       block->line,
                       block->is_hidden   ? " (indented, or in a comment or reasoning)"
                       : block->is_closed ? ""
                                          : " (not closed)");
    }
    if (blocks.count > NAMED_BLOCKS_MAX)
        builder_format(&names, ", and %zu more", blocks.count - NAMED_BLOCKS_MAX);
    return builder_string(&names);
}

static bool add_pieces(Arena *arena, Text input, const Block *block, Reply *reply, Error *error)
{
    if (!block->is_closed && block->has_open_heredoc)
        return fail(
            error, "a heredoc in the block in line %u is not closed; put its last word alone on a line, with no blanks",
            block->line);
    /* CommonMark ends such a block with the text. But "rm -r /tmp/build", cut short, is "rm -r /tmp". */
    if (!block->is_closed)
        return fail(error, "the Markdown fence in line %u is not closed; the code may have been cut short",
                    block->line);
    Builder code = {.arena = arena};
    FOR_EACH (line, block->lines) {
        unsigned offset = (unsigned)(line->start - input.start);
        Piece *last = reply->pieces.count ? &reply->pieces.items[reply->pieces.count - 1] : NULL;
        if (last && last->offset + last->length == offset)
            last->length += (unsigned)line->length;
        else
            LIST_ADD(arena, &reply->pieces, (Piece){offset, (unsigned)line->length});
        builder_add(&code, *line);
    }
    if (has_stray_fence(arena, builder_text(&code)))
        return fail(error,
                    "the Markdown fence in line %u is not closed before the next one, or the code between them has a "
                    "syntax error",
                    block->line);
    return reply->pieces.count <= PIECES_MAX ||
           fail(error, "the reply has over 100,000 blocks and indented lines of code; send the code alone");
}

static bool take_code(Arena *arena, Text input, Language wanted, Reply *reply, Error *error)
{
    BlockList blocks = {0};
    BlockList left_out = {0};
    if (!read_blocks(arena, input, &blocks, error))
        return false;
    if (!blocks.count)
        return fail(error,
                    "the Markdown fence is not closed, or shares its line with the code; give each its own line");
    FOR_EACH (block, blocks)
        settle_language(arena, block, blocks.count == 1);
    if (wanted == LANGUAGE_UNKNOWN && !choose_language(blocks, &reply->language, error))
        return false;
    FOR_EACH (block, blocks) {
        bool runs = (block->language != LANGUAGE_UNKNOWN && block->language == reply->language) ||
                    (blocks.count == 1 && runs_by_itself(block, wanted));
        if (runs && !add_pieces(arena, input, block, reply, error))
            return false;
        if (!runs && first_line_of(block).length)
            LIST_ADD(arena, &left_out, *block);
    }
    if (!left_out.count)
        return true;
    if (!reply->pieces.count)
        return fail(error, "the reply has no block of %s; it has: %s. Name the language after the opening fence",
                    wanted == LANGUAGE_UNKNOWN ? "bash, python or node" : LANGUAGE_NAMES[wanted],
                    name_blocks(arena, left_out));
    reply->left_out = arena_format(arena, "%zu fenced %s of the reply %s left out: %s", left_out.count,
                                   left_out.count == 1 ? "block" : "blocks", left_out.count == 1 ? "was" : "were",
                                   name_blocks(arena, left_out));
    return true;
}

Reply read_reply(Arena *arena, Text input, Language wanted)
{
    Reply reply = {.language = wanted};
    Error error;
    if (tell_reply_from_script(arena, input, &reply.is_reply, &error) &&
        (!reply.is_reply || take_code(arena, input, wanted, &reply, &error)))
        return reply;
    return (Reply){.is_reply = true, .problem = arena_string(arena, error.message)};
}
