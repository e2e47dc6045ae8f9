/* How much of the machine the caller may use. A limit that is written as a percentage is a part of this. */
#pragma once

/* In bytes: the machine's memory, or the lowest limit of the caller's cgroup and those above it. */
double machine_memory(void);
/* The cores in the caller's affinity mask, or the lowest CPU quota of those cgroups, which may be a fraction. */
double machine_cores(void);

/* The lowest such limit, or INFINITY. `membership` is the text of /proc/self/cgroup, `root` where cgroups are mounted.
 */
double cgroup_memory_limit(const char *root, const char *membership);
double cgroup_cpu_limit(const char *root, const char *membership);
