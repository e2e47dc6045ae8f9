/* What all records have in common. */
#pragma once

#include "audit/record/json.h"
#include "audit/record/record.h"

/* Without a request, the record gets an id of its own. */
json_t *start_record(const char *type, const Request *request);
/* Releases the record, and returns its line. */
Text finish_record(Arena *arena, json_t *record, const Request *request);
void put_caller(json_t *record, const Submission *submission);
