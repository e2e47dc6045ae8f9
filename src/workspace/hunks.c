/* A unified diff of two texts, by Myers' algorithm. */
#include "workspace/patch.h"

#include <sys/param.h>

/* Past EDITS_MAX the search would take long, and all between the common start and end is given as changed. */
enum { CONTEXT = 3, EDITS_MAX = 2000 };

typedef struct {
    LIST_OF(Text) lines;
    bool *is_changed;
} File;

static File split_lines(Arena *arena, Text text)
{
    File file = {0};
    while (text.length) {
        const char *start = text.start;
        text_take_line(&text);
        LIST_ADD(arena, &file.lines, text_between(start, text.start));
    }
    file.is_changed = arena_alloc(arena, file.lines.count + 1, sizeof(bool));
    return file;
}

static bool is_same(const File *a, long x, const File *b, long y)
{
    Text first = a->lines.items[x];
    Text second = b->lines.items[y];
    return first.length == second.length && memcmp(first.start, second.start, first.length) == 0;
}

/* `last[k]` is how far into the old file the previous round came on diagonal k. */
static bool comes_by_insertion(const long *last, long edits, long diagonal)
{
    return diagonal == -edits || (diagonal != edits && last[diagonal - 1] < last[diagonal + 1]);
}

static void mark_path(File *a, File *b, long *const *rounds, long edits, long diagonal)
{
    for (; edits > 0; edits--) {
        const long *last = rounds[edits - 1];
        bool inserts = comes_by_insertion(last, edits, diagonal);
        diagonal += inserts ? 1 : -1;
        if (inserts)
            b->is_changed[last[diagonal] - diagonal] = true;
        else
            a->is_changed[last[diagonal]] = true;
    }
}

static void mark_changes(Arena *arena, File *a, File *b)
{
    long n = (long)a->lines.count;
    long m = (long)b->lines.count;
    for (; n && m && is_same(a, n - 1, b, m - 1); n--)
        m--;
    long **rounds = arena_alloc(arena, EDITS_MAX + 1, sizeof *rounds);
    for (long edits = 0; edits <= EDITS_MAX; edits++) {
        rounds[edits] = (long *)arena_alloc(arena, (size_t)(2 * edits + 1), sizeof(long)) + edits;
        for (long diagonal = -edits; diagonal <= edits; diagonal += 2) {
            const long *last = rounds[MAX(edits - 1, 0)];
            long x = !edits                                      ? 0
                     : comes_by_insertion(last, edits, diagonal) ? last[diagonal + 1]
                                                                 : last[diagonal - 1] + 1;
            while (x < n && x - diagonal < m && is_same(a, x, b, x - diagonal))
                x++;
            rounds[edits][diagonal] = x;
            if (x == n && x - diagonal == m) {
                mark_path(a, b, rounds, edits, diagonal);
                return;
            }
        }
    }
    long common = rounds[0][0];
    memset(a->is_changed + common, true, (size_t)(n - common));
    memset(b->is_changed + common, true, (size_t)(m - common));
}

typedef struct {
    char sign;
    Text text;
    size_t before[2]; /* how many lines of each file come before it */
} Row;

typedef LIST_OF(Row) Rows;

static Rows merge(Arena *arena, const File *a, const File *b)
{
    Rows rows = {0};
    for (size_t x = 0, y = 0; x < a->lines.count || y < b->lines.count;) {
        bool is_old = x < a->lines.count && (a->is_changed[x] || !b->is_changed[y]);
        if (!is_old && y >= b->lines.count)
            break;
        char sign = (char)(!is_old ? '+' : a->is_changed[x] ? '-' : ' ');
        LIST_ADD(arena, &rows, (Row){sign, is_old ? a->lines.items[x] : b->lines.items[y], {x, y}});
        x += sign != '+';
        y += sign != '-';
    }
    return rows;
}

static void add_hunk(Builder *patch, const Row *first, const Row *last)
{
    size_t old_count = last->before[0] + (last->sign != '+') - first->before[0];
    size_t new_count = last->before[1] + (last->sign != '-') - first->before[1];
    builder_format(patch, "@@ -%zu,%zu +%zu,%zu @@\n", first->before[0] + (old_count > 0), old_count,
                   first->before[1] + (new_count > 0), new_count);
    for (const Row *row = first; row <= last; row++) {
        builder_add_char(patch, row->sign);
        builder_add(patch, row->text);
        if (text_end(row->text)[-1] != '\n')
            builder_add_string(patch, "\n\\ No newline at end of file\n");
    }
}

void add_hunks(Builder *patch, Text before, Text after)
{
    SCOPED_ARENA arena = {0};
    File a = split_lines(&arena, before);
    File b = split_lines(&arena, after);
    mark_changes(&arena, &a, &b);
    Rows rows = merge(&arena, &a, &b);
    for (size_t first = 0; first < rows.count; first++) {
        if (rows.items[first].sign == ' ')
            continue;
        size_t last = first;
        for (size_t next = first; next < rows.count && next <= last + 2 * CONTEXT + 1; next++)
            last = rows.items[next].sign == ' ' ? last : next;
        add_hunk(patch, &rows.items[first - MIN(first, CONTEXT)], &rows.items[MIN(last + CONTEXT, rows.count - 1)]);
        first = last;
    }
}
