/* The three ways in which an image comes into the store. */
#pragma once

#include "store/image/store.h"
#include "store/sandbox.h"

typedef struct {
    const ImageStore *store;
    const char *name;
    uint64_t bytes_max;
    /* The results. */
    ImageAbout about;
    uint64_t left_out; /* devices and sockets */
    StringList edited; /* of a commit: files that jailexec provided, and root then changed */
} ImageImport;

/* `source` is a file or a folder; or NULL for stdin. */
bool image_import(ImageImport *import, const char *source, Error *error);
bool image_pull(ImageImport *import, const char *reference, Error *error);
bool image_commit(ImageImport *import, const SandboxRequest *request, Error *error);
