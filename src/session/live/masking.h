/* Keeps a session's masks and pins in place, while the host replaces files and makes new secrets. */
#pragma once

#include "session/live/lookout.h"
#include "session/state.h"

/* Set the first two. */
typedef struct {
    const Run *run;
    Lookout *lookout;
    Arena arena; /* of the next three */
    SearchResults searches;
    MountList masks;
    StringList warnings;
    bool has_searched;
    const char *gates_digest; /* of the mounts that the gate knows */
    const char *files_digest; /* of the files that the jail has */
    Arena digests;
} Masking;

/* Looks for secrets again. `warnings` gets those that were not true before. */
bool masking_search(Masking *masking, Arena *arena, StringList *warnings, Error *error);
/* Mounts what the jail lacks of the masks and of these pins, and tells the gate of them. */
bool masking_restore(Masking *masking, const GuardPins *pins, Error *error);
