/*
 * The messages that build a jail and run commands in it.
 *
 *   to the gate   OPEN, USER, PLAN      it answers READY or FAILED; model/protocol.h has what follows
 *   to init       USER, PLAN, MOUNT     once; frames come as further plans
 *                 RUN, GO, KILL         for each command; it answers READY, and then EXITED, and EMPTY if others remain
 *                 SIGNAL                for the command's process group
 *                 SOCKETS               a channel on which the relay asks for sockets, for the published ports
 *
 * A session's init answers READY once, and then takes ADMIT, KILL and SOCKETS. Each ADMIT brings a channel to a new
 * reaper, which answers READY at once, and then serves one command as init does; see spawner.h.
 *
 * Without namespaces there is no user to assign, and init has the plan from the gate.
 */
#pragma once

#include "base/error.h"
#include "model/file_operation.h"
#include "model/plan.h"

#include <assert.h>

/* Descriptors on things inside the jail, which init sends to the front. */
typedef enum {
    HANDLE_ROOT,
    HANDLE_SCRATCH,
    HANDLE_LISTENER, /* seccomp notifications; -1 under someone else's listener */
    HANDLE_STUB,     /* the relay's sockets; -1 in a jail with no way out */
    HANDLE_RELAY,
    HANDLE_MOUNTS,   /* the mount namespace, if the plan lends its overlay or is for a session */
    HANDLE_TERMINAL, /* the terminal's master, if the plan has a terminal */
    HANDLE_OVERLAY,  /* a session's overlay, for fsconfig(2) */
    HANDLE_COUNT,
} Handle;

#define NO_HANDLES                     \
    {                                  \
        -1, -1, -1, -1, -1, -1, -1, -1 \
    }

static_assert(sizeof((int[])NO_HANDLES) == HANDLE_COUNT * sizeof(int), "a handle that is left out would be stdin");
static_assert((int)HANDLE_COUNT <= MESSAGE_FDS_MAX, "init sends all handles in one message");

/* Where a driver finds its connection to the front. No script is likely to choose this number. */
enum { DRIVER_FD = 253 };

typedef struct {
    StringList argv;
    StringList environment;
    int streams[3];          /* each -1 where the jail has a terminal */
    double timeout;          /* 0 if init is not to enforce a timeout */
    FileOperation operation; /* if set, it is done to the last word of `argv`, and no program starts */
    /* The rest is for a session's command. */
    const char *folder; /* to start in */
    bool has_terminal;  /* all three streams are one terminal, which becomes the controlling terminal */
    bool has_umask;     /* for a file operation, which no shell comes before */
    mode_t umask;
    bool has_driver;
    int driver; /* becomes DRIVER_FD */
} Command;

typedef enum {
    JAIL_OPEN,
    JAIL_USER,
    JAIL_PLAN,
    JAIL_MOUNT,
    JAIL_RUN,
    JAIL_GO,
    JAIL_SOCKETS,
    JAIL_ADMIT,
    JAIL_SIGNAL,
    JAIL_KILL
} JailOrderKind;

typedef struct {
    JailOrderKind kind;
    int fd; /* OPEN, SOCKETS, ADMIT: the far end of a channel. PLAN: the cgroup to enter, or -1. MOUNT: a detached mount
             */
    HostIdentity host;
    unsigned user;
    JailPlan plan;
    Command command;
    Watching watching; /* ADMIT */
    int number;        /* SIGNAL: the signal. KILL, in a session: the reaper */
} JailOrder;

typedef enum { JAIL_READY, JAIL_FAILED, JAIL_NOT_STARTED, JAIL_EXITED, JAIL_EMPTY } JailEventKind;

typedef struct {
    JailEventKind kind;
    /* READY: init's id from the gate, Landlock's version from init, a reaper's own id. NOT_STARTED: errno. EXITED: the
     * wait status */
    int number;
    int handles[HANDLE_COUNT]; /* with READY: the handles that the front does not have yet */
    bool others_remain;
    double cpu_seconds; /* of all processes that init has ever reaped */
    uint64_t largest_process_bytes;
    uint64_t written_bytes; /* to a disk, by the same processes */
    Error error;
} JailEvent;

/* The relay asks init for a socket. init answers with the same struct, holding a new TCP socket of the jail, or -1. */
typedef struct {
    bool is_v6;
    int socket;
} SocketOrder;

Coder code_socket_order;
Coder code_jail_order;
Coder code_jail_event;
