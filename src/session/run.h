/* The one path that every request takes: admit, check, plan, jail, watch, result. */
#pragma once

#include "audit/record/record.h"
#include "session/front.h"

/* Writes the request's records, and returns the exit status that stands for it. */
int run_request(Front *front, const Request *request);
/* The same for input that never became a request. */
int run_failure(Front *front, const Request *request, Reason reason, const char *message);

typedef struct {
    Verdict verdict;  /* under --audit-only, what is let through is allowed */
    StringList rules; /* that ask */
    Text findings;
    Text question; /* for the person who would approve them */
} Preview;

/* What run_request would decide. Nothing runs, and nothing is recorded. */
bool run_preview(Front *front, Arena *arena, const Request *request, Preview *preview, Error *error);
