/*
 * The front while a command runs. It feeds and drains the payload, keeps the time, and answers the gate and the relay.
 * It reads nothing of the payload's itself: output is opaque, and all else comes as checked reports.
 */
#pragma once

#include "jail/jail.h"
#include "plan/request.h"
#include "session/publish.h"
#include "session/reports.h"
#include "session/streams.h"

typedef struct {
    Jail *jail;
    const JailPlan *plan;
    RoleProcess *waiting_relay;
    const Publication *publication;
    DiskBudget disk;
    double began; /* before the launch, by the clock that stamps files */
    int cancellation;
    int steering; /* or -1; see steering.h */
    StreamSetup streams;
    ReportSetup reports;
    /* Called twice a second, with the context of `reports`. */
    void (*on_sample)(void *context, double seconds, const Usage *usage);
    const Prepared *prepared; /* or NULL; it tells why a start failed */
} Watch;

/* Call once the jail is ready. Returns when the payload's processes are gone and all its output is read. */
void watch_run(const Watch *watch, Outcome *outcome);
/* It has no channels yet. */
GateSetup gate_setup(const Watch *watch);
