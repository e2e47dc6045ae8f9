/* Where one run's writes go: the scratch space, the copy-on-write layer, and the named sandbox if there is one. */
#pragma once

#include "guard/guard.h"
#include "run/admit.h"
#include "workspace/sandbox.h"
#include "workspace/scratch.h"
#include "workspace/survey.h"

typedef struct {
    Arena *arena;
    const RunOptions *options;
    const Admission *admission;
    Isolation isolation;
    LIST_OF(Survey) surveys; /* of the workspace, if there is one, and then of the other folders that are shown */
    Guard guard;
    const char *scratch_home;
    const char *scratch_folder; /* NULL keeps the scratch space in memory */
    DiskScratch scratch;
    Sandbox sandbox;     /* without a name, only its layer is used */
    StringList unmasked; /* secrets that are shown because git has them */
    Map earlier;         /* the changes that were pending before this run */
    FileChanges earlier_changes;
    bool has_begun;
    Sharing *sharing; /* may be NULL */
    bool has_joined;  /* other runs in the sandbox */
    int borrowed_overlay;
    int view; /* of the workspace as the payload has it, in a sandbox that is shared */
} Ground;

#define GROUND_CLOSED ((Ground){.sandbox = SANDBOX_CLOSED, .borrowed_overlay = -1, .view = -1})

/* In a jail with namespaces whose layer, if it has one, is an overlay. */
bool is_scratch_in_memory(const RunOptions *options, const Policy *policy);
/* Looks, and changes nothing. End with ground_close. */
Ground ground_survey(Arena *arena, const RunOptions *options, const Admission *admission, Isolation isolation);
bool ground_prepare(Ground *ground, const HostIdentity *owner, int cancellation, Dossier *dossier, Error *error);
/* Before the plan is made. */
bool ground_guard(Ground *ground, StringList *warnings, Error *error);
/* Tells the sandbox which paths the run may not change, so that no apply does it for the run. */
bool ground_note_protected(Ground *ground, const JailPlan *plan, Error *error);
/* Without mounts, a mask is made by taking the file out of the private copy. */
bool ground_leave_out_masked(Ground *ground, const JailPlan *plan, Error *error);
/* Before the payload starts: lets other runs join this one. */
bool ground_lend(Ground *ground, const Jail *jail, const JailPlan *plan, Error *error);
void ground_close(Ground *ground);

bool ground_is_cow(const Ground *ground);
bool ground_open_workspace(Ground *ground);
/* Tells whether a run changed an entry of the layer. */
const char *ground_stamp_of(const Ground *ground, const FileChange *change);

/* harvest.c: lists the changes, and keeps or applies them. It may close the jail. */
void ground_conclude(Ground *ground, Jail *jail, Dossier *dossier);
