#include "cli/table.h"

#include "audit/record/json.h"
#include "base/units.h"

#include <assert.h>
#include <sys/param.h>
#include <utf8proc.h>

enum { CODE_BYTES_SHOWN = 60, DIGEST_DIGITS_SHOWN = 12, COLUMNS_MAX = 12 };

bool choose_format(const Options *options, bool *wants_table, Error *error)
{
    *wants_table = options->format && strcasecmp(options->format, "table") == 0;
    return !options->format || *wants_table || strcasecmp(options->format, "jsonl") == 0 ||
           fail(error, "--format: '%.100s' is not one of: jsonl, table", options->format);
}

static const char *first_words(Arena *arena, const char *code)
{
    Text whole = text_of(list_join(arena, list_split(arena, code, " \t\r\n"), " "));
    Text shown = utf8_prefix(whole, CODE_BYTES_SHOWN);
    return arena_format(arena, "%s%s", text_copy(arena, shown), shown.length < whole.length ? "..." : "");
}

static const char *port_pairs(Arena *arena, const json_t *ports)
{
    StringList pairs = {0};
    for (size_t index = 0; index < json_array_size(ports); index++) {
        const json_t *pair = json_array_get(ports, index);
        LIST_ADD(arena, &pairs,
                 arena_format(arena, "%g:%g", json_number_value(json_object_get(pair, "host_port")),
                              json_number_value(json_object_get(pair, "port"))));
    }
    return list_join(arena, pairs, ",");
}

static const char *describe(Arena *arena, const json_t *value, CellKind kind)
{
    const char *string = json_is_string(value) ? json_string_value(value) : "";
    double number = json_number_value(value);
    switch (kind) {
    case CELL_TIME:
        return arena_format(arena, "%.*s%s", (int)strcspn(string, ".Z"), string, *string ? "Z" : "");
    case CELL_BYTES:
        return describe_size(arena, (uint64_t)number);
    case CELL_SECONDS:
        return describe_duration(arena, number);
    case CELL_DIGEST:
        return arena_format(arena, "%.*s", DIGEST_DIGITS_SHOWN, strchr(string, ':') ? strchr(string, ':') + 1 : string);
    case CELL_CODE:
        return first_words(arena, string);
    case CELL_PORTS:
        return port_pairs(arena, value);
    default:
        return json_is_number(value) ? arena_format(arena, "%.10g", number) : json_is_true(value) ? "yes" : string;
    }
}

static const char *cell_of(Arena *arena, const json_t *record, const Column *column)
{
    SCOPED_ARENA scratch = {0};
    StringList keys = list_split(&scratch, column->key, ".");
    FOR_EACH (key, keys)
        record = json_object_get(record, *key);
    const char *text = record ? describe(&scratch, record, column->kind) : "";
    char *cell = text_copy(arena, text_of(*text ? text : "-"));
    disarm_controls(cell);
    for (char *letter = cell; (letter = strpbrk(letter, "\t\n"));)
        *letter = '?';
    return cell;
}

void table_add(Table *table, Text records)
{
    while (records.length) {
        Text line = text_take_line(&records);
        json_auto_t *record = json_loadb(line.start, line.length, JSON_ALLOW_NUL, NULL);
        const json_t *warnings = json_object_get(record, "name") ? json_object_get(record, "warnings") : NULL;
        for (const Column *column = table->columns; column->title; column++)
            LIST_ADD(table->arena, &table->cells, cell_of(table->arena, record, column));
        for (size_t index = 0; index < json_array_size(warnings); index++)
            warn_user("warning: %s: %s", string_in(record, "name"), json_string_value(json_array_get(warnings, index)));
    }
}

/* The number of terminal columns that the text takes; some characters take two. It is UTF-8, as it comes from JSON. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    utf8proc_int32_t character = 0;
    for (utf8proc_ssize_t length;
         *text && (length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character)) > 0; text += length)
        width += (size_t)utf8proc_charwidth(character);
    return width;
}

Text table_text(const Table *table)
{
    Builder text = {.arena = table->arena};
    StringList cells = {0};
    size_t widths[COLUMNS_MAX] = {0};
    for (const Column *column = table->columns; column->title; column++)
        LIST_ADD(table->arena, &cells, column->title);
    size_t count = cells.count;
    assert(count && count <= COLUMNS_MAX);
    list_extend(table->arena, &cells, table->cells);
    for (size_t index = 0; index < cells.count; index++)
        widths[index % count] = MAX(widths[index % count], width_of(cells.items[index]));
    for (size_t index = 0; index < cells.count; index++) {
        const char *cell = cells.items[index];
        if (index % count == count - 1)
            builder_format(&text, "%s\n", cell);
        else
            builder_format(&text, "%s%*s", cell, (int)(widths[index % count] - width_of(cell) + 2), "");
    }
    return builder_text(&text);
}

Text format_records(Arena *arena, Text records, const Column *columns)
{
    Table table = {arena, columns};
    if (!columns)
        return records;
    table_add(&table, records);
    return table_text(&table);
}
