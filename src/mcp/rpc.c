#include "mcp/server.h"

#include <stdlib.h>

void rpc_send(Server *server, json_t *message)
{
    SCOPED_ARENA arena = {0};
    sink_add(&server->out, json_line(&arena, message, NULL));
    json_decref(message);
}

void rpc_release(Server *server, Asker *asker)
{
    Batch *batch = asker->batch;
    if (batch && !--batch->holders) {
        if (json_array_size(batch->responses))
            rpc_send(server, json_incref(batch->responses));
        json_decref(batch->responses);
        free(batch);
    }
    json_decref(asker->id);
    json_decref(asker->progress_token);
    *asker = (Asker){0};
}

static void deliver(Server *server, Asker *asker, const char *key, json_t *value)
{
    json_t *response = pack("{ss sO* so}", "jsonrpc", "2.0", "id", asker->id, key, value);
    if (asker->batch)
        append(asker->batch->responses, response);
    else
        rpc_send(server, response);
    rpc_release(server, asker);
}

void rpc_respond(Server *server, Asker *asker, json_t *result)
{
    if (!asker->id) {
        json_decref(result);
        return;
    }
    if (asker->is_modern && !json_object_get(result, "resultType"))
        put_string(result, "resultType", "complete");
    if (asker->is_modern)
        put(result, "_meta", pack("{so}", META_PREFIX "serverInfo", server_identity()));
    deliver(server, asker, "result", result);
}

void rpc_fail(Server *server, Asker *asker, int code, const char *message, json_t *data)
{
    deliver(server, asker, "error",
            pack("{si so so*}", "code", code, "message", json_of_text(text_of(message)), "data", data));
}

/* jansson cannot hold every id, so this response is put together as text. */
static void add_refusal(Builder *line, const char *id, const char *error)
{
    builder_add_string(line, "{\"jsonrpc\":\"2.0\",\"id\":");
    add_json_text(line, text_of(id));
    builder_format(line, ",\"error\":%s}", error);
}

void rpc_refuse_line(Server *server, const Outline *outline, int code, const char *message)
{
    SCOPED_ARENA arena = {0};
    json_auto_t *error = pack("{si so}", "code", code, "message", json_of_text(text_of(message)));
    const char *error_text = json_exact_text(&arena, error);
    Builder answers = {.arena = &arena};
    FOR_EACH (found, outline->messages) {
        if (found->is_response)
            continue;
        builder_add_string(&answers, !answers.length ? "" : outline->is_list ? "," : "\n");
        add_refusal(&answers, found->id, error_text);
    }
    if (answers.length)
        sink_add(&server->out, text_of(arena_format(&arena, outline->is_list ? "[%s]\n" : "%s\n", answers.bytes)));
    else
        rpc_fail(server, &(Asker){0}, code, message, NULL);
}
