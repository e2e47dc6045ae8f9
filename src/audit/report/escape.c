#include "audit/report/escape.h"

#include <utf8proc.h>

void add_escaped_text(Builder *out, Text text, Escaper *escape)
{
    SCOPED_ARENA arena = {0};
    for (text = utf8_repair(&arena, text); text.length;) {
        utf8proc_int32_t codepoint = 0;
        size_t width =
            (size_t)utf8proc_iterate((const utf8proc_uint8_t *)text.start, (utf8proc_ssize_t)text.length, &codepoint);
        utf8proc_category_t category = utf8proc_category(codepoint);
        if (!escape(out, codepoint,
                    category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
                        category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP))
            builder_add(out, (Text){text.start, width});
        text = text_after(text, width);
    }
}

static bool escape_html(Builder *out, int codepoint, bool is_unseen)
{
    if (codepoint < 0x80 && is_one_of((char)codepoint, "<>&\"'"))
        builder_format(out, "&#%d;", codepoint);
    else if (is_unseen && codepoint != '\n' && codepoint != '\t')
        builder_format(out, "\\u%04X", (unsigned)codepoint);
    else
        return false;
    return true;
}

void add_html(Builder *out, Text text)
{
    add_escaped_text(out, text, escape_html);
}
