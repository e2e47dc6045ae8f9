/* The tools' definitions, whose schemas also check their arguments. */
#pragma once

#include "audit/record/json.h"
#include "base/error.h"

/* In the order of tools.json. */
typedef enum {
    TOOL_COMMAND,
    TOOL_CODE,
    TOOL_TESTS,
    TOOL_CHECK,
    TOOL_TASK,
    TOOL_STATUS,
    TOOL_DOWNLOAD,
    TOOL_CLEANUP,
    TOOL_START_SESSION,
    TOOL_STOP_SESSION,
    TOOL_WRITE_STDIN,
    TOOL_STOP_JOB,
    TOOL_READ_FILE,
    TOOL_WRITE_FILE,
    TOOL_COUNT
} Tool;

typedef struct {
    json_t *definitions; /* by Tool */
    bool offers_tasks;
} Tools;

static inline bool is_file_operation(Tool tool)
{
    return tool == TOOL_READ_FILE || tool == TOOL_WRITE_FILE;
}

/* Whether the tool runs a request: in a session, or else in the connection's sandbox. */
static inline bool runs_request(Tool tool)
{
    return tool <= TOOL_TESTS || is_file_operation(tool);
}

static inline bool steers_job(Tool tool)
{
    return tool == TOOL_WRITE_STDIN || tool == TOOL_STOP_JOB;
}

/* Whether it ends all that runs in a sandbox. */
static inline bool ends_sandbox_use(Tool tool)
{
    return tool == TOOL_CLEANUP || tool == TOOL_STOP_SESSION;
}

/* Whether it only reads or deletes the files of a sandbox. */
static inline bool works_on_files(Tool tool)
{
    return tool >= TOOL_STATUS && tool <= TOOL_CLEANUP;
}

Tools load_tools(bool offers_tasks);
json_t *list_tools(const Tools *tools);
/* -1 if none of that name is offered. */
int find_tool(const Tools *tools, const char *name);
bool check_arguments(const Tools *tools, Tool tool, json_t *arguments, Error *error);
double number_or_default(const Tools *tools, Tool tool, const json_t *arguments, const char *key);
