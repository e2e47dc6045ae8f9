/* Which cgroup is ours to manage. A cgroup has one writer, and most that are delegated were delegated to another. */
#pragma once

#include "base/text.h"

/* The names of the cgroups that jailexec makes. */
#define CGROUP_RUN_PREFIX "jailexec-run-"
/* The fronts move into this one. Older releases share it, so the name stays. */
#define CGROUP_FRONTS "jailexec-supervisor"

/* `own` is the folder of this process's cgroup, below `hierarchy`. Returns it, its parent, or NULL. It only reads. */
const char *delegated_cgroup(Arena *arena, const char *hierarchy, const char *own);
