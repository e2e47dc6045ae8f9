/* A failed command's output, and its code. The first byte says where one ends and the other begins. */
#include "fuzz.h"

#include "check/complaints.h"

void fuzz(Arena *arena, Text input)
{
    size_t share = take_choice(&input, UINT8_MAX + 1);
    size_t length = input.length * share / UINT8_MAX;
    Complaints found = find_complaints(arena, exact_copy(arena, (Text){input.start, length}),
                                       exact_copy(arena, text_after(input, length)));
    /* The front would refuse an answer that breaks the message's limits. */
    Codec codec = {.written = {.arena = arena}};
    code_complaints(&codec, &found);
    REQUIRE(!codec.is_faulty);
}
