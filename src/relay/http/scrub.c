#include "relay/http/scrub.h"

#include <ctype.h>
#include <sys/param.h>

enum { BASE64_GROUP_BYTES = 3, BASE64_BITS = 6, PART_BYTES_MIN = 8, VECTOR_BYTES = 16 };

static bool is_usual_in_values(char byte)
{
    return isalnum((unsigned char)byte) || is_one_of(byte, "+/=_.~%-\\");
}

static char lower_letter(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
}

/* Every byte of a download passes here, and the compiler vectorises only a loop of a known length. */
static void lower_in_place(char *bytes, size_t length)
{
    for (; length >= VECTOR_BYTES; bytes += VECTOR_BYTES, length -= VECTOR_BYTES)
        for (size_t index = 0; index < VECTOR_BYTES; index++)
            bytes[index] = lower_letter(bytes[index]);
    for (size_t index = 0; index < length; index++)
        bytes[index] = lower_letter(bytes[index]);
}

static void swaps_add(Arena *arena, Swaps *swaps, Swap swap)
{
    size_t place = 0;
    swap.from = text_of(lower_case(arena, text_copy(arena, swap.from)));
    FOR_EACH (other, swaps->list) {
        if (text_is(other->from, swap.from.start))
            return;
        place += other->from.length <= swap.from.length;
    }
    LIST_ADD(arena, &swaps->list, swap);
    memmove(swaps->list.items + place + 1, swaps->list.items + place, (swaps->list.count - place - 1) * sizeof swap);
    swaps->list.items[place] = swap;
    for (const char *byte = swap.from.start; byte < text_end(swap.from); byte++)
        swaps->has_byte[(unsigned char)*byte] = true;
}

Swaps swaps_with(Arena *arena, const Swaps *swaps, Swap swap)
{
    Swaps copy = *swaps;
    /* With no capacity, the list is copied before it grows, and the original stays as it is. */
    copy.list.capacity = 0;
    swaps_add(arena, &copy, swap);
    return copy;
}

/* The base64 letters that depend only on `text`, when `shift` other bytes precede it in its first group of three. */
static Text within_base64(Arena *arena, const char *text, size_t shift)
{
    const char *shifted = arena_format(arena, "%*s%s", (int)shift, "", text);
    const char *encoded = base64_of(arena, text_of(shifted));
    return text_between(encoded + howmany(shift * CHAR_BIT, BASE64_BITS),
                        encoded + strlen(shifted) * CHAR_BIT / BASE64_BITS);
}

typedef enum { AS_URL, AS_PATH, AS_JSON, AS_JSON_WITH_SLASHES, ESCAPING_COUNT } Escaping;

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
            builder_format(&text, "%%%02x", byte);
    }
    return builder_text(&text);
}

static void add_forms(Arena *arena, Swaps *swaps, const char *value, const char *stand_in)
{
    swaps_add(arena, swaps, (Swap){text_of(value), text_of(stand_in)});
    for (size_t shift = 0; shift < BASE64_GROUP_BYTES; shift++)
        swaps_add(arena, swaps, (Swap){within_base64(arena, value, shift), within_base64(arena, stand_in, shift)});
    for (Escaping escaping = 0; escaping < ESCAPING_COUNT; escaping++) {
        Text from = escaped(arena, value, escaping);
        char *padded = memset(arena_alloc_unset(arena, from.length, 1), '-', from.length);
        memcpy(padded, stand_in, strnlen(stand_in, from.length));
        swaps_add(arena, swaps, (Swap){from, {padded, from.length}});
    }
}

/* Servers take "user:password" and "Bearer token" apart, and may repeat one part. */
void swaps_add_value(Arena *arena, Swaps *swaps, const char *value, const char *stand_in)
{
    add_forms(arena, swaps, value, stand_in);
    for (size_t start = 0, length = 0; start < strlen(value); start += length + 1) {
        length = strcspn(value + start, " :");
        if (length >= PART_BYTES_MIN)
            add_forms(arena, swaps, arena_copy(arena, value + start, length),
                      arena_copy(arena, stand_in + start, length));
    }
}

/* Looks in `searched`, and writes to the same place in `bytes`. */
static bool swap_where_found(Swap swap, Text searched, char *bytes)
{
    bool has_found = false;
    for (const char *at = searched.start;
         (at = memmem(at, (size_t)(text_end(searched) - at), swap.from.start, swap.from.length));
         at += swap.from.length) {
        memcpy(bytes + (at - searched.start), swap.to.start, swap.to.length);
        has_found = true;
    }
    return has_found;
}

bool swap_in_place(Swap swap, char *bytes, size_t length)
{
    return swap_where_found(swap, (Text){bytes, length}, bytes);
}

/*
 * The last bytes are held back if they could be part of any value, and not only if they begin this value. Otherwise a
 * payload could have a guess echoed, see whether it is held back, and so learn the value letter by letter. As it is,
 * the payload can learn only which unusual bytes a value contains, and not their places.
 */
static size_t count_to_hold(const Swaps *swaps, Text bytes)
{
    size_t longest = swaps->list.items[swaps->list.count - 1].from.length;
    size_t count = 0;
    for (; count + 1 < longest && count < bytes.length; count++) {
        char byte = bytes.start[bytes.length - count - 1];
        if (!is_usual_in_values(byte) && !swaps->has_byte[(unsigned char)byte])
            break;
    }
    return count;
}

Text scrub(Scrubber *scrubber, const Swaps *swaps, Text more, bool is_last)
{
    if (!swaps->list.count)
        return more;
    queue_drop(&scrubber->bytes, scrubber->given);
    queue_drop(&scrubber->searched, scrubber->given);
    queue_add(&scrubber->bytes, more);
    queue_add(&scrubber->searched, more);
    Text all = queue_content(&scrubber->bytes);
    Text searched = queue_content(&scrubber->searched);
    lower_in_place((char *)text_end(searched) - more.length, more.length);
    FOR_EACH (swap, swaps->list)
        (void)swap_where_found(*swap, searched, (char *)all.start);
    scrubber->given = all.length - (is_last ? 0 : count_to_hold(swaps, searched));
    return (Text){all.start, scrubber->given};
}

void scrubber_free(Scrubber *scrubber)
{
    queue_free(&scrubber->bytes);
    queue_free(&scrubber->searched);
    scrubber->given = 0;
}
