#include "policy/builtin.h"

#include "base/embed.h"
#include "base/text.h"

#include <stdlib.h>

#define FOR_BUILTINS(apply) \
    apply(common) apply(rules) apply(high) apply(medium) apply(low) apply(build) apply(task) apply(agents)

#define EMBED(name) EMBED_FILE(name, "policies/" #name ".ini")
FOR_BUILTINS(EMBED)

const char *builtin_policy(const char *name)
{
#define RETURN_IF_NAMED(candidate) \
    if (equal(name, #candidate))   \
        return embedded_##candidate;
    FOR_BUILTINS(RETURN_IF_NAMED)
    abort();
}
