/* Memory: that of the processes, and that behind their descriptors. */
#pragma once

#include "meter/memfds.h"
#include "meter/processes.h"

/* Zero-initialise it. */
typedef struct {
    Descriptors descriptors; /* as last counted */
    Memfds memfds;
    bool has_ipc; /* the payload may have made System V objects */
    bool wants_count;
    bool is_count_fresh;
    double next_count;
    double doubtful_since;
    pid_t child_in_doubt;
    uint64_t at_most; /* the use, perhaps with shared pages counted many times; it sets the pace of the samples */
    uint64_t settled_shares; /* of the processes, at the last exact sum */
    double next_exact_sum;
} MemoryMeter;

/* Quick. It updates the usage. `in_scratch` is the memory that the scratch space takes. */
void memory_sample(MemoryMeter *memory, Subject *subject, ProcessList processes, uint64_t in_scratch);
/* It can be slow, and does nothing unless a count is wanted and due. */
void memory_count_descriptors(MemoryMeter *memory, Subject *subject);
void memory_close(MemoryMeter *memory);
