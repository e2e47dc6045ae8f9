/* The scratch space. In memory its file system knows its size, and on disk it must be walked. */
#pragma once

#include "meter/subject.h"

/* Zero-initialise it. */
typedef struct {
    double next_walk;
    uint64_t free_at_walk; /* on the file system */
    uint64_t walked_bytes;
    uint64_t promised_bytes; /* to fallocate, or written by commands that have ended, since that walk */
    double unreadable_since;
} DiskMeter;

void disk_begin(DiskMeter *disk, Subject *subject);
/* Quick. It updates the usage, and returns how much of the scratch space is memory. */
uint64_t disk_sample(const DiskMeter *disk, Subject *subject, uint64_t in_deleted_files);

/* These three can be slow. The first returns whether it has measured all. */
bool disk_walk(DiskMeter *disk, Subject *subject);
void disk_walk_if_due(DiskMeter *disk, Subject *subject);
/* Passes the limit if the scratch space has no room for that much more. */
void disk_expect(DiskMeter *disk, Subject *subject, uint64_t bytes);

/* For a session. Once a command has been blamed for passing the limit, others can still do what does not grow it, such
 * as deleting. */
void disk_allow(Subject *subject, bool is_over);
/* Measures now, if the limit may have been passed. Passing it then counts once. */
void disk_settle(DiskMeter *disk, Subject *subject, uint64_t written_bytes, uint64_t in_deleted_files);
