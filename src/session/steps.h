/* The steps of run.c that a session's worker takes too. Those that write records return the exit status. */
#pragma once

#include "session/state.h"

Run *begin_run(Front *front, Arena *arena, const Request *request);
/* `reason` is that of a failure. */
bool admit_request(Run *run, Reason *reason);
/* `is_checked` is what check_request has returned. Records the check, and returns whether the payload is to start. */
bool pass_the_check(Run *run, bool is_checked);
/* These two follow a check_request that has succeeded. */
Preview preview_of(Run *run);
int report_check(Run *run);

int report_result(Run *run);
int conclude_failure(Run *run, Reason reason, const char *message);
