#include "check/invisible.h"

#include "check/bash/tree.h"
#include "check/syntax.h"

typedef struct {
    const char *bytes;
    const char *looks_like;
    const char *message;
} Invisible;

static const Invisible INVISIBLES[] = {
    {"\r\n", "\n", MIXED_LINE_ENDS},
    {"\xC2\xA0", " ", "this is a no-break space (U+00A0); use plain spaces"},
    {"\xE2\x80\x8B", "", "this is a zero-width space (U+200B); remove it"},
    {"\xEF\xBB\xBF", "", "this is a byte order mark (U+FEFF) inside the text; remove it"},
    {"\x1B[", "", "this is a terminal's colour code; send the code without colours"},
};

static const Invisible *invisible_at(Text rest)
{
    for (size_t index = 0; index < COUNT_OF(INVISIBLES); index++)
        if (*rest.start == *INVISIBLES[index].bytes && text_starts_with(rest, INVISIBLES[index].bytes))
            return &INVISIBLES[index];
    return NULL;
}

Text as_it_looks(Arena *arena, Text code)
{
    Builder plain = {.arena = arena};
    while (code.length) {
        const Invisible *invisible = invisible_at(code);
        builder_add(&plain, invisible ? text_of(invisible->looks_like) : (Text){code.start, 1});
        code = text_after(code, invisible ? strlen(invisible->bytes) : 1);
        if (!invisible || *invisible->bytes != '\x1B')
            continue;
        while (code.length && is_one_of(*code.start, "0123456789;"))
            code = text_after(code, 1);
        code = text_after(code, text_starts_with(code, "m"));
    }
    return builder_text(&plain);
}

/* The last one up to the end of the error's line, or else the first. Python and Node read CRLF well. */
static SyntaxError nearest_invisible(Language language, Text code, const SyntaxError *error)
{
    Text after = text_between(error->at, text_end(code));
    const char *line_end = text_end(text_take_line(&after));
    SyntaxError nearest = {0};
    for (; code.length && (code.start <= line_end || !nearest.at); code = text_after(code, 1)) {
        const Invisible *invisible = invisible_at(code);
        if (invisible && (language == LANGUAGE_BASH || *code.start != '\r'))
            nearest = (SyntaxError){code.start, invisible->message};
    }
    return nearest;
}

void blame_invisible(Checker *checker, Language language, Text code, SyntaxError *error)
{
    SyntaxError nearest = nearest_invisible(language, code, error);
    SyntaxError other;
    if (!nearest.at || error->past_limit)
        return;
    Text plain = as_it_looks(checker->arena, code);
    if (language == LANGUAGE_BASH ? bash_parse(checker, plain, &other) != NULL
                                  : syntax_parse(checker->arena, language, plain, &other) != NULL)
        *error = nearest;
}
