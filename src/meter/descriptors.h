/* What the jail's descriptors hold, which no process's own figures show. */
#pragma once

#include "base/map.h"
#include "meter/members.h"
#include "session/checker.h"

#include <sys/stat.h>

typedef struct {
    Arena arena;
    IdList members;
    Map files;           /* by file_key: the path below /proc at which each was found */
    uint64_t in_memory;  /* memfds, and the buffers of pipes and sockets */
    uint64_t guessed;    /* for Unix sockets that were counted but not found */
    uint64_t in_scratch; /* deleted files */
} Holdings;

/* As /proc/PID/maps names a file: "major:minor inode". */
const char *file_key(Arena *arena, dev_t device, uintmax_t inode);

/* It asks `patience` as it goes, and stops once it has found `enough` memory. Free the arena afterwards. */
Holdings survey_holdings(const Jail *jail, uint64_t enough, const Patience *patience);
