/*
 * Carries out a plan.
 *
 *   supervisor ---- control socket ---- init: PID 1 of new namespaces, confined like the payload
 *       |                                 |
 *       +--- stdin, stdout, stderr --- payload and its descendants
 *
 * init starts before there is a plan, and makes its namespaces while the supervisor reads the policy. Given the plan,
 * it builds the jail, reports, takes the command, starts it and reaps. When init ends, the kernel kills all
 * else in its PID namespace; and the kernel kills init when the supervisor ends. Without namespaces, warden.c is init.
 */
#pragma once

#include "base/error.h"
#include "base/fd.h"
#include "jail/cgroup.h"

#include <assert.h>

enum { LANDLOCK_GUARDS_SOCKETS = 9 };

/* The supervisor's handles on the inside. */
typedef enum {
    HANDLE_ROOT,
    HANDLE_SCRATCH,
    HANDLE_PROCESSES, /* a proc mount that hides none of the jail's processes */
    HANDLE_SEGMENTS,  /* /proc/sysvipc/shm, which shows the IPC namespace of whoever opened it */
    HANDLE_LISTENER,  /* seccomp notifications; -1 under someone else's listener */
    HANDLE_STUB,      /* the relay's sockets; -1 in a jail with no way out */
    HANDLE_RELAY,
    HANDLE_MOUNTS, /* its mount namespace, if the plan lends its overlay */
    HANDLE_COUNT,
} Handle;

typedef struct {
    pid_t init; /* 0 if there is none */
    Isolation isolation;
    bool is_denied;  /* it failed because this host gives us no namespaces that work */
    bool has_waited; /* it was started before its request came */
    Cgroup cgroup;
    HostIdentity host;
    int control;
    int streams[3]; /* our ends of the payload's stdin, stdout and stderr */
    int unread;     /* the payload's end of its stdin */
    int handles[HANDLE_COUNT];
    int landlock_version;
    StringList warnings;
} Jail;

#define NO_HANDLES                     \
    {                                  \
        -1, -1, -1, -1, -1, -1, -1, -1 \
    }
static_assert(sizeof((int[])NO_HANDLES) == HANDLE_COUNT * sizeof(int), "a handle that is left out would be stdin");
static_assert((int)HANDLE_COUNT <= MESSAGE_FDS_MAX, "init sends all handles in one message");

#define JAIL_CLOSED ((Jail){.control = -1, .streams = {-1, -1, -1}, .unread = -1, .handles = NO_HANDLES})

typedef enum { EVENT_READY, EVENT_FAILED, EVENT_NOT_STARTED, EVENT_EXITED, EVENT_GONE } JailEventKind;

typedef struct {
    JailEventKind kind;
    int number;  /* Landlock's version, errno of the exec, or the payload's wait status */
    Set handles; /* that come with EVENT_READY, in their order */
    bool is_denied;
    bool others_remain; /* after the payload has exited */
    double cpu_seconds; /* of all that have been reaped */
    uint64_t largest_process_bytes;
    Error error;
} JailEvent;

/* For a root caller: a user namespace through which a mount shows an owner's files as the jail's. It serves many jails.
 */
typedef struct {
    int fd;
    uid_t uid;
    gid_t gid;
} OwnerMapping;

/* identity.c: makes it that owner's, unless it is. */
bool map_owner(OwnerMapping *mapping, const HostIdentity *host, uid_t uid, gid_t gid);

/* Whether or not this succeeds, end with jail_close. A jail is used once. */
bool jail_prepare(Jail *jail, Isolation isolation, Error *error);
/* Each starts work in init, and does not wait for it. */
bool jail_assign_user(Arena *arena, Jail *jail, unsigned user, Error *error);
/* `borrowed` is the overlay, if the plan borrows one. Frames are followed by the rest. */
bool jail_build(Arena *arena, const JailPlan *plan, int borrowed, OwnerMapping *mapping, Jail *jail, Error *error);
bool jail_launch(Arena *arena, const Jail *jail, StringList argv, StringList environment, Error *error);
bool jail_await_ready(Arena *arena, Jail *jail, Error *error);
/* Nothing runs before this. */
bool jail_go_ahead(const Jail *jail, Error *error);
/* Call when `control` is readable. */
JailEvent jail_next_event(const Jail *jail);
/* Returns when no process of the jail is left. */
void jail_kill(Jail *jail);
void jail_close(Jail *jail);

/* borrow.c: a detached copy of a mount of that namespace, without those on top of it; or -1. */
int borrow_mount(int mount, int namespace);
