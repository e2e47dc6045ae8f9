/* An image of the store, as a run uses it. Plain data. */
#pragma once

#include "base/text.h"

/* In a scratch space: the overlay's upper folder for the system under --root, and its work folder. */
#define SCRATCH_SYSTEM "system"
#define SCRATCH_SYSTEM_WORK "system-work"
/* Lists the files that jailexec has laid under root's changes: each path, followed by a NUL. */
#define SCRATCH_SYSTEM_FILES "system-files"
/* In a sandbox's folder: holds the digest and the name of the image that its system layer belongs to, and a newline. */
#define SANDBOX_IMAGE "image"

typedef struct {
    const char *name;   /* NULL if the run has no image */
    const char *digest; /* "sha256:" and 64 digits */
    /* The real path of its whole tree, with all layers applied. It has no whiteout, device or setuid file, and the
     * caller owns all of it. */
    const char *root;
    StringList environment;     /* NAME=VALUE */
    const char *working_folder; /* absolute; NULL if it names none */
} SystemImage;
