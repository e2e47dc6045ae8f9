#include "fuzz.h"

#include "audit/record/json.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    SCOPED_ARENA arena = {0};
    fuzz(&arena, (Text){(const char *)bytes, length});
    return 0;
}

void broken_promise(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

size_t take_choice(Text *input, size_t count)
{
    size_t choice = input->length ? (unsigned char)*input->start % count : 0;
    *input = text_after(*input, 1);
    return choice;
}

Text exact_copy(Arena *arena, Text text)
{
    return (Text){memcpy(arena_alloc_unset(arena, text.length, 1), text.start, text.length), text.length};
}

bool is_utf8(Text text)
{
    return utf8_valid_length(text) == text.length;
}

void require_record(Text line)
{
    Text rest = line;
    Text content = text_take_line(&rest);
    REQUIRE(content.length + 1 == line.length && is_utf8(content) && !has_bare_controls(content));
    json_t *record = json_loadb(line.start, line.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    REQUIRE(json_is_object(record));
    json_decref(record);
}
