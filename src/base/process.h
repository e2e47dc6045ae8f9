/* Child processes, the environment, and the signals that cancel work. */
#pragma once

#include "base/arena.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

/* Like fork(), but the child is killed when this process ends, and each side gets its end of a stream `socket`. */
pid_t fork_connected(int *socket);
/* Returns the wait status, or -1. */
int await_child(pid_t child);
/* The variable of our own environment, or NULL if it is unset or empty. */
const char *nonempty_variable(const char *name);
/* The last number after `label` in the thread's status file, or 0. */
long status_number(pid_t thread, const char *label);

typedef LIST_OF(pid_t) IdList;

/* Those of all its threads. */
void add_children(Arena *arena, pid_t parent, IdList *members);

/* Holds back SIGINT, SIGTERM and SIGHUP, and returns a descriptor that is readable when one has come; or -1. */
int open_cancellation(void);
/* The signal that has come, or 0. It stays pending. */
int cancelling_signal(void);
