#include "policy/builtin.h"

#include "base/text.h"

#include <stdlib.h>

#define FOR_BUILTINS(apply) apply(common) apply(rules) apply(high) apply(medium) apply(low) apply(build) apply(task)

#define EMBED(name)                                                                                                 \
    __asm__(".pushsection .rodata\nembedded_" #name ":\n.incbin \"policies/" #name ".ini\"\n.byte 0\n.popsection"); \
    extern const char embedded_##name[] __attribute__((visibility("hidden")));
FOR_BUILTINS(EMBED)

const char *builtin_policy(const char *name)
{
#define RETURN_IF_NAMED(candidate) \
    if (equal(name, #candidate))   \
        return embedded_##candidate;
    FOR_BUILTINS(RETURN_IF_NAMED)
    abort();
}
