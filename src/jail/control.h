/*
 * The messages that build a jail and run commands in it.
 *
 *   to the gate   OPEN, USER, PLAN      it answers READY or FAILED; model/protocol.h has what follows
 *   to init       USER, PLAN, MOUNT     once; frames come as further plans
 *                 RUN, GO, KILL         for each command; it answers READY, and then EXITED, and EMPTY if others remain
 *                 SOCKETS               a channel on which the relay asks for sockets, for the published ports
 *
 * Without namespaces there is no user to assign, and init has the plan from the gate.
 */
#pragma once

#include "base/error.h"
#include "model/plan.h"

#include <assert.h>

/* The front's handles on the inside. */
typedef enum {
    HANDLE_ROOT,
    HANDLE_SCRATCH,
    HANDLE_LISTENER, /* seccomp notifications; -1 under someone else's listener */
    HANDLE_STUB,     /* the relay's sockets; -1 in a jail with no way out */
    HANDLE_RELAY,
    HANDLE_MOUNTS,   /* its mount namespace, if the plan lends its overlay */
    HANDLE_TERMINAL, /* its master, if the plan has one */
    HANDLE_COUNT,
} Handle;

#define NO_HANDLES                 \
    {                              \
        -1, -1, -1, -1, -1, -1, -1 \
    }

static_assert(sizeof((int[])NO_HANDLES) == HANDLE_COUNT * sizeof(int), "a handle that is left out would be stdin");
static_assert((int)HANDLE_COUNT <= MESSAGE_FDS_MAX, "init sends all handles in one message");

typedef struct {
    StringList argv;
    StringList environment;
    int streams[3]; /* each -1 where the jail has a terminal */
    double timeout;
} Command;

typedef enum { JAIL_OPEN, JAIL_USER, JAIL_PLAN, JAIL_MOUNT, JAIL_RUN, JAIL_GO, JAIL_SOCKETS, JAIL_KILL } JailOrderKind;

typedef struct {
    JailOrderKind kind;
    int fd; /* OPEN: init's end of its channel. PLAN: the cgroup to enter, or -1. MOUNT: a detached mount */
    HostIdentity host;
    unsigned user;
    JailPlan plan;
    Command command;
} JailOrder;

typedef enum { JAIL_READY, JAIL_FAILED, JAIL_NOT_STARTED, JAIL_EXITED, JAIL_EMPTY } JailEventKind;

typedef struct {
    JailEventKind kind;
    /* READY: init's id from the gate, Landlock's version from init. NOT_STARTED: errno. EXITED: the wait status */
    int number;
    int handles[HANDLE_COUNT]; /* with READY, those that are new */
    bool others_remain;
    double cpu_seconds; /* of all that init has ever reaped */
    uint64_t largest_process_bytes;
    Error error;
} JailEvent;

/* The answer is the same, with a new TCP socket in the jail's network, or -1. */
typedef struct {
    bool is_v6;
    int socket;
} SocketOrder;

Coder code_socket_order;
Coder code_jail_order;
Coder code_jail_event;
