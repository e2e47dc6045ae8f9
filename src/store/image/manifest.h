/* Finds the one image for this machine in an OCI layout, or in what "docker save" wrote. */
#pragma once

#include "store/image/about.h"
#include "store/image/flat.h"

/* The files of a folder, or of a tar that has been read. */
typedef struct {
    int folder;
    FlatTree *tree; /* if this is NULL, the folder */
} ImageSource;

/* Opens a regular file. No path or link leads out of the source. Sets errno. */
int source_open(const ImageSource *source, const char *path);
/* Otherwise it is a root: the files of a system. */
bool source_has_manifest(const ImageSource *source);
/* A root does not say what it is for, so this goes by its /bin/sh, if it has one. */
bool root_suits_machine(const ImageSource *source, Error *error);

typedef struct {
    const char *path;
    const char *digest; /* of the file as it is; NULL if the manifest gives none */
} Blob;

typedef struct {
    ImageAbout about;    /* its digest is that of the configuration, and those of the layers are of the plain tars */
    LIST_OF(Blob) blobs; /* one for each layer */
} ImageManifest;

/* Verifies all that it reads, which is all but the layers. */
bool manifest_find(Arena *arena, const ImageSource *source, ImageManifest *manifest, Error *error);
/* `what` names the file. */
bool digest_matches(const char *what, const char *found, const char *expected, Error *error);
