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
} Spare;

#define NO_SPARE ((Spare){.jail = JAIL_CLOSED, .host_mounts = -1, .mapping = {.fd = -1}})

/* A failure of these two leaves no jail, and shows when the request makes its own. */
void spare_start(Spare *spare, Isolation isolation, bool may_wait_long);
void spare_build_frame(Spare *spare, const char *workspace);

/* Gives the spare jail or a new one, with its user assigned. */
bool spare_take(Spare *spare, Arena *arena, Isolation isolation, unsigned user, Jail *jail, Error *error);
/* Gives what is left to build in the jail that was taken, which it replaces if the frame does not fit the plan. */
bool spare_fit(Spare *spare, Arena *arena, const JailPlan *plan, Jail *jail, JailPlan *rest, Error *error);
void spare_discard(Spare *spare);
void spare_close(Spare *spare);
