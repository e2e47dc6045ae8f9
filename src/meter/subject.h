/* What the meter measures, and what it has concluded. */
#pragma once

#include "meter/members.h"
#include "model/plan.h"
#include "model/protocol.h"

/* Each kind of measuring may take one part in WORK_SHARE of the time. */
enum { WORK_SHARE = 10 };

/* Honest programs pass through some states that abusive ones stay in. This is how long they may take. */
#define PASSING_SECONDS 0.2

typedef struct {
    const JailPlan *plan;
    const GateSetup *setup;
    Members members;
    uint64_t disk_allowance; /* the limit, or more in a session that is over it */
    Usage usage;
    Reason reason; /* the first limit that was passed */
    Error excess;
    /* Slow work calls this as it goes, so that samples are still taken. It stops if the answer is false. */
    bool (*may_go_on)(void *context);
    void *context;
} Subject;

#define pass_limit(subject, why, ...)                   \
    do {                                                \
        if (!(subject)->reason) {                       \
            (subject)->reason = (why);                  \
            error_set(&(subject)->excess, __VA_ARGS__); \
        }                                               \
    } while (0)

/* Whether a state has held for longer than PASSING_SECONDS. `since` starts as 0. */
bool has_lasted(double *since, bool holds);
