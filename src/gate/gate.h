/*
 * The gate answers the system calls that the jail's filter hands over, one at a time. It may wait, for the front or
 * for the kernel, as that holds up only the payload; the meter has a thread of its own.
 */
#pragma once

#include "base/map.h"
#include "gate/caller.h"
#include "gate/changes.h"
#include "meter/meter.h"
#include "relay/access.h"

#include <stdatomic.h>
#include <sys/stat.h>

typedef struct Gate Gate;

/* Returns an answer; see caller.h. */
typedef int Handler(Gate *gate, const Caller *caller);

/* What a call that changes a file is about to change. */
typedef struct {
    const char *path;   /* in the jail, with links followed */
    struct stat status; /* a mode of 0 if nothing is there */
    const Mount *mount; /* NULL for the jail's own root */
} Target;

/* The gate's copy of an address that the payload has given. */
typedef struct {
    union {
        SocketAddress address;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* ends with a NUL */
    };
    socklen_t length;
} GivenAddress;

/* All that differs between the modes of isolation. */
typedef struct {
    bool has_namespaces;
    bool (*list_members)(Arena *arena, pid_t init, IdList *members);
    /* Each is asked before the usual handler, and may be NULL or answer NOT_HANDLED. */
    Handler *handlers[CALL_KIND_COUNT];
    /* NOT_HANDLED if the change may go on, and is to be noted. */
    int (*judge_change)(Gate *gate, Arena *arena, const Target *target, bool removes);
    /* For all that is not the relay's. `given` is NULL, with errno set, if it could not be read. */
    int (*connect_inside)(Gate *gate, const Caller *caller, const GivenAddress *given);
    /* May be NULL. Where the caller's socket cannot be copied, it makes one that can take its place. */
    int (*make_stand_in)(const Caller *caller, int fd);
} GateOperations;

/* What all commands of a jail have in common. In a session each has a thread; see gate_lock. */
typedef struct {
    pthread_mutex_t lock;
    Arena arena;
    double began;                   /* the jail's first command, by the clock that stamps files */
    atomic_bool has_renamed_folder; /* so what lies at a path may have come from another */
    Map bound;                      /* paths of Unix sockets */
    uint64_t bound_count;
    Map tracers; /* the ids of those that hold other threads at their exits */
    unsigned tracer_count;
} Common;

/* One command's. */
struct Gate {
    Arena *arena;
    const GateOperations *operations;
    const JailPlan *plan;
    const GateSetup *setup;
    Members members;
    Reporter *front;
    Meter *meter;
    Common *common;
    bool has_started;
    Changes *changes;         /* NULL outside a session */
    size_t unread_note_bytes; /* at most */
    struct {
        Map clean; /* by their digests, as an argv may hold a secret */
        unsigned count;
    } starts;
    struct {
        Map touched;
        unsigned count;
        bool has_met_foreign_owner;
        uint64_t largest_copy_up;
    } files;
    struct {
        Access access;
        Map destinations;
        unsigned destination_count;
    } network;
};

/* Serves one command after another, until the front lets go. The current folder must be /proc. */
_Noreturn void gate_serve(const Channel *front, const GateOperations *operations, const JailPlan *plan, pid_t init);

/* Answers calls until the front has an order. Returns true instead if the front wants all to be noted anew. */
bool gate_serve_calls(Gate *gate);

/* Around each use of the maps that commands have in common. Ask the front nothing meanwhile. */
void gate_lock(const Gate *gate);
void gate_unlock(const Gate *gate);

/* A report that needs no answer, and does not wake the front. The front reads it before any later report. */
void gate_note(Gate *gate, Report note, size_t text_bytes);
/* It returns only when the run may go on, or is ending by itself. */
void gate_violation(Gate *gate, Violation violation);
