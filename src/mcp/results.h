/* From records to what a tool returns. The tool's output schema says which of their keys it keeps. */
#pragma once

#include "mcp/call.h"

json_t *tool_failure(const char *message);
json_t *result_of_call(const Tools *tools, const Call *call);
