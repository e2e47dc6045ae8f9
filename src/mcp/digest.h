/* The text of a tool's result, which goes into a model's context. */
#pragma once

#include "audit/record/json.h"

/*
 * The structured content as one line of JSON, of about 16 KiB at most. If it must be shortened, files are counted by
 * folder, output keeps its start and its end, and `cut` says what is missing.
 */
Text digest_of(Arena *arena, json_t *structured);
