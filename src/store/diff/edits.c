#include "store/diff/edits.h"

#include <sodium.h>
#include <sys/param.h>

/*
 * The files agree again where ANCHOR_LINES lines in a row are equal. Without such a place within LINES_MAX lines, or
 * past EDITS_MAX differences between two of them, all those lines are given as changed.
 */
enum { ANCHOR_LINES = 8, LINES_MAX = 1 << 18, SLOTS = 2 * LINES_MAX, EDITS_MAX = 1000 };

typedef struct {
    uint64_t hash;
    uint64_t end; /* the offset after it */
} Line;

typedef struct {
    uint64_t hash;   /* of ANCHOR_LINES lines */
    uint32_t search; /* in which it was filled; a slot of an earlier one is free */
    uint32_t first;
} Slot;

typedef struct {
    Window *window;
    Position start;
    Line *lines;
    long count;
    Slot *slots;
} Side;

struct EditFinder {
    Side sides[2];
    uint32_t search;
    /* Lines are compared by their hashes. With a secret key, a payload cannot make two look alike and hide a change. */
    unsigned char key[crypto_shorthash_KEYBYTES];
    EditVisitor *visit;
    void *context;
};

EditFinder *edit_finder(Arena *arena)
{
    EditFinder *finder = NEW(arena, EditFinder);
    for (int file = OLD_FILE; file <= NEW_FILE; file++) {
        finder->sides[file].lines = arena_alloc_unset(arena, LINES_MAX, sizeof(Line));
        finder->sides[file].slots = arena_alloc(arena, SLOTS, sizeof(Slot));
    }
    randombytes_buf(finder->key, sizeof finder->key);
    return finder;
}

static uint64_t count_newlines(const char *bytes, size_t length)
{
    uint64_t count = 0;
    for (size_t at = 0; at < length; at++)
        count += bytes[at] == '\n';
    return count;
}

/* Moves both sides past the whole lines that they have in common. */
static void skip_equal(Side *sides)
{
    for (uint64_t ahead = 0;;) {
        Text old = window_at(sides[OLD_FILE].window, sides[OLD_FILE].start.offset + ahead);
        Text new = window_at(sides[NEW_FILE].window, sides[NEW_FILE].start.offset + ahead);
        size_t length = MIN(MIN(old.length, new.length), WINDOW_PIECE);
        size_t same = memcmp(old.start, new.start, length) == 0 ? length : 0;
        while (same < length && old.start[same] == new.start[same])
            same++;
        const char *newline = memrchr(old.start, '\n', same);
        bool have_ended = !old.length && !new.length;
        size_t whole = newline ? (size_t)(newline - old.start) + 1 : 0;
        uint64_t lines = count_newlines(old.start, whole) + (have_ended && ahead);
        for (int file = OLD_FILE; (newline || have_ended) && file <= NEW_FILE; file++)
            sides[file].start = (Position){sides[file].start.offset + ahead + whole, sides[file].start.line + lines};
        ahead = newline ? same - whole : ahead + same;
        if (same < length || !length)
            return;
    }
}

static Position position_of(const Side *side, long index)
{
    return (Position){index ? side->lines[index - 1].end : side->start.offset, side->start.line + (uint64_t)index};
}

/* A long line is hashed in pieces that start from its beginning, so that equal lines give equal hashes. */
static bool read_line(const EditFinder *finder, Side *side)
{
    Line line = {0, position_of(side, side->count).offset};
    if (side->count == LINES_MAX || line.end >= side->window->size)
        return false;
    for (bool has_ended = false; !has_ended;) {
        Text piece = window_at(side->window, line.end);
        piece.length = MIN(piece.length, WINDOW_PIECE);
        const char *newline = memchr(piece.start, '\n', piece.length);
        piece = newline ? text_between(piece.start, newline + 1) : piece;
        uint64_t hash = 0;
        (void)crypto_shorthash((unsigned char *)&hash, (const unsigned char *)piece.start, piece.length, finder->key);
        (void)crypto_shorthash((unsigned char *)&line.hash, (const unsigned char *)(uint64_t[]){line.hash, hash},
                               2 * sizeof hash, finder->key);
        line.end += piece.length;
        has_ended = newline || line.end >= side->window->size;
    }
    side->lines[side->count++] = line;
    return true;
}

static Slot *slot_for(const EditFinder *finder, const Side *side, uint64_t hash)
{
    size_t index = hash % SLOTS;
    while (side->slots[index].search == finder->search && side->slots[index].hash != hash)
        index = (index + 1) % SLOTS;
    return &side->slots[index];
}

/* Sets `gap` to how many lines of each side lie before the nearest anchor; without one, to all that were read. */
static void find_anchor(EditFinder *finder, long gap[2])
{
    Side *sides = finder->sides;
    finder->search++;
    sides[OLD_FILE].count = sides[NEW_FILE].count = 0;
    for (bool has_read = true; has_read;) {
        has_read = false;
        for (int file = OLD_FILE; file <= NEW_FILE; file++) {
            Side *side = &sides[file];
            if (!read_line(finder, side) || !(has_read = true) || side->count < ANCHOR_LINES)
                continue;
            uint64_t hash = 0;
            long first = side->count - ANCHOR_LINES;
            for (long index = first; index < side->count; index++)
                hash = hash * 31 + side->lines[index].hash;
            const Slot *other = slot_for(finder, &sides[!file], hash);
            if (other->search == finder->search && (first || other->first)) {
                gap[file] = first;
                gap[!file] = other->first;
                return;
            }
            Slot *own = slot_for(finder, side, hash);
            if (own->search != finder->search)
                *own = (Slot){hash, finder->search, (uint32_t)first};
        }
    }
    gap[OLD_FILE] = sides[OLD_FILE].count;
    gap[NEW_FILE] = sides[NEW_FILE].count;
}

static bool is_same(const Side *sides, long x, long y)
{
    return sides[OLD_FILE].lines[x].hash == sides[NEW_FILE].lines[y].hash;
}

/* `last[k]` is how far into the old file the previous round came on diagonal k. */
static bool comes_by_insertion(const long *last, long edits, long diagonal)
{
    return diagonal == -edits || (diagonal != edits && last[diagonal - 1] < last[diagonal + 1]);
}

static void mark_path(bool *const is_changed[2], long *const *rounds, long edits, long diagonal)
{
    for (; edits > 0; edits--) {
        const long *last = rounds[edits - 1];
        bool inserts = comes_by_insertion(last, edits, diagonal);
        diagonal += inserts ? 1 : -1;
        is_changed[inserts ? NEW_FILE : OLD_FILE][last[diagonal] - (inserts ? diagonal : 0)] = true;
    }
}

static void mark_changes(const Side *sides, long n, long m, bool *const is_changed[2])
{
    SCOPED_ARENA arena = {0};
    for (; n && m && is_same(sides, n - 1, m - 1); n--)
        m--;
    long most = n && m && MAX(n, m) - MIN(n, m) <= EDITS_MAX ? MIN(n + m, EDITS_MAX) : -1;
    long **rounds = arena_alloc(&arena, (size_t)(most + 2), sizeof *rounds);
    for (long edits = 0; edits <= most; edits++) {
        rounds[edits] = (long *)arena_alloc(&arena, (size_t)(2 * edits + 1), sizeof(long)) + edits;
        for (long diagonal = -edits; diagonal <= edits; diagonal += 2) {
            const long *last = rounds[MAX(edits - 1, 0)];
            long x = !edits                                      ? 0
                     : comes_by_insertion(last, edits, diagonal) ? last[diagonal + 1]
                                                                 : last[diagonal - 1] + 1;
            while (x < n && x - diagonal < m && is_same(sides, x, x - diagonal))
                x++;
            rounds[edits][diagonal] = x;
            if (x == n && x - diagonal == m) {
                mark_path(is_changed, rounds, edits, diagonal);
                return;
            }
        }
    }
    memset(is_changed[OLD_FILE], true, (size_t)n);
    memset(is_changed[NEW_FILE], true, (size_t)m);
}

static void report_gap(EditFinder *finder, const long gap[2])
{
    SCOPED_ARENA arena = {0};
    Side *sides = finder->sides;
    bool *is_changed[] = {arena_alloc(&arena, (size_t)gap[OLD_FILE] + 1, 1),
                          arena_alloc(&arena, (size_t)gap[NEW_FILE] + 1, 1)};
    mark_changes(sides, gap[OLD_FILE], gap[NEW_FILE], is_changed);
    for (long at[] = {0, 0}; at[OLD_FILE] <= gap[OLD_FILE] && at[NEW_FILE] <= gap[NEW_FILE];
         at[OLD_FILE]++, at[NEW_FILE]++) {
        Edit edit;
        bool is_edit = is_changed[OLD_FILE][at[OLD_FILE]] || is_changed[NEW_FILE][at[NEW_FILE]];
        for (int file = OLD_FILE; file <= NEW_FILE; file++) {
            edit.start[file] = position_of(&sides[file], at[file]);
            while (is_changed[file][at[file]])
                at[file]++;
            edit.end[file] = position_of(&sides[file], at[file]);
        }
        if (is_edit)
            finder->visit(&edit, finder->context);
    }
    for (int file = OLD_FILE; file <= NEW_FILE; file++)
        sides[file].start = position_of(&sides[file], gap[file]);
}

static Position end_of(const Side *side)
{
    Position end = side->start;
    char last = '\n';
    for (Text piece; (piece = window_at(side->window, end.offset)).length; end.offset += piece.length) {
        end.line += count_newlines(piece.start, piece.length);
        last = text_end(piece)[-1];
    }
    end.line += last != '\n';
    return end;
}

static bool has_more(const Side *side)
{
    return side->start.offset < side->window->size;
}

void find_edits(EditFinder *finder, Window files[2], EditVisitor *visit, void *context)
{
    Side *sides = finder->sides;
    finder->visit = visit;
    finder->context = context;
    for (int file = OLD_FILE; file <= NEW_FILE; file++) {
        sides[file].window = &files[file];
        sides[file].start = (Position){0};
    }
    for (skip_equal(sides); has_more(&sides[OLD_FILE]) && has_more(&sides[NEW_FILE]); skip_equal(sides)) {
        long gap[2];
        find_anchor(finder, gap);
        report_gap(finder, gap);
    }
    if (has_more(&sides[OLD_FILE]) || has_more(&sides[NEW_FILE]))
        visit(&(Edit){{sides[OLD_FILE].start, sides[NEW_FILE].start},
                      {end_of(&sides[OLD_FILE]), end_of(&sides[NEW_FILE])}},
              context);
}
