#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sodium.h>
#include <utf8proc.h>

bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && equal(string + length - suffix_length, suffix);
}

const char *lower_case(Arena *arena, const char *string)
{
    char *lower = arena_string(arena, string);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

bool is_word_in(const char *word, const char *words)
{
    while (*words) {
        size_t same = 0;
        while (word[same] && word[same] != ' ' && word[same] == words[same])
            same++;
        words += same;
        if (same && !word[same] && (*words == ' ' || !*words))
            return true;
        words = strchrnul(words, ' ');
        words += *words == ' ';
    }
    return false;
}

bool glob_matches(const char *pattern, const char *string)
{
    /* Most patterns are plain words, or start with one. */
    for (; *pattern && *pattern != '*' && *pattern != '?' && *pattern != '[' && *pattern != '\\'; pattern++, string++)
        if (*pattern != *string)
            return false;
    if (!*pattern || equal(pattern, "*"))
        return *pattern || !*string;
    if (*pattern == '*' && !strpbrk(pattern + 1, "*?[\\"))
        return ends_with(string, pattern + 1);
    return fnmatch(pattern, string, 0) == 0;
}

bool text_is(Text text, const char *string)
{
    return text.length == strlen(string) && text_starts_with(text, string);
}

bool text_starts_with(Text text, const char *prefix)
{
    size_t length = strlen(prefix);
    return !length || (text.length >= length && memcmp(text.start, prefix, length) == 0);
}

Text text_after(Text text, size_t count)
{
    size_t skipped = count < text.length ? count : text.length;
    return (Text){text.start + skipped, text.length - skipped};
}

Text text_trim(Text text)
{
    while (text.length && isspace((unsigned char)text.start[0]))
        text = text_after(text, 1);
    while (text.length && isspace((unsigned char)text.start[text.length - 1]))
        text.length--;
    return text;
}

Text text_without_bom(Text text)
{
    return text_starts_with(text, "\xEF\xBB\xBF") ? text_after(text, 3) : text;
}

Text text_take_line(Text *rest)
{
    const char *newline = rest->length ? memchr(rest->start, '\n', rest->length) : NULL;
    Text line = newline ? text_between(rest->start, newline) : *rest;
    *rest = text_after(*rest, line.length + 1);
    return line;
}

char *text_copy(Arena *arena, Text text)
{
    return arena_copy(arena, text.start, text.length);
}

size_t utf8_valid_length(Text text)
{
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)text.start;
    size_t valid = 0;
    while (valid < text.length) {
        uint64_t eight = UINT64_MAX;
        if (text.length - valid >= sizeof eight)
            memcpy(&eight, bytes + valid, sizeof eight);
        if (bytes[valid] < 0x80) {
            valid += eight & 0x8080808080808080 ? 1 : sizeof eight;
            continue;
        }
        utf8proc_int32_t codepoint = 0;
        utf8proc_ssize_t width = utf8proc_iterate(bytes + valid, (utf8proc_ssize_t)(text.length - valid), &codepoint);
        if (width < 0)
            break;
        valid += (size_t)width;
    }
    return valid;
}

Text utf8_prefix(Text text, size_t limit)
{
    if (text.length <= limit)
        return text;
    for (int backed = 0; backed < 3 && limit && (text.start[limit] & 0xC0) == 0x80; backed++)
        limit--;
    return (Text){text.start, limit};
}

Text utf8_repair(Arena *arena, Text text)
{
    size_t valid = utf8_valid_length(text);
    if (valid == text.length)
        return text;
    Builder repaired = {.arena = arena};
    while (valid < text.length) {
        builder_add(&repaired, (Text){text.start, valid});
        builder_add_string(&repaired, "\xEF\xBF\xBD");
        text = text_after(text, valid + 1);
        valid = utf8_valid_length(text);
    }
    builder_add(&repaired, text);
    return builder_text(&repaired);
}

void disarm_controls(char *string)
{
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)string;
    for (size_t at = 0; string[at];) {
        utf8proc_int32_t codepoint = 0;
        utf8proc_ssize_t decoded = utf8proc_iterate(bytes + at, -1, &codepoint);
        size_t width = decoded < 0 ? 1 : (size_t)decoded;
        utf8proc_category_t category = decoded < 0 ? UTF8PROC_CATEGORY_CC : utf8proc_category(codepoint);
        if (category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF)
            memset(string + at, codepoint == '\t' ? ' ' : '?', width);
        at += width;
    }
}

Text plain_lines(Arena *arena, Text text)
{
    Builder plain = {.arena = arena};
    while (text.length) {
        const char *start = text.start;
        Text line = text_take_line(&text);
        char *shown = text_copy(arena, line);
        for (char *at = shown, *colour; (colour = strstr(at, "\x1b[")); at = colour) {
            const char *end = colour + 2 + strspn(colour + 2, "0123456789;");
            end += *end == 'm';
            memmove(colour, end, strlen(end) + 1);
        }
        disarm_controls(shown);
        builder_format(&plain, "%s%s", shown, start + line.length < text.start ? "\n" : "");
    }
    return builder_text(&plain);
}

const char *base64_of(Arena *arena, Text bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.length, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(arena_alloc_unset(arena, size, 1), size, (const unsigned char *)bytes.start, bytes.length,
                             sodium_base64_VARIANT_ORIGINAL);
}

void builder_add(Builder *builder, Text text)
{
    size_t needed = builder->length + text.length + 1;
    if (!builder->bytes || needed > builder->capacity) {
        builder->capacity = needed > 2 * builder->capacity + 16 ? needed : 2 * builder->capacity + 16;
        char *grown = arena_alloc_unset(builder->arena, builder->capacity, 1);
        builder->bytes = builder->bytes ? memcpy(grown, builder->bytes, builder->length) : grown;
    }
    if (text.length)
        memcpy(builder->bytes + builder->length, text.start, text.length);
    builder->length += text.length;
    builder->bytes[builder->length] = '\0';
}

void builder_add_string(Builder *builder, const char *string)
{
    builder_add(builder, text_of(string));
}

void builder_add_char(Builder *builder, char character)
{
    builder_add(builder, (Text){&character, 1});
}

void builder_add_codepoint(Builder *builder, unsigned long codepoint)
{
    utf8proc_uint8_t bytes[4];
    utf8proc_ssize_t width = utf8proc_encode_char(codepoint > 0x10FFFF ? 0xFFFD : (utf8proc_int32_t)codepoint, bytes);
    builder_add(builder, (Text){(const char *)bytes, (size_t)width});
}

void builder_format(Builder *builder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    builder_add_string(builder, arena_vformat(builder->arena, format, arguments));
    va_end(arguments);
}

const char *builder_string(const Builder *builder)
{
    return builder->bytes ? builder->bytes : "";
}

Text builder_text(const Builder *builder)
{
    return (Text){builder_string(builder), builder->length};
}

bool list_contains(StringList list, const char *string)
{
    FOR_EACH (item, list)
        if (equal(*item, string))
            return true;
    return false;
}

StringList list_from(StringList list, size_t first)
{
    return first < list.count ? (StringList){list.items + first, list.count - first, 0} : (StringList){0};
}

void list_extend(Arena *arena, StringList *list, StringList more)
{
    FOR_EACH (item, more)
        LIST_ADD(arena, list, *item);
}

StringList list_split(Arena *arena, const char *string, const char *separators)
{
    StringList list = {0};
    char *position = NULL;
    for (char *word = strtok_r(arena_string(arena, string), separators, &position); word;
         word = strtok_r(NULL, separators, &position))
        LIST_ADD(arena, &list, word);
    return list;
}

const char *list_join(Arena *arena, StringList list, const char *separator)
{
    Builder joined = {.arena = arena};
    FOR_EACH (item, list) {
        builder_add_string(&joined, item == list.items ? "" : separator);
        builder_add_string(&joined, *item);
    }
    return builder_string(&joined);
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !is_one_of(*at, "_-+./:,@%") && (*at != '=' || *word != '-'))
            return true;
    return !*word;
}

const char *list_shell_quote(Arena *arena, StringList words)
{
    Builder line = {.arena = arena};
    FOR_EACH (word, words) {
        const char *quote = needs_quotes(*word) ? "'" : "";
        builder_add_string(&line, word == words.items ? "" : " ");
        builder_add_string(&line, quote);
        for (const char *at = *word; *at; at++)
            builder_add(&line, *at == '\'' ? text_of("'\\''") : (Text){at, 1});
        builder_add_string(&line, quote);
    }
    return builder_string(&line);
}

const char *shell_quote(Arena *arena, const char *word)
{
    return list_shell_quote(arena, (StringList){&word, 1});
}
