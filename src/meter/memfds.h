/*
 * A memfd can keep its pages where no descriptor table shows it: in a mapping, in a message, or in a process that
 * cannot be read. So the gate makes each one, and the meter holds a descriptor of it for as long as a process is seen
 * to. One that is no longer seen, and does not die when the meter lets go, is hidden, and counts as large as a file
 * can be, or as its seal allows.
 */
#pragma once

#include "meter/descriptors.h"

typedef struct {
    int held;  /* -1 once it is out of sight */
    int watch; /* for its death; without one it is forgotten once it is out of sight */
    dev_t device;
    ino_t inode;
    uint64_t last_bytes;   /* when it was last held */
    uint64_t sealed_bytes; /* the most that it can hold; 0 if it may grow */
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

/* Returns 0 or an errno. */
int memfds_add(Memfds *memfds, int file);
/* Adds those that the count has not found. */
void memfds_add_unseen(Memfds *memfds, Descriptors *descriptors, uint64_t largest_file);
void memfds_close(Memfds *memfds);
