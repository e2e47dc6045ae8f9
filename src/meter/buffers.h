/* The bytes in the buffers of another process's pipes and sockets. */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <sys/types.h>

/* What cannot be looked into counts as full, by the kernel's default sizes. */
#define UNSEEN_BUFFER (64 * KIB)
#define UNSEEN_UNIX_SOCKET (256 * KIB)

typedef enum { BUFFER_PIPE, BUFFER_SOCKET, BUFFER_UNIX_SOCKET } BufferKind;

typedef struct {
    int fd; /* in that process */
    BufferKind kind;
    uint64_t bytes;
    bool has_closed_peer; /* a Unix socket that is no process's any more, and still holds memory */
    bool is_closed;       /* since it was listed */
} Buffer;

/* Fills in the last three fields of each. */
void measure_buffers(pid_t thread, Buffer *buffers, size_t count);
