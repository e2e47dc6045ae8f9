/*
 * A role is a process of ours that reads what a payload made, and so gives up its rights first. It is our binary
 * started again with no environment, and so its memory holds nothing of the caller's. All that it gets is a channel
 * to the front, which checks each message that comes back.
 */
#pragma once

#include "base/channel.h"
#include "base/error.h"
#include "jail/filter.h"

#include <sys/types.h>

typedef struct {
    const char *name; /* of the process, in at most 15 bytes */
    /* Returns the exit status. Signals are blocked, and stdout and stderr lead nowhere. */
    int (*main)(const Channel *front);
    size_t message_limit; /* for what it sends */
    const char *variant;  /* its argument, if another role has the same name; else NULL */
} Role;

/* The exit status after a failed exec. Under an emulator, role_start cannot tell of that. */
enum { ROLE_NOT_STARTED = 127 };

/* The front's hold on one. Zero-initialise it. */
typedef struct {
    pid_t id; /* 0 if it is not running */
    Channel channel;
} RoleProcess;

/* `namespaces` are flags for clone. In a new user namespace it starts with all capabilities there. Sets errno. */
bool role_start(const Role *role, int namespaces, RoleProcess *process);
/* Kills and reaps it, but keeps the channel, in which its last messages can still be read. */
int role_kill(RoleProcess *process);
/* Kills and reaps it, if it is running. Returns its wait status, or -1. */
int role_stop(RoleProcess *process);
/* Explains a failure of its channel, by errno. The code is ERROR_ROLE_LOST. It returns false. */
bool role_lost(const char *name, Error *error);

/* For main. It does not return if the process has been started as that role. */
void role_run_if_named(const Role *role, int argc, char **argv);

/* The role's last step before it reads any of the payload's bytes. From here on it dies with the front, unless it is a
 * cleaner. */
bool role_enter_filter(const Channel *front, RoleFilter filter, Error *error);
