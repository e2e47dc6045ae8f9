/*
 * A jail, as the front holds it. It is opened, built to a plan, runs commands one after another, and is closed.
 *
 *   front ---- gate           answers the payload's system calls, and meters; see gate/gate.h
 *     |         '- init       builds the jail, and then starts, kills and reaps commands; see init.h
 *     +-------------'  '- payload
 *     '--- stdin, stdout, stderr --'
 *
 * Both start before there is a plan, and make the namespaces while the front reads the policy.
 */
#pragma once

#include "jail/cgroup.h"
#include "jail/control.h"
#include "jail/identity.h"
#include "jail/role.h"

typedef struct Jail Jail;

typedef struct {
    const JailPlan *plan;
    MountList mounts;      /* those of the plan that no frame has made */
    int overlay;           /* if the plan borrows one */
    int cgroup;            /* the file cgroup.procs for init to enter, or -1 */
    OwnerMapping *mapping; /* for a root caller */
} Building;

/* With the second, stderr is the same pipe as stdout. */
typedef enum { THREE_PIPES, TWO_PIPES, NO_PIPES } Piping;

/* All that differs between a jail with namespaces and one without. Those that have nothing to do are NULL. */
typedef struct {
    int namespaces; /* that the gate is started in */
    bool (*identify)(HostIdentity *host, Error *error);
    bool (*assign_user)(Jail *jail, unsigned user, Error *error);
    bool (*build)(Arena *arena, Jail *jail, const Building *building, Error *error);
    bool (*prepare_command)(Error *error);
    /* Returns when no process of the jail is left. */
    void (*kill)(Jail *jail);
} JailOperations;

extern const JailOperations WITH_NAMESPACES;

struct Jail {
    const JailOperations *operations; /* NULL if it is closed */
    RoleProcess gate;
    Channel init;
    pid_t last_process; /* when this has ended, so has the whole jail; 0 until that is known */
    bool is_gate_ready;
    bool is_session;
    bool is_empty;   /* no process of a command is left */
    bool has_waited; /* it was opened before its request came */
    HostIdentity host;
    Cgroup cgroup;
    int handles[HANDLE_COUNT];
    int landlock_version;
    double cpu_seconds; /* of the commands so far */
    int streams[3];     /* our ends of the command's stdin, stdout and stderr */
    int unread;         /* its own end of stdin */
    StringList warnings;
};

#define JAIL_CLOSED \
    ((Jail){.gate.channel.socket = -1, .init.socket = -1, .handles = NO_HANDLES, .streams = {-1, -1, -1}, .unread = -1})

/* Whether or not this succeeds, end with jail_close. `gate` is the role that goes with the operations. */
bool jail_open(Jail *jail, const JailOperations *operations, const Role *gate, Error *error);

/* These three start work in the jail, and do not wait for it. Frames are built first, and then the rest. */
bool jail_assign_user(Jail *jail, unsigned user, Error *error);
bool jail_build(Arena *arena, Jail *jail, const Building *building, Error *error);
/* The command's pipes are made here. A terminal takes their place when the jail is ready. */
bool jail_run(Jail *jail, Command command, Piping piping, Error *error);
/* In place of that, for a jail whose commands each get a reaper; see spawner.h. */
bool jail_host_session(Jail *jail, Error *error);

/* Waits until the gate has confined itself. The next does so too, if this has not. */
bool jail_await_gate(Jail *jail, Error *error);
bool jail_await_ready(Arena *arena, Jail *jail, Error *error);
/* The same for one command's part of a session, whose `init` is the channel to its reaper. */
bool jail_await_reaper(Jail *jail, int *reaper, Error *error);
/* Makes the terminal among the handles the command's streams. */
bool jail_use_terminal(Jail *jail, Error *error);
/* Under another program's seccomp listener, the gate sees no call. */
bool jail_has_gate(const Jail *jail);
/* The command waits until the gate is told to begin. Where the gate has no listener, it waits for this. */
bool jail_go_ahead(const Jail *jail, Error *error);
/* Call when init's channel is readable. */
bool jail_next_event(Jail *jail, JailEvent *event, Error *error);
/* Kills what the command has left. An event then says that the jail is empty, and ready for the next. */
bool jail_end_command(const Jail *jail, Error *error);

/* Lets an empty jail take itself apart, while other work goes on. Only jail_close may follow. */
void jail_release(Jail *jail);
/* Returns when no process of the jail is left. The handles and the streams stay open. */
void jail_kill(Jail *jail);
void jail_close(Jail *jail);

/* For the operations. A peer that has gone is no failure here, as its last message says why it went. */
bool jail_send(const Channel *channel, const JailOrder *order, Error *error);
