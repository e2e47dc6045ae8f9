#include "mcp/excerpt.h"

#include <stdint.h>

/* The official clients take a line of 10 MiB, and JSON can spell one byte with six. */
enum { TEXT_BYTES_MAX = 1024 * 1024, BASE64_BYTES_MAX = 4 * 1024 * 1024 };

/* Returns how many lines it has taken off `rest`. */
static size_t skip_lines(Text *rest, size_t most)
{
    size_t count = 0;
    for (; rest->length && count < most; count++) {
        const char *newline = memchr(rest->start, '\n', rest->length);
        *rest = text_between(newline ? newline + 1 : text_end(*rest), text_end(*rest));
    }
    return count;
}

static void keep_lines(json_t *structured, Text rest, const json_t *arguments)
{
    const json_t *first = json_object_get(arguments, "first_line");
    const json_t *lines = json_object_get(arguments, "lines");
    size_t total = skip_lines(&rest, first ? (size_t)json_integer_value(first) - 1 : 0);
    const char *start = rest.start;
    total += skip_lines(&rest, lines ? (size_t)json_integer_value(lines) : SIZE_MAX);
    Text wanted = text_between(start, rest.start);
    Text kept = utf8_prefix(wanted, TEXT_BYTES_MAX);
    put_count(structured, "total_lines", total + skip_lines(&rest, SIZE_MAX));
    put(structured, "truncated", json_boolean(kept.length < wanted.length));
    if (kept.length < wanted.length)
        put_warning(structured, "data has only the first 1 MiB; for the rest, call again with first_line");
    put(structured, "data", memory_or_exit(json_stringn(kept.start, kept.length)));
}

void keep_excerpt(json_t *structured, const json_t *arguments)
{
    const json_t *data = json_object_get(structured, "data");
    size_t encoded = json_string_length(json_object_get(structured, "data_base64"));
    if (json_is_string(data))
        keep_lines(structured, (Text){json_string_value(data), json_string_length(data)}, arguments);
    if (encoded && (json_object_get(arguments, "first_line") || json_object_get(arguments, "lines")))
        put_warning(structured, "the file is not UTF-8 text, so it is given whole, in base64");
    if (encoded <= BASE64_BYTES_MAX)
        return;
    json_object_del(structured, "data_base64");
    put_string(structured, "status", "error");
    put(structured, "reason",
        pack("{ss ss}", "kind", "input", "message",
             "the file is no text and is over 3 MiB; split it with a command, or use download_files"));
}
