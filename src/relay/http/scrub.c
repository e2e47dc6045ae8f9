#include "relay/http/scrub.h"

#include <ctype.h>
#include <limits.h>
#include <sys/param.h>

enum { BASE64_GROUP_BYTES = 3, BASE64_BITS = 6 };

static bool is_usual_in_values(char byte)
{
    return isalnum((unsigned char)byte) || is_one_of(byte, "+/=_.~%-\\");
}

void swaps_add(Arena *arena, Swaps *swaps, Swap swap)
{
    LIST_ADD(arena, &swaps->list, swap);
    swaps->longest = MAX(swaps->longest, swap.from.length);
    for (const char *byte = swap.from.start; byte < text_end(swap.from); byte++)
        swaps->has_unusual_bytes = swaps->has_unusual_bytes || !is_usual_in_values(*byte);
}

/* The letters that depend on the text alone, when `shift` bytes come before it in its first group. */
static Text within_base64(Arena *arena, const char *text, size_t shift)
{
    const char *shifted = arena_format(arena, "%*s%s", (int)shift, "", text);
    const char *encoded = base64_of(arena, text_of(shifted));
    return text_between(encoded + howmany(shift * CHAR_BIT, BASE64_BITS),
                        encoded + strlen(shifted) * CHAR_BIT / BASE64_BITS);
}

typedef enum { AS_URL, AS_SMALL_URL, AS_PATH, AS_JSON, AS_JSON_WITH_SLASHES, ESCAPING_COUNT } Escaping;

static Text escaped(Arena *arena, const char *value, Escaping escaping)
{
    Builder text = {.arena = arena};
    for (const char *letter = value; *letter; letter++) {
        unsigned byte = (unsigned char)*letter;
        if (escaping >= AS_JSON)
            builder_format(&text, "%s%c", is_one_of(*letter, escaping == AS_JSON ? "\"\\" : "\"\\/") ? "\\" : "",
                           *letter);
        else if (isalnum((int)byte) || is_one_of(*letter, escaping == AS_PATH ? "-._~/" : "-._~"))
            builder_add_char(&text, *letter);
        else
            builder_format(&text, escaping == AS_SMALL_URL ? "%%%02x" : "%%%02X", byte);
    }
    return builder_text(&text);
}

static bool has_swap(const Swaps *swaps, Text from)
{
    FOR_EACH (swap, swaps->list)
        if (swap->from.length == from.length && memcmp(swap->from.start, from.start, from.length) == 0)
            return true;
    return false;
}

void swaps_add_value(Arena *arena, Swaps *swaps, const char *value, const char *stand_in)
{
    swaps_add(arena, swaps, (Swap){text_of(value), text_of(stand_in)});
    for (size_t shift = 0; shift < BASE64_GROUP_BYTES; shift++)
        swaps_add(arena, swaps, (Swap){within_base64(arena, value, shift), within_base64(arena, stand_in, shift)});
    for (Escaping escaping = 0; escaping < ESCAPING_COUNT; escaping++) {
        Text from = escaped(arena, value, escaping);
        char *padded = memset(arena_alloc_unset(arena, from.length, 1), '-', from.length);
        memcpy(padded, stand_in, MIN(strlen(stand_in), from.length));
        if (!has_swap(swaps, from))
            swaps_add(arena, swaps, (Swap){from, {padded, from.length}});
    }
}

bool swap_in_place(Swap swap, char *bytes, size_t length)
{
    const char *end = bytes + length;
    bool has_found = false;
    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), swap.from.start, swap.from.length)); has_found = true)
        at = mempcpy(at, swap.to.start, swap.to.length);
    return has_found;
}

/*
 * The end of the bytes is held back if it could be part of any value, and not only if it begins ours. Otherwise a
 * payload could have a guess echoed, see whether it is held back, and so learn the value letter by letter.
 */
static size_t count_to_hold(const Swaps *swaps, Text bytes)
{
    size_t count = 0;
    for (; count + 1 < swaps->longest && count < bytes.length; count++) {
        char byte = bytes.start[bytes.length - count - 1];
        if (swaps->has_unusual_bytes ? iscntrl((unsigned char)byte) : !is_usual_in_values(byte))
            break;
    }
    return count;
}

Text scrub(Scrubber *scrubber, const Swaps *swaps, Text more, bool is_last)
{
    if (!swaps->list.count)
        return more;
    queue_drop(&scrubber->bytes, scrubber->given);
    queue_add(&scrubber->bytes, more);
    Text all = queue_content(&scrubber->bytes);
    FOR_EACH (swap, swaps->list)
        (void)swap_in_place(*swap, (char *)all.start, all.length);
    scrubber->given = all.length - (is_last ? 0 : count_to_hold(swaps, all));
    return (Text){all.start, scrubber->given};
}

void scrubber_free(Scrubber *scrubber)
{
    queue_free(&scrubber->bytes);
    scrubber->given = 0;
}
