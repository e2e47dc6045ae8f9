/* What lies behind the jail's descriptors, which no process's own figures show. */
#pragma once

#include "base/map.h"
#include "meter/subject.h"

typedef struct {
    Arena arena;
    IdList members;
    Map files;           /* by file_key: the path below /proc at which each was found */
    uint64_t in_memory;  /* memfds, and the buffers of pipes and sockets; 0 where a cgroup counts these */
    uint64_t guessed;    /* for Unix sockets that no process holds */
    uint64_t in_scratch; /* deleted files */
} Descriptors;

/* As /proc/PID/maps names a file: "major:minor inode". */
const char *file_key(Arena *arena, dev_t device, uintmax_t inode);

/* It stops once it has found more than the limit. Free the arena afterwards. */
Descriptors count_descriptors(const Subject *subject);
