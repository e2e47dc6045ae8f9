#include "base/secrets.h"

#include <sys/param.h>

enum { SECRETS_MAX = 256 };

static Text secrets[SECRETS_MAX];
static size_t secret_count;

bool secrets_add(const char *value)
{
    for (size_t index = 0; index < secret_count; index++)
        if (text_is(secrets[index], value))
            return true;
    if (secret_count == SECRETS_MAX)
        return false;
    secrets[secret_count++] = text_of(value);
    return true;
}

/* NULL if no secret is in the text. Overlapping ones are all covered. */
static bool *covered_bytes(Arena *arena, Text text)
{
    bool *covered = NULL;
    for (const Text *secret = secrets; secret < secrets + secret_count && text.length; secret++) {
        for (const char *at = text.start;
             (at = memmem(at, (size_t)(text_end(text) - at), secret->start, secret->length)); at++) {
            covered = covered ? covered : arena_alloc(arena, text.length, sizeof *covered);
            memset(covered + (at - text.start), true, secret->length);
        }
    }
    return covered;
}

Text secrets_blank(Arena *arena, Text text)
{
    const bool *covered = covered_bytes(arena, text);
    if (!covered)
        return text;
    Builder blanked = {.arena = arena};
    for (size_t at = 0; at < text.length; at++)
        if (!covered[at] || !at || !covered[at - 1])
            builder_add(&blanked, covered[at] ? text_of("[secret]") : (Text){text.start + at, 1});
    return builder_text(&blanked);
}

size_t secrets_unfinished(Text text)
{
    size_t held = 0;
    for (const Text *secret = secrets; secret < secrets + secret_count; secret++)
        for (size_t length = MIN(secret->length - 1, text.length); length > held; length--)
            if (memcmp(text_end(text) - length, secret->start, length) == 0)
                held = length;
    /* Nor may the cut fall inside a whole secret. One more is held back for that, and no chain of them. */
    size_t cut = text.length - held;
    for (const Text *secret = secrets; secret < secrets + secret_count && held; secret++)
        for (size_t back = MIN(secret->length - 1, cut); back > 0; back--)
            if (cut - back + secret->length <= text.length &&
                memcmp(text.start + cut - back, secret->start, secret->length) == 0)
                held = MAX(held, text.length - cut + back);
    return held;
}

const char *secrets_trim_cut(Arena *arena, const char *string, size_t limit)
{
    /* A cut between two characters can fall this much short of the limit. */
    enum { CHARACTER_REST_MAX = 3 };
    Text text = text_of(string);
    if (text.length + CHARACTER_REST_MAX >= limit)
        text.length -= secrets_unfinished(text);
    return text_copy(arena, text);
}
