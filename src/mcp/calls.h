/* The calls of one connection: when each starts, is answered and ends. */
#pragma once

#include "mcp/call.h"
#include "mcp/mcp.h"
#include "mcp/sessions.h"
#include "session/pool.h"

typedef struct {
    RunOptions *options;
    McpOptions mcp;
    Front front;         /* that each worker inherits */
    const char *sandbox; /* of calls that name none */
    bool owns_sandbox;
    Sink out;
    Tools tools;
    bool is_initialized;
    bool can_elicit; /* as "initialize" declared */

    Call *calls;       /* the oldest first */
    Pool pool;         /* whose jobs are calls that need no session */
    Pool session_pool; /* for the others; its workers build no jail, and so can be used again */
    Sessions sessions;
    SharedSandbox shared;
} Server;

void open_pools(Server *server);
void begin_call(Server *server, Asker *asker, Tool tool, json_t *arguments);
void cancel_request(Server *server, const json_t *id);
void drop_call(Server *server, Call *call);
/* Starts what can start, answers what is due, and frees what is over. Returns when it is next due. */
double advance_calls(Server *server);
