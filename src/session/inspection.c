#include "session/inspection.h"

#include "model/protocol.h"
#include "relay/main.h"
#include "session/credentials.h"
#include "settings/authorities.h"

#include <errno.h>

static bool await_authority(const RoleProcess *relay, Arena *arena, const InspectionSetup *setup,
                            const char **authority, Error *error)
{
    const Channel *channel = &relay->channel;
    Report report = {0};
    if (!channel_send(channel, code_order, &(Order){ORDER_INSPECT, .inspection = *setup}) ||
        !channel_receive(channel, arena, code_report, &report))
        return role_lost("relay", error);
    errno = EBADMSG;
    if (report.kind != REPORT_AUTHORITY)
        return report.kind == REPORT_LIMIT ? fail(error, "%s", report.text) : role_lost("relay", error);
    *authority = report.text;
    return true;
}

/* A payload may write a stand-in into a file, such as a git remote, which a later run then uses. */
static bool keeps_files(const PlanRequest *request)
{
    return request->is_in_sandbox || request->policy->workspace_mode == WORKSPACE_RW || request->policy->writable.count;
}

bool prepare_inspection(RoleProcess *relay, Arena *arena, PlanRequest *request, StringList *warnings, Error *error)
{
    const Prepared *prepared = request->prepared;
    InspectionSetup setup = {.http_rules = request->policy->http_rules};
    if (!policy_inspects(request->policy))
        return true;
    /* An earlier attempt at a jail may have left a relay. */
    (void)role_stop(relay);
    const char *state = request->will_run && keeps_files(request) ? prepared->state : NULL;
    if (!credentials_make(arena, request->policy, state, &setup.credentials, error))
        return false;
    if (request->will_run && !role_start(&RELAY_ROLE, 0, relay))
        return fail_errno(error, "cannot start the relay");
    StringList writable = list_from(prepared->ever_writable, 0);
    if (prepared->state)
        LIST_ADD(arena, &writable, prepared->state);
    setup.authorities = callers_authorities(arena, writable, warnings);
    request->credentials = setup.credentials;
    request->authority = "";
    return !request->will_run || await_authority(relay, arena, &setup, &request->authority, error);
}

bool take_or_start_relay(RoleProcess *waiting, RoleProcess *relay)
{
    if (!waiting->id)
        return role_start(&RELAY_ROLE, 0, relay);
    *relay = *waiting;
    *waiting = (RoleProcess){0};
    return true;
}
