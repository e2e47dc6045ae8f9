/* Decides which policy a request runs under. A request can only tighten what the operator set. */
#pragma once

#include "audit/record/record.h"
#include "session/front.h"

typedef struct {
    const Prepared *prepared;
    Policy policy;
    CheckContext context;
    const char *start; /* the folder that the payload starts in, as the rules have it */
    bool has_terminal;
    const char *loosening; /* what the request asked for beyond its due, or NULL */
} Admission;

void identify_caller(const RunOptions *options, Arena *arena, Submission *submission);
/*
 * `profile` is the operator's, and `tighter`, unless it is NULL, takes the place of the request's. Also fills in the
 * submission's policy, code and language.
 */
bool admit(Front *front, Arena *arena, const char *profile, const char *tighter, Submission *submission,
           Admission *admission, Error *error);
