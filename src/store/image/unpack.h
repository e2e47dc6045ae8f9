/* The first half of an import: a role that can write only to an empty folder reads the source, and makes its layers. */
#pragma once

#include "store/image/about.h"

/* A download is a folder of our own, which takes no capability to read. */
typedef enum { SOURCE_STREAM, SOURCE_FOLDER, SOURCE_DOWNLOAD, SOURCE_SYSTEM_LAYER } SourceKind;

typedef struct {
    SourceKind kind;
    int stream;         /* a tar; else -1 */
    const char *path;   /* of a folder, or of a sandbox's system layer; else "" */
    const char *target; /* where each layer becomes a folder, named with its digest's digits */
    StringList stored;  /* the names of the layers that the store has. These are not read again */
    uint64_t bytes_max;
    ImageAbout about; /* the result. For a system layer, it comes in as that of the image below */
} Unpacking;

/* In the front. */
bool image_unpack(Arena *arena, Unpacking *unpacking, Error *error);
/* What the role does. */
bool unpack_source(Arena *arena, Unpacking *unpacking, Error *error);
