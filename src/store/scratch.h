/* A scratch space on disk, for when it is too large for memory. */
#pragma once

#include "base/error.h"
#include "model/plan.h"

/* A keeper process removes the folder when the supervisor lets go of it, even by dying. */
typedef struct {
    const char *path;
    pid_t keeper; /* 0 if there is none */
    int lifeline;
} DiskScratch;

/* The folder that holds this user's scratch spaces. */
const char *scratch_home(Arena *arena, const char *base);

/* Makes it if need be. Returns a descriptor, or -1. */
int scratch_open_home(const char *home, Error *error);

bool scratch_create(Arena *arena, const char *home_path, const HostIdentity *owner, DiskScratch *scratch, Error *error);
/* Returns when it is gone. */
void scratch_remove(DiskScratch *scratch);
