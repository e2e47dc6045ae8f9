/*
 * The guards and masks of a session, which lives beside the user's own editor and git.
 *
 * A guarded file that changes while some command is a suspect (suspects.h) is swept, as after a run. One that changes
 * while none is becomes part of the baseline. Nothing is looked at until inotify tells of a change.
 */
#pragma once

#include "session/live/masking.h"
#include "session/live/messages.h"
#include "session/live/suspects.h"

/* What a worker's next record is to tell. */
typedef struct Charge Charge;

/* Start with GUARDS_CLOSED. It must not move. */
typedef struct {
    Run *run;
    Lookout lookout;
    Masking masking;
    Suspect *suspects;
    Charge *charges;
    Arena pins_arena;
    GuardPins pins;
    int in_use;      /* an eventfd, which is readable while a payload may run; the cleaner has it too */
    bool is_in_use;  /* the same */
    bool is_stale;   /* the baseline is due for renewal, though nothing in it needs a sweep */
    bool is_shared;  /* with other runs, until the next sweep */
    bool has_writer; /* of a guarded file. A payload could change that without a call that the gate sees */
    bool has_warned; /* that inotify does not serve */
    short has_events;
    short has_lost_cleaner;
    double due;          /* when to look, while a payload lives */
    double look_seconds; /* that the last look took */
    double release_at;   /* when the placeholders go */
    Arena notices_arena;
    StringList notices;  /* warnings for the next result */
    const char *failure; /* of a sweep, for the next result */
    Error loss;          /* why the session cannot go on, if it has a message */
} Guards;

#define GUARDS_CLOSED ((Guards){.lookout.inotify = -1, .in_use = -1, .due = INFINITY, .release_at = INFINITY})

/* What the workers are at. */
typedef struct {
    bool has_command; /* for which a client waits */
    bool has_job;
} Workload;

bool guards_open(Guards *guards, Run *run, Error *error);
/* Closes the descriptors. */
void guards_forget(Guards *guards);

/* For a worker's next command. `marks` gets the gate's end of a channel, or -1 if nothing is guarded. */
bool guards_admit(Guards *guards, pid_t worker, Watching watching, int *marks, Error *error);
void guards_before(Guards *guards, Workload others, Arena *arena, Assignment *assignment);
void guards_after(Guards *guards, pid_t worker, Arena *arena, const News *end, Settlement *settlement);
void guards_watch(Guards *guards, Loop *loop);
/* Returns false if the session cannot go on. */
bool guards_serve(Guards *guards, Workload workload, Error *error);
/* Kills all in the jail, and leaves the session's last sweep only what is not the user's. */
void guards_conclude(Guards *guards, Arena *arena, StringList *warnings);
