/* Reads a session's inotify events, and says what has to be looked at again. It sees names, and opens no file. */
#pragma once

#include "policy/policy.h"
#include "store/look_watcher.h"

/* One look's watches. Zero-initialise it. */
typedef struct {
    Arena arena;
    LookWatches watches;
    Map names;
    bool has_changed; /* since the look. Whoever looks again clears it first */
} Subject;

typedef struct {
    int inotify; /* -1 if there is none to be had */
    const Policy *policy;
    StringList placeholders; /* that are ours just now */
    Subject guarded;
    Subject searched; /* for secrets */
    Subject mounted;  /* the places of masks and pins */
} Lookout;

void lookout_read(Lookout *lookout);
/* It keeps a copy. */
void subject_set(Subject *subject, const LookWatches *watches);
/* Whether it has changed, or could have without an event. */
bool subject_needs_look(const Lookout *lookout, const Subject *subject);
