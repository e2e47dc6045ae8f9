#include "check/bash/words.h"

#include <ctype.h>

enum { FD_LARGEST = 1000000 };

/* Takes the "2" of "2>" or the "{name}" of "{name}>". Returns -1, having taken nothing, if neither is there. */
static int take_descriptor(Lexer *lexer)
{
    const char *start = lexer->at;
    int fd = -1;
    if (lexer_take(lexer, "{")) {
        while (isalnum((unsigned char)lexer_peek(lexer)) || lexer_peek(lexer) == '_')
            lexer->at++;
        fd = lexer->at > start + 1 && lexer_take(lexer, "}") ? FD_LARGEST : -1;
    } else {
        while (isdigit((unsigned char)lexer_peek(lexer)) && fd < FD_LARGEST)
            fd = (fd < 0 ? 0 : fd * 10) + (*lexer->at++ - '0');
    }
    if (fd >= 0 && is_one_of(lexer_peek(lexer), "<>") && !lexer_sees_word(lexer))
        return fd;
    lexer->at = start;
    return -1;
}

/* A delimiter loses its quotes, and nothing in it is expanded. */
static void read_delimiter(Lexer *lexer, Text source, Heredoc *heredoc)
{
    Builder delimiter = {.arena = lexer->arena};
    char quote = '\0';
    for (const char *at = source.start; at < text_end(source); at++) {
        bool has_next = at + 1 < text_end(source);
        if (quote != '\'' && *at == '\\' && has_next && at[1] == '\n') {
            at++;
        } else if (!quote && *at == '$' && has_next && is_one_of(at[1], "'\"({")) {
            lexer_fail(lexer, at, "end the heredoc with a plain word");
        } else if (quote ? *at == quote : is_one_of(*at, "'\"")) {
            quote = (char)(quote ? '\0' : *at);
            heredoc->is_quoted = true;
        } else {
            bool escapes = *at == '\\' && has_next && (!quote || (quote == '"' && is_one_of(at[1], "$`\"\\")));
            heredoc->is_quoted = heredoc->is_quoted || escapes;
            at += escapes;
            builder_add_char(&delimiter, *at);
        }
    }
    heredoc->delimiter = builder_string(&delimiter);
}

Redirect *read_redirect(Lexer *lexer)
{
    static const char *const operators[] = {"<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">", "&>>", "&>"};
    const char *start = lexer->at;
    int fd = take_descriptor(lexer);
    if (!is_one_of(lexer_peek(lexer), "<>&") || lexer_sees_word(lexer))
        return NULL;
    const char *const *found = operators;
    while (!lexer_take(lexer, *found))
        if (++found == operators + COUNT_OF(operators))
            return NULL;

    lexer_skip_blanks(lexer);
    if (!lexer_sees_word(lexer))
        lexer_fail(lexer, start, arena_format(lexer->arena, "a word must follow %s", *found));
    Redirect *redirect = NEW(lexer->arena, Redirect);
    /* The '-' that closes a descriptor is a token of its own: "<&-ls" runs ls. */
    bool closes = is_word_in(*found, "<& >&") && lexer_take(lexer, "-");
    *redirect =
        (Redirect){fd, *found, closes ? word_of_literal(lexer, text_of("-")) : read_word(lexer, WORD_PLAIN), NULL};
    if (is_word_in(*found, "<< <<-")) {
        Heredoc heredoc = {.redirect = redirect, .strips_tabs = equal(*found, "<<-")};
        read_delimiter(lexer, redirect->target->source, &heredoc);
        redirect->target = word_of_literal(lexer, text_of(""));
        LIST_ADD(lexer->arena, &lexer->heredocs, heredoc);
    }
    return redirect;
}

static bool is_continued(Text line)
{
    size_t backslashes = 0;
    while (backslashes < line.length && line.start[line.length - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2;
}

/* Unless the delimiter was quoted, continued lines are joined before they are compared with it. */
static Text take_body_line(Lexer *lexer, const Heredoc *heredoc)
{
    Text rest = text_between(lexer->at, lexer->end);
    Text line = text_take_line(&rest);
    if (!heredoc->is_quoted && is_continued(line)) {
        Builder joined = {.arena = lexer->arena};
        for (; is_continued(line) && rest.length; line = text_take_line(&rest))
            builder_add(&joined, (Text){line.start, line.length - 1});
        builder_add(&joined, line);
        line = builder_text(&joined);
    }
    lexer->at = rest.start;
    return line;
}

static Text read_body(Lexer *lexer, const Heredoc *heredoc)
{
    const char *start = lexer->at;
    const char *end = start;
    size_t delimiter_length = strlen(heredoc->delimiter);
    Builder stripped = {.arena = lexer->arena};
    for (; lexer->at < lexer->end; end = lexer->at) {
        Text line = take_body_line(lexer, heredoc);
        bool is_unjoined = line.start == end;
        while (heredoc->strips_tabs && !text_is(line, heredoc->delimiter) && text_starts_with(line, "\t"))
            line = text_after(line, 1);
        if (text_is(line, heredoc->delimiter))
            break;
        if (is_unjoined && text_starts_with(line, heredoc->delimiter))
            lexer_refuse_crlf(lexer, line.start + delimiter_length);
        /* Inside $(...), "END)" ends the body, and the rest of its line is code again. */
        if (lexer->in_substitution && text_starts_with(line, heredoc->delimiter) &&
            memchr(line.start + delimiter_length, ')', line.length - delimiter_length)) {
            if (!is_unjoined)
                lexer_fail(lexer, end, "put the word that ends the heredoc on a line of its own");
            lexer->at = line.start + delimiter_length;
            break;
        }
        if (heredoc->strips_tabs) {
            builder_add(&stripped, line);
            builder_add_char(&stripped, '\n');
        }
    }
    return heredoc->strips_tabs ? builder_text(&stripped) : text_between(start, end);
}

void read_heredoc_bodies(Lexer *lexer)
{
    FOR_EACH (heredoc, lexer->heredocs) {
        Text body = read_body(lexer, heredoc);
        heredoc->redirect->target = heredoc->is_quoted ? word_of_literal(lexer, body) : word_of_template(lexer, body);
    }
    lexer->heredocs.count = 0;
}
