#include "mcp/rpc.h"

#include <stdlib.h>

json_t *server_identity(void)
{
    return pack("{ss ss}", "name", "jailexec", "version", JAILEXEC_VERSION);
}

void rpc_send(Sink *out, json_t *message)
{
    SCOPED_ARENA arena = {0};
    sink_add(out, json_line(&arena, message, NULL));
    json_decref(message);
}

void rpc_release(Sink *out, Asker *asker)
{
    Batch *batch = asker->batch;
    if (batch && !--batch->holders) {
        if (json_array_size(batch->responses))
            rpc_send(out, json_incref(batch->responses));
        json_decref(batch->responses);
        free(batch);
    }
    json_decref(asker->id);
    json_decref(asker->progress_token);
    *asker = (Asker){0};
}

static void deliver(Sink *out, Asker *asker, const char *key, json_t *value)
{
    json_t *response = pack("{ss sO* so}", "jsonrpc", "2.0", "id", asker->id, key, value);
    if (asker->batch)
        append(asker->batch->responses, response);
    else
        rpc_send(out, response);
    rpc_release(out, asker);
}

void rpc_respond(Sink *out, Asker *asker, json_t *result)
{
    if (!asker->id) {
        json_decref(result);
        return;
    }
    if (asker->is_modern && !json_object_get(result, "resultType"))
        put_string(result, "resultType", "complete");
    if (asker->is_modern)
        put(result, "_meta", pack("{so}", META_PREFIX "serverInfo", server_identity()));
    deliver(out, asker, "result", result);
}

void rpc_fail(Sink *out, Asker *asker, int code, const char *message, json_t *data)
{
    deliver(out, asker, "error",
            pack("{si so so*}", "code", code, "message", json_of_text(text_of(message)), "data", data));
}

/* jansson cannot hold every id, so this response is put together as text. */
static void add_refusal(Builder *line, const char *id, const char *error)
{
    builder_add_string(line, "{\"jsonrpc\":\"2.0\",\"id\":");
    add_json_text(line, text_of(id));
    builder_format(line, ",\"error\":%s}", error);
}

void rpc_refuse_line(Sink *out, const Outline *outline, int code, const char *message)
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
        sink_add(out, text_of(arena_format(&arena, outline->is_list ? "[%s]\n" : "%s\n", answers.bytes)));
    else
        rpc_fail(out, &(Asker){0}, code, message, NULL);
}
