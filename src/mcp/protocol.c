#include "mcp/protocol.h"

#include "mcp/approval.h"
#include "mcp/results.h"

#include <stdlib.h>

enum { CACHE_MILLISECONDS = 3600000, BATCH_MAX = 256 };

static const char *const HANDSHAKE_VERSIONS[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", NULL};

static const char INSTRUCTIONS[] =
    "These tools run code in a jail, under the operator's policy. A refusal names its rule and says what to do "
    "instead; follow that, and do not look for a way around it.";

static json_t *supported_versions(void)
{
    json_t *versions = pack("[s]", NEWEST_VERSION);
    for (const char *const *version = HANDSHAKE_VERSIONS; *version; version++)
        append(versions, json_string(*version));
    return versions;
}

/* An empty "elicitation" object means that the client supports forms. */
static bool offers_forms(const json_t *capabilities)
{
    const json_t *elicitation = json_object_get(capabilities, "elicitation");
    return json_is_object(elicitation) && (!json_object_size(elicitation) || json_object_get(elicitation, "form"));
}

static json_t *cacheable(const Asker *asker, json_t *result)
{
    if (asker->is_modern) {
        put_count(result, "ttlMs", CACHE_MILLISECONDS);
        put_string(result, "cacheScope", "private");
    }
    return result;
}

static void initialize(Server *server, Asker *asker, const json_t *params)
{
    int known = name_index(HANDSHAKE_VERSIONS, string_in(params, "protocolVersion"));
    server->is_initialized = true;
    server->can_elicit = offers_forms(json_object_get(params, "capabilities"));
    rpc_respond(&server->out, asker,
                pack("{ss s{s{}} so ss}", "protocolVersion", HANDSHAKE_VERSIONS[known < 0 ? 0 : known], "capabilities",
                     "tools", "serverInfo", server_identity(), "instructions", INSTRUCTIONS));
}

/* Learns the request's protocol version and capabilities. Returns false if it has refused the request. */
static bool learn_era(Server *server, Asker *asker, const char *method, const json_t *meta)
{
    const char *version = string_in(meta, META_PREFIX "protocolVersion");
    const json_t *capabilities = json_object_get(meta, META_PREFIX "clientCapabilities");
    asker->is_modern = equal(version, NEWEST_VERSION);
    asker->can_elicit = asker->is_modern ? offers_forms(capabilities) : server->can_elicit;
    if (*version && !asker->is_modern && name_index(HANDSHAKE_VERSIONS, version) < 0)
        rpc_fail(&server->out, asker, RPC_VERSION, "Unsupported protocol version",
                 pack("{so ss}", "supported", supported_versions(), "requested", version));
    else if (asker->is_modern && !json_is_object(capabilities))
        rpc_fail(&server->out, asker, RPC_PARAMS, "_meta lacks " META_PREFIX "clientCapabilities", NULL);
    else if (!asker->is_modern && !equal(method, "ping") &&
             (!server->is_initialized || equal(method, "server/discover")))
        rpc_fail(&server->out, asker, RPC_PARAMS,
                 "send initialize first, or put " META_PREFIX "protocolVersion " NEWEST_VERSION " in _meta", NULL);
    return asker->id;
}

static void call_tool(Server *server, Asker *asker, const json_t *params)
{
    Error error;
    int tool = find_tool(&server->tools, string_in(params, "name"));
    json_t *given = json_object_get(params, "arguments");
    json_auto_t *arguments = given && !json_is_null(given) ? json_incref(given) : json_object();
    if (tool < 0)
        rpc_fail(&server->out, asker, RPC_PARAMS, "there is no such tool; tools/list names those there are", NULL);
    else if (!json_is_object(arguments))
        rpc_fail(&server->out, asker, RPC_PARAMS, "the arguments must be an object", NULL);
    else if (!check_arguments(&server->tools, (Tool)tool, arguments, &error))
        rpc_respond(&server->out, asker, tool_failure(error.message));
    else if (asker->is_modern && json_object_get(params, "requestState"))
        resume_call(&server->out, server->calls, asker, (Tool)tool, params);
    else
        begin_call(server, asker, (Tool)tool, arguments);
}

static bool is_identifier(const json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

static void serve_request(Server *server, Asker *asker, const char *method, const json_t *params)
{
    const json_t *meta = json_object_get(params, "_meta");
    json_t *token = json_object_get(meta, "progressToken");
    asker->progress_token = is_identifier(token) ? json_incref(token) : NULL;
    if (equal(method, "initialize"))
        initialize(server, asker, params);
    else if (!learn_era(server, asker, method, meta))
        return;
    else if (equal(method, "server/discover"))
        rpc_respond(&server->out, asker,
                    cacheable(asker, pack("{so s{s{}} ss}", "supportedVersions", supported_versions(), "capabilities",
                                          "tools", "instructions", INSTRUCTIONS)));
    else if (equal(method, "ping") && !asker->is_modern)
        rpc_respond(&server->out, asker, json_object());
    else if (equal(method, "tools/list"))
        rpc_respond(&server->out, asker, cacheable(asker, pack("{so}", "tools", list_tools(&server->tools))));
    else if (equal(method, "tools/call"))
        call_tool(server, asker, params);
    else
        rpc_fail(&server->out, asker, RPC_NO_METHOD, "Method not found", NULL);
}

static void receive_message(Server *server, json_t *message, Batch *batch)
{
    json_t *id = json_object_get(message, "id");
    const json_t *params = json_object_get(message, "params");
    const char *method = string_in(message, "method");
    Asker asker = {.id = is_identifier(id) ? json_incref(id) : NULL, .batch = batch};
    if (batch)
        batch->holders++;
    if (!*method && (json_object_get(message, "result") || json_object_get(message, "error")))
        receive_response(server->calls, message);
    else if (!*method || !equal(string_in(message, "jsonrpc"), "2.0") || (id && !asker.id) ||
             (id && params && !json_is_object(params)))
        rpc_fail(&server->out, &asker, RPC_INVALID,
                 "Invalid request: it needs jsonrpc 2.0, a method, and a string or an integer as its id", NULL);
    else if (id)
        serve_request(server, &asker, method, params);
    else if (equal(method, "notifications/cancelled"))
        cancel_request(server, json_object_get(params, "requestId"));
    rpc_release(&server->out, &asker);
}

void refuse_line(Server *server, const Outline *outline, int code, const char *message)
{
    /* An answer that cannot be read approves nothing, and its call must not wait for another. */
    FOR_EACH (found, outline->messages) {
        json_auto_t *response = pack("{so*}", "id", json_loads(found->id, JSON_DECODE_ANY, NULL));
        if (found->is_response)
            receive_response(server->calls, response);
    }
    rpc_refuse_line(&server->out, outline, code, message);
}

static void refuse_text(Server *server, Text line, int code, const char *message)
{
    SCOPED_OUTLINE outline = {0};
    outline_add(&outline, line);
    refuse_line(server, &outline, code, message);
}

/* MCP has no such ids, and jansson would not give one back digit for digit. */
static bool has_real_id(const json_t *message)
{
    for (size_t index = 0; index < json_array_size(message); index++)
        if (json_is_real(json_object_get(json_array_get(message, index), "id")))
            return true;
    return json_is_real(json_object_get(message, "id"));
}

void receive_line(Server *server, Text line)
{
    SCOPED_ARENA arena = {0};
    json_error_t problem;
    line = text_without_bom(line);
    json_auto_t *message = json_read(line, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!message) {
        refuse_text(server, line, RPC_PARSE,
                    arena_format(&arena, "Parse error: %s; send each message as UTF-8 on one line", problem.text));
    } else if (has_real_id(message)) {
        refuse_text(server, line, RPC_INVALID, "Invalid request: an id must be a string or an integer");
    } else if (!json_array_size(message)) {
        receive_message(server, message, NULL);
    } else if (json_array_size(message) > BATCH_MAX) {
        refuse_text(server, line, RPC_INVALID, "a batch holds at most 256 messages");
    } else {
        /* Only the revision 2025-03-26 has batches. */
        Batch *batch = memory_or_exit(malloc(sizeof *batch));
        *batch = (Batch){json_array(), 1};
        for (size_t index = 0; index < json_array_size(message); index++)
            receive_message(server, json_array_get(message, index), batch);
        rpc_release(&server->out, &(Asker){.batch = batch});
    }
}
