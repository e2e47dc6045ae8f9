/* Whether the jail is why a path could not be used, and which flag would let it be. It reads no file's content. */
#pragma once

#include "check/complaints.h"
#include "model/plan.h"
#include "plan/request.h"

/* NULL if the path would fail outside too, or if it is a secret, whose existence the payload must not learn. */
const char *hint_for_path(Arena *arena, const Prepared *prepared, const JailPlan *plan, Complaint complaint);
