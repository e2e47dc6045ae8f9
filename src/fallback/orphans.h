/* Without a PID namespace, a process tree is ended from the top, by whoever adopts its orphans. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CHILDREN "/proc/thread-self/children"

/* Kills and reaps the chosen children, whose own children are then ours. Returns whether there were any. */
bool end_children(bool (*is_chosen)(pid_t child));
