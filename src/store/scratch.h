/* A scratch space on disk, for when it is too large for memory. */
#pragma once

#include "model/plan.h"
#include "store/files.h"

/* Zero-initialise it. A cleaner removes the folder when the front lets go of it, even by dying. */
typedef struct {
    const char *path;
    Files cleaner;
} DiskScratch;

/* The folder that holds this user's scratch spaces. */
const char *scratch_home(Arena *arena, const char *base);

/* Makes it if need be. Returns a descriptor, or -1. */
int scratch_open_home(const char *home, Error *error);

bool scratch_create(Arena *arena, const char *home_path, const HostIdentity *owner, DiskScratch *scratch, Error *error);
/* Returns when it is gone. */
void scratch_remove(DiskScratch *scratch);
