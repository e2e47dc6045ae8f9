/* What the steps of one request share. */
#pragma once

#include "plan/plan.h"
#include "session/run.h"
#include "session/storage.h"
#include "session/watch.h"

typedef struct {
    Session *session;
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
    CheckReport *report;
    const char *script;
    JailPlan plan;
    Storage storage;
    Jail jail;
    LedgerEntry entry; /* without a ledger, nothing is stored */
    double began;
    double last_sign_of_life;
    Error error; /* of the step that last failed */
} Run;

/* decide.c. check_request returns false if the host cannot check at all; code that breaks the checker is refused. */
bool check_request(Run *run);
bool is_refused(const Run *run);
/* Asks for approval if need be, and decides the outcome if the answer is no. */
bool may_run(Run *run);

/* launch.c */
bool make_plan(Run *run);
bool start_jail(Run *run);
/* `is_building` is what start_jail has returned. */
bool launch(Run *run, bool is_building);
void watch_payload(Run *run);

/* emit.c. With --raw, print_for_people explains on stderr. */
void print_for_people(Run *run, Text text);
/* Whether the request's records are to be stored. */
bool wants_ledger(const Run *run);
bool open_ledger(Run *run);
/* A record is stored before it is printed. These two print nothing that they could not store. */
bool emit_check(Run *run);
bool emit(Run *run, Text line);
void emit_result(Run *run);
