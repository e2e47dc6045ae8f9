#include "check/escape.h"

#include <ctype.h>

static unsigned long take_digits(Text *rest, unsigned base, size_t most)
{
    static const char digits[] = "0123456789abcdef";
    unsigned long number = 0;
    for (; most && rest->length; most--, *rest = text_after(*rest, 1)) {
        const char *digit = memchr(digits, tolower((unsigned char)*rest->start), base);
        if (!digit)
            break;
        number = number * base + (unsigned long)(digit - digits);
    }
    return number;
}

static void skip_past(Text *rest, char closer)
{
    const char *found = memchr(rest->start, closer, rest->length);
    *rest = text_after(*rest, found ? (size_t)(found - rest->start) + 1 : rest->length);
}

static unsigned long take_number(Text *rest, Language language)
{
    char kind = *rest->start;
    if (isdigit((unsigned char)kind))
        return take_digits(rest, 8, 3) & (language == LANGUAGE_BASH ? 0xFF : 0x1FF);
    *rest = text_after(*rest, 1);
    if (language == LANGUAGE_PYTHON || !text_starts_with(*rest, "{"))
        return take_digits(rest, 16, kind == 'x' ? 2 : kind == 'u' ? 4 : 8);
    *rest = text_after(*rest, 1);
    unsigned long number = take_digits(rest, 16, rest->length);
    skip_past(rest, '}');
    return language == LANGUAGE_BASH ? number & 0xFF : number;
}

/* Of Unicode's names only those of the plain letters are known here. */
static void add_named_character(Builder *out, Text *rest)
{
    const char *start = rest->start;
    skip_past(rest, '}');
    const char *name = lower_case(out->arena, text_copy(out->arena, text_between(start, rest->start)));
    if (glob_matches("{latin small letter ?}", name))
        builder_add_char(out, name[strlen(name) - 2]);
    else if (glob_matches("{latin capital letter ?}", name))
        builder_add_char(out, (char)toupper((unsigned char)name[strlen(name) - 2]));
    else
        builder_add_string(out, UNKNOWN);
}

/* `rest` starts after the backslash. Returns false at a NUL, where a C string would end. */
static bool add_escape(Builder *out, Text *rest, Language language)
{
    static const char letters[] = "abfnrtv\\'\"eE?";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"\033\033?";
    char kind = *rest->start;
    if (is_one_of(kind, language == LANGUAGE_NODE ? "01234567xu" : "01234567xuU")) {
        unsigned long codepoint = take_number(rest, language);
        if (codepoint)
            builder_add_codepoint(out, codepoint);
        return codepoint || language != LANGUAGE_BASH;
    }
    *rest = text_after(*rest, 1);
    const char *simple = language == LANGUAGE_BASH ? letters : language == LANGUAGE_NODE ? "bfnrtv" : "abfnrtv\\'\"";
    if (is_one_of(kind, simple)) {
        builder_add_char(out, meanings[strchr(letters, kind) - letters]);
    } else if (kind == 'N' && language == LANGUAGE_PYTHON) {
        add_named_character(out, rest);
    } else if (kind == 'c' && language == LANGUAGE_BASH && rest->length) {
        char control = (char)(*rest->start & 0x1F);
        *rest = text_after(*rest, 1);
        builder_add(out, (Text){&control, control != 0});
        return control;
    } else if (kind != '\n' || language == LANGUAGE_BASH) {
        builder_add_string(out, language == LANGUAGE_NODE ? "" : "\\");
        builder_add_char(out, kind);
    }
    return true;
}

void add_unescaped(Builder *out, Text text, Language language)
{
    for (;;) {
        const char *backslash = text.length > 1 ? memchr(text.start, '\\', text.length - 1) : NULL;
        builder_add(out, backslash ? text_between(text.start, backslash) : text);
        if (!backslash)
            return;
        text = text_between(backslash + 1, text_end(text));
        if (!add_escape(out, &text, language))
            return;
    }
}
