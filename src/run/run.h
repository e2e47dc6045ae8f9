/* The one path that every request takes: admit, check, plan, jail, watch, result. */
#pragma once

#include "record/record.h"
#include "run/session.h"

/* Writes the request's records, and returns the exit status that stands for it. */
int run_request(Session *session, const Request *request);
/* The same for input that never became a request. */
int run_failure(Session *session, const Request *request, Reason reason, const char *message);
