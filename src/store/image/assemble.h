/* The second half of an import: a role that reads no archive moves new layers into the store, and makes the tree. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *store;
    const char *unpacked; /* from the store: the folder with the new layers */
    const char *image;    /* from the store: the folder to make the tree in */
    StringList layers;    /* their digests */
    uint64_t bytes_max;
    /* The results. */
    uint64_t bytes;
    uint64_t left_out; /* devices and sockets */
} Assembly;

/* In the front. */
bool image_assemble(Arena *arena, Assembly *assembly, Error *error);
/* What the role does. */
bool assemble_layers(Arena *arena, Assembly *assembly, Error *error);
