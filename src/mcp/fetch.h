/* The tools that look at a sandbox's files, or delete them. */
#pragma once

#include "mcp/tools.h"
#include "session/front.h"

/* In a worker. NULL after a failure. */
json_t *work_on_files(Arena *arena, const Front *front, Tool tool, const char *name, const json_t *arguments,
                      Error *error);
