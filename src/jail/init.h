/* What every init does, with namespaces or without: it takes the front's orders, and starts, kills and reaps. */
#pragma once

#include "base/channel.h"
#include "jail/control.h"
#include "jail/landlock.h"

typedef struct {
    Arena *arena;
    Channel front;
    HostIdentity host;
    const JailPlan *plan; /* once it has come */
    int cgroup;           /* that came with it */
    Ruleset ruleset;
    int handles[HANDLE_COUNT]; /* that the front does not have yet */
    bool has_listener;
    int terminal; /* its slave, or -1. It stays open, so that the payload may close its own and open it again */
} Init;

/* The gate uses these three too, while it is set up. The first fails unless the order is of that kind. */
bool receive_order(const Channel *front, Arena *arena, JailOrderKind kind, JailOrder *order, Error *error);
/* Exits if the front has gone. */
void send_event(const Channel *front, const JailEvent *event);
_Noreturn void report_failure(const Channel *front, const Error *error);

/* For a child of the gate: it lets go of the gate's descriptors. */
bool init_detach(const Init *init, Error *error);
bool init_receive_plan(Init *init, Error *error);
/* Makes the terminal, if the plan has one. Call it before the filter, which would hand the opening to the gate. */
bool init_open_terminal(Init *init, Error *error);
/* Those that the plan and the kernel call for. */
unsigned init_filter_traits(const Init *init);
/* A descriptor that is readable when a child has changed its state, or -1. */
int init_open_deaths(void);
/* For the channel on which the relay asks for sockets. Call the second when it is readable. */
Channel init_relay_channel(void);
void init_make_socket(Channel *relay);

/* Hands the handles over. */
void init_report_ready(Init *init);

typedef struct {
    /* Returns the command's first process, which reports READY, or has it reported, before it runs. */
    pid_t (*start)(Init *init, Arena *arena, const Command *command);
    /* Returns when init has no child left. */
    void (*kill_all)(void);
    bool signals_all; /* a signal is for all that init can reach, as the command has no process group of its own */
} InitOperations;

/* Ends, and all commands with it, when the front lets go of its channel. */
_Noreturn void init_serve(Init *init, const InitOperations *operations);
