/* What the parts of the server share. */
#pragma once

#include "audit/record/json.h"
#include "audit/record/outline.h"
#include "mcp/mcp.h"
#include "store/sandbox.h"

#define NEWEST_VERSION "2026-07-28"
#define META_PREFIX "io.modelcontextprotocol/"

enum { RPC_PARSE = -32700, RPC_INVALID = -32600, RPC_NO_METHOD = -32601, RPC_PARAMS = -32602, RPC_VERSION = -32022 };

/* In the order of tools.json. */
typedef enum {
    TOOL_COMMAND,
    TOOL_CODE,
    TOOL_TESTS,
    TOOL_CHECK,
    TOOL_TASK,
    TOOL_STATUS,
    TOOL_DOWNLOAD,
    TOOL_CLEANUP
} Tool;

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

typedef struct {
    pid_t process; /* 0 if there is none */
    int lines;     /* its job goes in, its records come out */
    int control;   /* for the sandbox's loan */
    Queue unsent;
    Queue received;
    size_t scanned;
} Worker;

/* A task stays, finished, until it is cleaned up. A call that follows one only waits for it. */
typedef enum { CALL_WAITING, CALL_RUNNING, CALL_ASKING, CALL_FOLLOWING, CALL_FINISHED, CALL_GONE } CallState;

typedef struct Call {
    struct Call *next;
    CallState state;
    Tool tool;
    json_t *arguments;
    Asker asker;
    char sandbox[SANDBOX_NAME_MAX + 1];
    double start;
    double seconds;  /* once it has ended */
    double deadline; /* for an answer, or for a person's; else infinite */
    double next_progress;

    Worker worker;
    unsigned restarts;
    bool is_in_sandbox; /* the connection's */
    bool is_leaving;
    bool is_dropped; /* nobody will ask for it again */
    bool is_cleaned_up;

    json_t *question; /* its "rules", "message" and "token" */
    bool was_asked;
    bool is_approved;

    json_t *check;
    json_t *result; /* a record, or the answer of a job that runs nothing */
    Queue output;   /* a task's, so far */
} Call;

typedef struct {
    RunOptions *options;
    McpOptions mcp;
    Session session; /* that each worker inherits */
    bool owns_sandbox;
    Sink out;
    json_t *tools;
    bool is_initialized;
    bool can_elicit; /* as said by "initialize" */
    bool is_stopping;

    Call *calls; /* the oldest first */
    Worker standby;
    int loan[LOAN_COUNT];
    bool has_overlapped;
} Server;

/* rpc.c. Those that respond take over the value, and release the asker. */
void rpc_send(Server *server, json_t *message);
void rpc_respond(Server *server, Asker *asker, json_t *result);
void rpc_fail(Server *server, Asker *asker, int code, const char *message, json_t *data);
void rpc_release(Server *server, Asker *asker);
/* Fails each request of the line, by its id as it was spelled. */
void rpc_refuse_line(Server *server, const Outline *outline, int code, const char *message);

/* protocol.c */
void receive_line(Server *server, Text line);
/* For a line of which only the outline is known. */
void refuse_line(Server *server, const Outline *outline, int code, const char *message);
json_t *server_identity(void);

/* tools.c */
json_t *load_tools(void);
json_t *list_tools(const Server *server);
/* -1 if none of that name is offered. */
int find_tool(const Server *server, const char *name);
bool check_arguments(const Server *server, Tool tool, json_t *arguments, Error *error);
double number_or_default(const Server *server, Tool tool, const json_t *arguments, const char *key);

/* calls.c */
void begin_call(Server *server, Asker *asker, Tool tool, json_t *arguments);
void cancel_request(Server *server, const json_t *id);
void drop_call(Server *server, Call *call);
/* Starts what can start, answers what is due, and frees what is over. Returns when it is next due. */
double advance_calls(Server *server);
/* When its worker has gone. */
void end_work(Server *server, Call *call);

/* approval.c */
void ask_person(Server *server, Call *call);
void receive_response(Server *server, const json_t *message);
/* A modern client's answer comes with the same call again. */
void resume_call(Server *server, Asker *asker, Tool tool, const json_t *params);
void withdraw_question(Server *server, const Call *call);

/* results.c: what tools/call returns */
json_t *tool_failure(const char *message);
json_t *result_of_call(const Server *server, const Call *call);

/* workers.c, in the server */
/* Returns when it is to be called again. */
double prepare_worker_when_idle(Server *server);
bool sandbox_is_busy(const Server *server);
/* Whether the connection's sandbox can take another run now. */
bool sandbox_has_room(const Server *server);
void start_work(Server *server, Call *call);
void serve_worker(Server *server, Call *call, short line_events, short control_events);
void close_worker(Worker *worker);

/* job.c, in a worker. It does one job, and exits. */
enum { WORD_LOAN = 'L', WORD_LEAVING = '?' };
_Noreturn void run_worker(Server *server, int lines, int control);

/* fetch.c, in a worker: the jobs on a sandbox's files. NULL after a failure. */
json_t *work_on_files(Arena *arena, const Session *session, Tool tool, const char *name, const json_t *arguments,
                      Error *error);
