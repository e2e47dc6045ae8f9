/*
 * A memfd keeps its pages where no descriptor table shows it: in a mapping, in a message, in a process that cannot be
 * read. So the supervisor makes each one, and keeps it in hand while it is in sight. One that it lets go and that
 * does not die is hidden, and counts as large as a file can be.
 */
#pragma once

#include "gate/caller.h"
#include "meter/descriptors.h"

typedef struct {
    int held;  /* -1 once it is out of sight */
    int watch; /* for its death; without one it is forgotten once it is out of sight */
    dev_t device;
    ino_t inode;
    uint64_t last_bytes; /* when it was last in hand */
    double hidden_since;
} Memfd;

/* Zero-initialise it. */
typedef struct {
    Arena arena;
    LIST_OF(Memfd) living;
    bool has_deaths;
    int deaths;
    bool has_hidden;
} Memfds;

/* Answers memfd_create. */
int memfds_create(Memfds *memfds, const Caller *caller, const HostIdentity *owner);
/* Adds those that the survey has not found. */
void memfds_add_unseen(Memfds *memfds, Holdings *holdings, uint64_t largest_file);
void memfds_close(Memfds *memfds);
