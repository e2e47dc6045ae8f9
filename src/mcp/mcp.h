/*
 * The Model Context Protocol on stdin and stdout; jailexec-agents(7) is its reference.
 *
 *   client --- JSON-RPC --- server --- a job; its records --- a worker for each call, on the one request path
 */
#pragma once

#include "session/front.h"

typedef struct {
    unsigned jobs;
    bool offers_tasks;
    unsigned level_max;
} McpOptions;

/* Returns the exit status when the client has gone. The connection's sandbox is filled into `options`. */
int serve_mcp(Arena *arena, RunOptions *options, McpOptions mcp);
