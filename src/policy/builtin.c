#include "policy/builtin.h"

#include "policy/field.h"
#include "profiles.inc"

#include <assert.h>
#include <stdlib.h>

Policy builtin_profile(Arena *arena, const char *name)
{
    size_t index = 0;
    while (index < COUNT_OF(PROFILES) && !equal(PROFILES[index].name, name))
        index++;
    assert(index < COUNT_OF(PROFILES));
    uintptr_t *words = arena_alloc_unset(arena, PROFILES[index].count, sizeof *words);
    const uintptr_t bases[] = {[BASE_WORDS] = (uintptr_t)words, [BASE_STRINGS] = (uintptr_t)STRINGS};
    for (size_t word = 0; word < PROFILES[index].count; word++)
        words[word] = PROFILES[index].words[word] + bases[PROFILES[index].bases[word]];
    Policy policy;
    memcpy(&policy, words, sizeof policy);
    Error error;
    for (size_t share = 0; share < policy.shares.count; share += 2)
        if (!field_store(arena, field_of_flag(policy.shares.items[share]), &policy, policy.shares.items[share + 1],
                         &error))
            abort();
    return policy;
}
