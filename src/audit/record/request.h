/* The JSON form of a request. */
#pragma once

#include "audit/record/json.h"
#include "audit/record/lines.h"
#include "model/op.h"
#include "model/request.h"
#include "policy/language.h"

#define REQUEST_BYTES_MAX (64 * MIB)
#define REQUEST_LIMITS ((LineLimits){REQUEST_BYTES_MAX, JSON_VALUES_MAX})

/* A request with nothing but a fresh id. */
Request request_new(Arena *arena);
/* The same, with the id of a line that could not be read, if it shows one. */
Request request_of_outline(Arena *arena, const Outline *outline);

/* A new request that the rules judge as cat, tee or ls of the path, which is not empty. `data` is what to write. */
Request request_for_file(Arena *arena, FileOperation operation, const char *path, Text data);
/* As the key "op" has it; NULL for FILE_NONE. */
const char *name_of_file_operation(FileOperation operation);

/* After a failure the request still has its id and meta, if the line gave them. */
bool request_parse(Arena *arena, Text line, Request *request, Error *error);
/* The same for a line of --jsonl. After a failure the op still has its kind and name. */
bool request_or_op_parse(Arena *arena, Text line, Request *request, Op *op, Error *error);
/* Whether text that was given as code is really one or more requests. */
bool is_request_text(Text text);
