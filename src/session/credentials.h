/* The values of --credential, which only the front and the relay hold, and the stand-ins that the payload gets. */
#pragma once

#include "model/inspection.h"
#include "model/request.h"
#include "policy/policy.h"

/* Checks the variables that the policy names, and has their values blanked from now on. */
bool credentials_take(const Policy *policy, Error *error);
/* A request's variables may not hold a value. */
bool credentials_admit(const Policy *policy, const Request *request, Error *error);
/* The caller's shell may have put a value into the code, or into an argument. Rules may be no boundary. */
void credentials_warn(Arena *arena, const Policy *policy, const Request *request, Text code, StringList *warnings);

/* One for each variable. With a `state` folder, the stand-ins are those of the earlier runs that had it. */
bool credentials_make(Arena *arena, const Policy *policy, const char *state, Credentials *credentials, Error *error);
