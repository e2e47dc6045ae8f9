/* The keys that only an operation's result has. */
#pragma once

#include "audit/record/json.h"
#include "model/outcome.h"
#include "model/request.h"

/* Adds nothing for 0. */
void put_errno(json_t *record, int cause);
/* `output` is the operation's stdout. */
void put_file_result(json_t *record, const Request *request, const Outcome *outcome, Text output);
