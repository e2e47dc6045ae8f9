/*
 * The cleaner's part in a session, where the baseline moves on with the user's changes. The server decides which step
 * is due; see session/live/guards.h.
 */
#pragma once

#include "store/guard/guard.h"

typedef enum {
    STEP_BEGIN,
    STEP_SURVEY, /* takes a new baseline */
    STEP_ADOPT,  /* puts that in the old one's place */
    STEP_SHARE,  /* lets runs that start before the next sweep use the baseline */
    STEP_SWEEP,
    STEP_FIND_WRITER, /* of any file that the last look has read */
    STEP_RELEASE,     /* the placeholders, until the next survey */
} GuardStepKind;

typedef struct {
    GuardStepKind kind;
    int inotify;      /* BEGIN; may be -1 */
    int in_use;       /* BEGIN: readable while a payload may have changed something that is not swept */
    GuardRoots roots; /* SURVEY */
    /* The results. */
    Sweep sweep; /* BEGIN and SURVEY too sweep what runs have left that were killed */
    LookWatches watches;
    GuardPins pins;
    bool has_newly_locked; /* SURVEY: a folder's mode hides more than before */
    bool has_writer;
} GuardStep;

/* `guard` was opened with `request`. It takes the arena over if it needs to. */
bool guard_step(Arena *arena, Guard *guard, const GuardRequest *request, GuardStep *step, Error *error);
/* False in a session whose changes are all the user's. */
bool guard_needs_sweep(void);
/* Ends a survey that was not adopted. */
void guard_drop_survey(void);
