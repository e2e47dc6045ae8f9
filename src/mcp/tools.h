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
    TOOL_CLEANUP
} Tool;

typedef struct {
    json_t *definitions; /* by Tool */
    bool offers_tasks;
} Tools;

/* Whether the tool runs code in the connection's sandbox. */
static inline bool runs_in_sandbox(Tool tool)
{
    return tool <= TOOL_TESTS;
}

/* Whether it only reads or deletes the files of a sandbox. */
static inline bool works_on_files(Tool tool)
{
    return tool > TOOL_TASK;
}

Tools load_tools(bool offers_tasks);
json_t *list_tools(const Tools *tools);
/* -1 if none of that name is offered. */
int find_tool(const Tools *tools, const char *name);
bool check_arguments(const Tools *tools, Tool tool, json_t *arguments, Error *error);
double number_or_default(const Tools *tools, Tool tool, const json_t *arguments, const char *key);
