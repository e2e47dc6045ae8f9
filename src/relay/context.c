#include "relay/context.h"

#include "base/units.h"

void relay_refuse(const RelayContext *relay, const char *target, const char *message, const char *flag)
{
    SCOPED_ARENA arena = {0};
    /* By itself, --allow-host would choose the mode allowlist, and so close every other host. */
    const char *mode = relay->access.is_public ? "--network public " : "";
    relay->account->hooks.on_refusal(relay->account->hooks.context, target,
                                     flag ? arena_format(&arena, "%s; %s%s allows it", message, mode, flag) : message);
}

void relay_exceed(const RelayContext *relay, const char *message)
{
    relay->account->hooks.on_excess(relay->account->hooks.context, message);
}

bool relay_spend(RelayContext *relay, uint64_t bytes)
{
    SCOPED_ARENA arena = {0};
    uint64_t limit = relay->setup->limits.upload;
    relay->sent += bytes;
    relay->account->sent += bytes;
    if (relay->account->sent > limit)
        relay_exceed(relay, arena_format(&arena, "tried to send more than the profile's limit of %s",
                                         describe_size(&arena, limit)));
    return relay->account->sent <= limit;
}
