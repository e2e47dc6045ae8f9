/* Keeps a payload from making, changing or reading the policy files that later runs would find. */
#pragma once

#include "plan/request.h"

/* Fills in `found_policies` and `policy_guards`. The workspace and the --rw paths must be resolved. */
bool protect_found_policies(Arena *arena, Prepared *prepared, Error *error);
