/* The state of one request, from its admission to its result. run.c owns it, and takes it through the steps. */
#pragma once

#include "plan/plan.h"
#include "session/run.h"
#include "session/storage.h"
#include "session/watch.h"
#include "settings/uses.h"

typedef struct {
    Front *front;
    Arena *arena;
    Submission submission;     /* written by admit.c */
    Assessment assessment;     /* by decide.c */
    Launch launch;             /* by launch.c */
    WorkspaceResult workspace; /* by the storage */
    Outcome outcome;           /* by whichever step first decides it */
    StringList warnings;
    size_t warnings_shown;
    Event event; /* the read-only view of the above */
    Admission admission;
    StringList approved;
    struct {
        bool is_cell;
        CellMemory memory;
    } cells; /* of a session's interpreter, for the check */
    CheckReport *report;
    const char *script;
    JailPlan plan;
    Storage storage;
    Jail jail;
    RoleProcess waiting_relay; /* see inspection.h */
    Publication publication;
    LedgerEntry entry; /* without a ledger, nothing is stored */
    ToolUses uses;     /* by settings.c */
    double began;
    double last_sign_of_life;
    Error error; /* of the step that last failed */
} Run;
