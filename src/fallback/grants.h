/* A plan's mounts as Landlock rules alone. A rule covers all below it, so a mask is made by granting its neighbours. */
#pragma once

#include "jail/landlock.h"

/* Runtimes size themselves by these, and fail if one exists but is empty or cannot be read. */
#define SYS_FOLDERS "/sys/fs/cgroup /sys/kernel/mm/transparent_hugepage /sys/kernel/mm/hugepages"

bool grant_paths(Arena *arena, const Ruleset *ruleset, const JailPlan *plan, Error *error);
/* What the gate needs beyond those: /proc, the terminals and the whole scratch space. */
bool grant_gates_paths(Arena *arena, const Ruleset *ruleset, const JailPlan *plan, Error *error);
