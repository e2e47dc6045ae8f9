/* An image's file `about`. The front writes it, and it is all that a run reads of the image. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *digest;
    StringList layers; /* their digests, the lowest first */
    StringList environment;
    const char *working_folder; /* or NULL */
    uint64_t bytes;             /* of the files in its tree */
    uint64_t created;           /* when it came into the store, in seconds since 1970 */
} ImageAbout;

/* All but `bytes` and `created`. A reader refuses what about_read would. */
void code_about(Codec *codec, ImageAbout *about);

/* `image` is its folder. These set errno, to EBADMSG for a damaged file. */
bool about_read(Arena *arena, int image, ImageAbout *about);
bool about_write(int image, const ImageAbout *about);
