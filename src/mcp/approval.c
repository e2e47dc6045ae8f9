#include "mcp/approval.h"

#include "audit/record/request.h"

#include <math.h>

#define ANSWER_KEY "approval"
#define PATIENCE_SECONDS 3600

static json_t *elicitation_of(const Call *call)
{
    return pack("{ss s{ss s{ss s{s{ss ss sb}} s[s]}}}", "method", "elicitation/create", "params", "message",
                string_in(call->question, "message"), "requestedSchema", "type", "object", "properties", "approve",
                "type", "boolean", "title", "Run it", "default", false, "required", "approve");
}

void ask_person(Sink *out, Call *call)
{
    SCOPED_ARENA arena = {0};
    const char *token = arena_format(&arena, ANSWER_KEY "-%s%s", request_new(&arena).id, request_new(&arena).id);
    json_t *request = elicitation_of(call);
    put_string(call->question, "token", token);
    call->state = CALL_ASKING;
    call->was_asked = true;
    if (call->asker.is_modern) {
        call->deadline = monotonic_now() + PATIENCE_SECONDS;
        rpc_respond(out, &call->asker,
                    pack("{ss s{so} ss}", "resultType", "input_required", "inputRequests", ANSWER_KEY, request,
                         "requestState", token));
        return;
    }
    put_string(request, "jsonrpc", "2.0");
    put_string(request, "id", token);
    rpc_send(out, request);
}

void withdraw_question(Sink *out, const Call *call)
{
    if (call->asker.id)
        rpc_send(out, pack("{ss ss s{ss}}", "jsonrpc", "2.0", "method", "notifications/cancelled", "params",
                           "requestId", string_in(call->question, "token")));
}

/* For a modern client, the first request has had its response, so the call has no id. */
static Call *call_that_asked(Call *calls, const char *token, bool is_modern)
{
    for (Call *call = calls; call; call = call->next)
        if (call->state == CALL_ASKING && !call->asker.id == is_modern &&
            equal(string_in(call->question, "token"), token))
            return call;
    return NULL;
}

static void take_answer(Call *call, const json_t *answer)
{
    call->is_approved = equal(string_in(answer, "action"), "accept") &&
                        json_is_true(json_object_get(json_object_get(answer, "content"), "approve"));
    call->state = CALL_WAITING;
    call->deadline = INFINITY;
}

void receive_response(Call *calls, const json_t *message)
{
    Call *call = call_that_asked(calls, string_in(message, "id"), false);
    if (call)
        take_answer(call, json_object_get(message, "result"));
}

void resume_call(Sink *out, Call *calls, Asker *asker, Tool tool, const json_t *params)
{
    Call *call = call_that_asked(calls, string_in(params, "requestState"), true);
    const json_t *arguments = json_object_get(params, "arguments");
    const json_t *answer = json_object_get(json_object_get(params, "inputResponses"), ANSWER_KEY);
    if (!call || call->tool != tool ||
        (json_object_size(arguments) + json_object_size(call->arguments) && !json_equal(call->arguments, arguments))) {
        rpc_fail(out, asker, RPC_PARAMS, "requestState is not that of this call, or is used up; call again without it",
                 NULL);
        return;
    }
    call->asker = *asker;
    *asker = (Asker){0};
    if (answer)
        take_answer(call, answer);
    else
        ask_person(out, call);
}
