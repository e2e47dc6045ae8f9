/* The host's paths whose existence no hint or warning confirms, where a payload may have chosen the path. */
#pragma once

#include "policy/policy.h"
#include "store/view.h"

/* Whether it, or a link on the way, matches secret-files or lies in /proc, whose links name what the host has open. */
bool is_confidential(Arena *arena, const Policy *policy, const Resolved *found);
