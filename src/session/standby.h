/*
 * The next jail, made ready while no request waits. Its frame is a guess: the request is planned as if there were
 * none, and the frame is used only if that plan holds all of it. The workspace and the caller's other folders
 * are mounted when the request comes, while that plan is being made.
 */
#pragma once

#include "jail/jail.h"

typedef struct {
    Arena arena;
    Jail jail;
    JailPlan frame;       /* is_frame says whether it has been sent */
    int host_mounts;      /* tells when the host has mounted or unmounted since the jail took its copy; -1 if it has not
                             waited */
    OwnerMapping mapping; /* outlasts the jails */
} Standby;

#define NO_STANDBY ((Standby){.jail = JAIL_CLOSED, .host_mounts = -1, .mapping = {.fd = -1}})

/* A failure of these two leaves no jail, and shows when the request makes its own. */
void standby_start(Standby *standby, Isolation isolation, bool may_wait_long);
void standby_build_frame(Standby *standby, const char *workspace);

/* Gives the standby jail or a new one, with its user assigned. */
bool standby_take(Standby *standby, Arena *arena, Isolation isolation, unsigned user, Jail *jail, Error *error);
/* Gives what is left to build in the jail that was taken, which it replaces if the frame does not fit the plan. */
bool standby_fit(Standby *standby, Arena *arena, const JailPlan *plan, Jail *jail, MountList *rest, Error *error);
void standby_discard(Standby *standby);
void standby_close(Standby *standby);
