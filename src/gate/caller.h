/*
 * A process that is stopped in a system call, waiting for the gate's answer. Its other threads can change what
 * is read here, so nothing read here may decide whether the jail holds.
 */
#pragma once

#include "base/text.h"
#include "jail/syscalls.h"

#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    Arena *arena;
    pid_t thread;
    int root; /* of the jail */
    const __u64 *arguments;
    int listener;
    uint64_t notification;
    const Syscall *call;
    const char *name;
} Caller;

/* An answer is 0, an errno, or one of these. */
enum { GO_ON = -1, NOT_HANDLED = -2, ANSWERED = -3 };

/* By a position of the table's. */
uint64_t caller_argument(const Caller *caller, unsigned position);
/* The descriptor at that position, or AT_FDCWD for 0. */
int caller_folder(const Caller *caller, unsigned position);
int caller_open_flags(const Caller *caller);

/* Answers with a copy of `fd`, close-on-exec if `flags` say so. With -1, the answer is errno. */
int caller_give(const Caller *caller, int fd, int flags);
/* The same, but it returns the number that the caller got, or -1. */
int caller_give_numbered(const Caller *caller, int fd, int flags);
/* Ends the call with that result. Returns an answer. */
int caller_return(const Caller *caller, int value);

/* These fail with errno set. */
bool caller_read(const Caller *caller, uint64_t address, void *buffer, size_t length);
const char *caller_string(const Caller *caller, uint64_t address, size_t limit);
bool caller_strings(const Caller *caller, uint64_t address, StringList *strings);
/* Where its /proc link `name`, such as "cwd", leads. */
const char *caller_link(const Caller *caller, const char *name);
/* The absolute path that `path` means to it, relative to its descriptor `folder`. Links are not followed. */
const char *caller_path(const Caller *caller, int folder, const char *path);
/* The same for the arguments at two positions. Without a path, it is what the descriptor is open on. */
const char *caller_given_path(const Caller *caller, unsigned folder, unsigned path);
/* A copy of its descriptor, or -1. */
int caller_descriptor(const Caller *caller, int fd);
/* Puts `socket` in the place of its descriptor `fd`, with the same flags. */
bool caller_replace(const Caller *caller, int fd, int socket);
/* Opens such a path with O_PATH. */
int caller_open(const Caller *caller, const char *path, int flags);
