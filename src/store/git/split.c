#include "store/git/split.h"

#include <stdint.h>

enum { COUNT_BYTES = 4, WORD_BYTES = 8, WORD_BITS = 64, RUN_BITS = 32, STAGE_BITS = 0x30, LENGTH_BITS = 0x0F };

const char *git_shared_index_name(Arena *arena, const GitIndex *index)
{
    Builder name = {.arena = arena};
    bool is_split = false;
    builder_add_string(&name, "sharedindex.");
    for (size_t at = 0; at < index->id_bytes && at < index->link.length; at++) {
        builder_format(&name, "%02x", (unsigned char)index->link.start[at]);
        is_split = is_split || index->link.start[at];
    }
    return is_split ? builder_string(&name) : NULL;
}

/* Past the end, the bytes are zeros. */
static uint64_t take_number(Text *rest, size_t bytes)
{
    uint64_t number = 0;
    for (; bytes; bytes--, *rest = text_after(*rest, 1))
        number = number << 8 | (rest->length ? (unsigned char)*rest->start : 0U);
    return number;
}

/*
 * An EWAH bitmap, by git's technical/bitmap-format: each marker word gives a run of words of one bit, and the number of
 * plain words that follow. Returns its first `count` bits.
 */
static const bool *take_bitmap(Arena *arena, Text *rest, size_t count)
{
    bool *bits = arena_alloc(arena, count + 1, sizeof *bits);
    *rest = text_after(*rest, COUNT_BYTES);
    size_t length = take_number(rest, COUNT_BYTES) * WORD_BYTES;
    Text words = text_between(rest->start, text_after(*rest, length).start);
    *rest = text_after(*rest, length + COUNT_BYTES);
    for (size_t at = 0; words.length && at < count;) {
        uint64_t marker = take_number(&words, WORD_BYTES);
        for (uint64_t run = (marker >> 1 & UINT32_MAX) * WORD_BITS; run && at < count; run--)
            bits[at++] = marker & 1;
        for (uint64_t plain = marker >> (1 + RUN_BITS); plain && words.length; plain--) {
            uint64_t word = take_number(&words, WORD_BYTES);
            for (unsigned bit = 0; bit < WORD_BITS && at < count; bit++)
                bits[at++] = word >> bit & 1;
        }
    }
    return bits;
}

/* A replacement has no path of its own, and the flags hold a path's length. */
static IndexEntry with_path_of(Arena *arena, IndexEntry entry, const IndexEntry *replaced)
{
    char *flags = text_copy(arena, entry.flags);
    flags[0] = (char)((flags[0] & ~LENGTH_BITS) | (replaced->flags.start[0] & LENGTH_BITS));
    flags[1] = replaced->flags.start[1];
    entry.flags.start = flags;
    entry.path = replaced->path;
    return entry;
}

static int compare(const IndexEntry *first, const IndexEntry *second)
{
    int order = strcmp(first->path, second->path);
    return order ? order : (*first->flags.start & STAGE_BITS) - (*second->flags.start & STAGE_BITS);
}

bool git_index_join(Arena *arena, GitIndex *index, Text shared_file)
{
    GitIndex shared;
    if (!git_index_parse(arena, shared_file, &shared) || shared.id_bytes != index->id_bytes)
        return false;
    size_t count = shared.entries.count;
    Text bitmaps = text_after(index->link, index->id_bytes);
    const bool *is_deleted = take_bitmap(arena, &bitmaps, count);
    const bool *is_replaced = take_bitmap(arena, &bitmaps, count);
    size_t next = 0;
    for (size_t at = 0; at < count; at++) {
        if (!is_replaced[at])
            continue;
        if (next == index->entries.count)
            return false;
        shared.entries.items[at] = with_path_of(arena, index->entries.items[next++], &shared.entries.items[at]);
    }
    /* The entries after the replacements are new. Both lists are sorted. */
    GitIndex whole = {.id_bytes = index->id_bytes};
    for (size_t at = 0; at <= count; at++) {
        bool is_kept = !is_deleted[at] && at < count;
        for (int order;
             next < index->entries.count &&
             (order = at < count ? compare(&index->entries.items[next], &shared.entries.items[at]) : -1) <= 0;
             next++) {
            LIST_ADD(arena, &whole.entries, index->entries.items[next]);
            is_kept = is_kept && order;
        }
        if (is_kept)
            LIST_ADD(arena, &whole.entries, shared.entries.items[at]);
    }
    *index = whole;
    return true;
}
