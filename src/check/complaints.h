/*
 * What a failed command's output complains of. The gate does not see reads, and often no writes, so the output is the
 * only witness. This does no I/O, and runs in the checker. A complaint is a guess, which the front must confirm.
 */
#pragma once

#include "base/codec.h"

enum { COMPLAINTS_MAX = 32, COMPLAINT_PATH_BYTES_MAX = 500 };

typedef enum {
    USE_READ,
    USE_UNKNOWN, /* a shell's message is the same for "<" and ">" */
    USE_WRITE,
    USE_REFUSED_WRITE, /* the kernel said that the place is read-only */
} PathUse;

typedef struct {
    const char *path; /* as it was printed, so it may be relative */
    PathUse use;
} Complaint;

typedef struct {
    LIST_OF(Complaint) paths; /* the last that was printed comes first */
    bool met_read_only;
    bool met_missing_call;
    bool met_no_repository; /* these two are git's messages */
    bool met_fatal;
    bool met_unsupported; /* an operation, or an address family */
} Complaints;

/* The code tells reads from writes. If there is no output, its own paths are the suspects. */
Complaints find_complaints(Arena *arena, Text output, Text code);

Coder code_complaints;
