/* What the gate and the relay report, turned into the outcome. This is where their questions are decided. */
#pragma once

#include "base/loop.h"
#include "base/map.h"
#include "model/plan.h"
#include "model/protocol.h"
#include "session/checker.h"

typedef struct {
    Checker *checker;
    const CheckContext *check;
    StringList approved; /* rules */
    StringList argv;
    bool is_interpreter; /* argv is ours, and runs code that was checked */
    bool is_audit_only;
    LentSockets lent_sockets;
    void *context;
    /* May be NULL. It is called before the payload first changes a path of the workspace that exists. */
    void (*on_touch)(void *context, const char *path, bool keeps_content);
    /* May be NULL. It is called for each program that may start. */
    void (*on_start)(void *context, StringList argv, const char *folder);
} ReportSetup;

typedef struct {
    const ReportSetup *setup;
    const Channel *gate;
    Outcome *outcome;
    /* What the front's loop goes by. */
    Usage usage;
    double earlier_cpu_seconds; /* which an interpreter's earlier cells have used */
    unsigned long samples;
    double active_at; /* when the payload was last seen at work */
    double quiet_at;  /* when it was last seen to rest */
    bool has_leftovers;
    bool has_finished;
    /* The rest is this module's own. */
    Channel notes;
    bool is_ending; /* the gate has been told so, and gets no more answers */
    bool may_finish;
    bool is_moving;
    bool is_measuring;
    unsigned violations;
    Map retried;
    unsigned retried_count;
    Arena start_arena; /* for the program that is being judged */
    ProgramStart start;
    CheckInput question;
    short has_answer;
} Reports;

/* Returns the gate's end of the channel for its notes. */
int reports_open(Reports *reports, const ReportSetup *setup, const Channel *gate, Outcome *outcome);
/* In a session: what follows is for this outcome, and the gate reports anew what it has reported before. */
void reports_renew(Reports *reports, Outcome *outcome);
/* Call when the gate's channel is readable. */
void reports_serve_gate(Reports *reports);
/* For the checker's answer on a program. */
void reports_watch(Reports *reports, Loop *loop);
void reports_serve_checker(Reports *reports);
/* Sends the gate an order to stop or to finish. */
void reports_end(Reports *reports, OrderKind kind);

/* Before the jail is killed: waits until the gate has no folder half moved. */
void reports_await_move(Reports *reports);
/* After that: takes what the gate had reported before it died. */
void reports_drain(Reports *reports);
/* For a command that may go on: takes what has been reported, and waits until the checker is free. If it has
 * written, the meter is asked whether that has filled the scratch space. */
void reports_catch_up(Reports *reports, uint64_t written_bytes);
void reports_close(Reports *reports);

/* Takes a violation or a limit, which any role may report. Returns false for another kind. */
bool reports_take_common(Reports *reports, const Report *report);
/* Ends the run, as the role's channel has failed with errno. */
void outcome_lose(Outcome *outcome, const char *role);
