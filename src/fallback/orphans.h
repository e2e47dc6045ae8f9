/* Without a PID namespace, a process tree is ended from the top, by whoever adopts its orphans. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CHILDREN "/proc/thread-self/children"

/* Kills the chosen children, and reaps those that have ended. Call it again for as long as it finds any. */
bool end_children(bool (*is_chosen)(pid_t child));
