/* Decides which policy a request runs under. A request can only tighten what the operator set. */
#pragma once

#include "record/record.h"
#include "run/session.h"

typedef struct {
    const Prepared *prepared;
    Policy policy;
    CheckContext context;
    const char *loosening; /* what the request asked for beyond its due, or NULL */
} Admission;

/* Also fills in the dossier's agent, policy, code and language. */
bool admit(Session *session, Arena *arena, Dossier *dossier, Admission *admission, Error *error);
