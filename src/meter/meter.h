/*
 * Measures the jail's processes and its scratch space, and reports samples and passed limits to the front. It is a
 * thread of the gate's, so that a payload which keeps the gate waiting is still measured. The two share only what
 * neither changes, and talk over a channel.
 */
#pragma once

#include "jail/reporter.h"
#include "meter/accounts.h"
#include "meter/members.h"
#include "model/plan.h"

typedef struct Meter Meter;

/* NULL after a failure, with errno set. The plan and the setup must outlast it. */
Meter *meter_start(Arena *arena, const JailPlan *plan, const GateSetup *setup, Members members, Reporter *front);
/* Call after the payload's death. It sends the last report. */
void meter_finish(Meter *meter);

/* In a session: the samples of the command that has this reaper go to `worker`. NULL if there are too many. */
Account *meter_open_account(Meter *meter, pid_t reaper, Reporter *worker);
void meter_close_account(Meter *meter, Account *account);

/* The gate reports these calls of the payload. Each waits for the meter, and returns 0 or the payload's errno. */
int meter_add_memfd(Meter *meter, int memfd);
int meter_expect_ipc(Meter *meter);
int meter_expect_disk(Meter *meter, uint64_t bytes);
/* When a command of a session has ended: whether the scratch space has passed its limit, and nobody was blamed yet. */
bool meter_is_disk_full(Meter *meter, uint64_t written_bytes);
