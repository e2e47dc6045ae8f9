#include "check/bash/expand.h"

#include <ctype.h>
#include <stdlib.h>

enum { WORDS_MAX = 256, WORD_LENGTH_MAX = 4096, SEQUENCE_MAX = 26 };

typedef struct {
    Checker *checker;
    StringList words;
    bool overflowed;
} Expansion;

static const char *matching_close(const char *open)
{
    unsigned depth = 0;
    for (const char *at = open; *at; at++) {
        depth += *at == *BRACE_OPEN;
        if (*at == *BRACE_CLOSE && !--depth)
            return at;
    }
    return NULL;
}

static StringList comma_choices(Arena *arena, Text inside)
{
    StringList choices = {0};
    const char *start = inside.start;
    int depth = 0;
    for (const char *at = start; at < text_end(inside); at++) {
        depth += (*at == *BRACE_OPEN) - (*at == *BRACE_CLOSE);
        if (*at == *BRACE_COMMA && !depth) {
            LIST_ADD(arena, &choices, text_copy(arena, text_between(start, at)));
            start = at + 1;
        }
    }
    if (choices.count)
        LIST_ADD(arena, &choices, text_copy(arena, text_between(start, text_end(inside))));
    return choices;
}

static StringList sequence_choices(Arena *arena, const char *inside)
{
    StringList choices = {0};
    if (glob_matches("[a-zA-Z]..[a-zA-Z]", inside) && abs(inside[3] - inside[0]) < SEQUENCE_MAX) {
        int step = inside[0] < inside[3] ? 1 : -1;
        for (int letter = (unsigned char)inside[0]; letter != inside[3] + step; letter += step)
            LIST_ADD(arena, &choices, arena_format(arena, "%c", letter));
    } else if (isalnum((unsigned char)inside[*inside == '-']) && strstr(inside, "..")) {
        LIST_ADD(arena, &choices, UNKNOWN);
    }
    return choices;
}

static const char *with_plain_braces(Arena *arena, const char *word)
{
    char *plain = arena_string(arena, word);
    for (char *at = plain; (at = strpbrk(at, BRACE_OPEN BRACE_COMMA BRACE_CLOSE));)
        *at = "{,}"[*at - *BRACE_OPEN];
    return plain;
}

static void expand(Expansion *expansion, const char *word, size_t done)
{
    Arena *arena = expansion->checker->arena;
    for (const char *open = strchr(word + done, *BRACE_OPEN); open; open = strchr(open + 1, *BRACE_OPEN)) {
        if (expansion->words.count >= WORDS_MAX || !checker_spend(expansion->checker, strlen(open))) {
            expansion->overflowed = true;
            return;
        }
        const char *close = matching_close(open);
        Text inside = text_between(open + 1, close ? close : open + 1);
        StringList choices = comma_choices(arena, inside);
        if (!choices.count)
            choices = sequence_choices(arena, text_copy(arena, inside));
        if (!close || !choices.count)
            continue;
        int before = (int)(open - word);
        FOR_EACH (choice, choices)
            expand(expansion, arena_format(arena, "%.*s%s%s", before, word, *choice, close + 1), (size_t)before);
        return;
    }
    LIST_ADD(arena, &expansion->words, with_plain_braces(arena, word));
}

StringList expand_braces(Checker *checker, const char *word)
{
    Expansion expansion = {.checker = checker};
    if (strchr(word, *BRACE_OPEN) && strlen(word) > WORD_LENGTH_MAX)
        expansion.overflowed = true;
    else
        expand(&expansion, word, 0);
    if (expansion.overflowed)
        LIST_ADD(checker->arena, &expansion.words, UNKNOWN);
    return expansion.words;
}
