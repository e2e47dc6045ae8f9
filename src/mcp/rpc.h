/* JSON-RPC messages to the client. */
#pragma once

#include "audit/record/json.h"
#include "audit/record/outline.h"
#include "base/sink.h"

#define NEWEST_VERSION "2026-07-28"
#define META_PREFIX "io.modelcontextprotocol/"

enum { RPC_PARSE = -32700, RPC_INVALID = -32600, RPC_NO_METHOD = -32601, RPC_PARAMS = -32602, RPC_VERSION = -32022 };

typedef struct {
    json_t *responses;
    unsigned holders;
} Batch;

/* A request that has not had its response. Without an id, nobody waits. */
typedef struct {
    json_t *id;
    json_t *progress_token;
    Batch *batch; /* or NULL */
    bool is_modern;
    bool can_elicit;
} Asker;

json_t *server_identity(void);

/* Those that respond take over the value, and release the asker. */
void rpc_send(Sink *out, json_t *message);
void rpc_respond(Sink *out, Asker *asker, json_t *result);
void rpc_fail(Sink *out, Asker *asker, int code, const char *message, json_t *data);
void rpc_release(Sink *out, Asker *asker);
/* Fails each request of the line, by its id as it was spelled. */
void rpc_refuse_line(Sink *out, const Outline *outline, int code, const char *message);
