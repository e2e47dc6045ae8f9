/* Whether the jail is why a path could not be used, and which flag would let it be. */
#pragma once

#include "check/complaints.h"
#include "model/plan.h"
#include "plan/request.h"

/* NULL if the path would fail outside too, or if it is a secret, whose existence the payload must not learn. */
const char *hint_for_path(Arena *arena, const Prepared *prepared, const JailPlan *plan, Complaint complaint);
/* The real path of a host's program that the jail shows, or NULL. A name without a slash is looked for on PATH. */
const char *shown_program(Arena *arena, const Prepared *prepared, const JailPlan *plan, const char *name);
/* For a script that the jail shows, though not its interpreter. Of all files, only this one's first line is read. */
const char *hint_for_interpreter(Arena *arena, const Prepared *prepared, const JailPlan *plan, const char *name);
/* A shell passes on a pattern that matches nothing. The hint is for the folder before its first wildcard. */
const char *hint_for_pattern(Arena *arena, const Prepared *prepared, const JailPlan *plan, const char *pattern);
