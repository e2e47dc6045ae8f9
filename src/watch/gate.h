/* Answers the system calls that the jail's filter hands to the supervisor. */
#pragma once

#include "base/map.h"
#include "net/relay.h"
#include "watch/caller.h"
#include "watch/watch.h"

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    Patience patience; /* keeps the limits in force while a start is judged */
    bool has_started;
    bool saw_hidden_memory;
    unsigned violations;
    unsigned destination_count;
    Map destinations;
    uint64_t refused_count;
    Map refused; /* hosts */
    Map touched;
    Relay *relay; /* NULL in a jail with no way out */
} Gate;

/* Call when the listener is readable. */
void gate_serve(Gate *gate);

/* What a handler returns: 0 or an errno to answer with, or this to let the call go on. */
enum { GO_ON = -1, NOT_A_FILE_CALL = -2 };

/* Records the violation, and ends the run if it is one too many. */
void gate_violation(Gate *gate, Violation violation);

/* gate_exec.c */
int gate_exec(Gate *gate, const Caller *caller, bool has_folder);
/* gate_file.c */
int gate_file(Gate *gate, const Caller *caller, const char *name);
/* gate_network.c */
Relay *gate_open_relay(Gate *gate);
int gate_connect(Gate *gate, const Caller *caller);
