/*
 * For --credential and --allow-http. The jail must trust the relay's authority, so the relay is started before the jail
 * is planned, and then waits to be told to begin.
 */
#pragma once

#include "jail/role.h"
#include "plan/request.h"

/* Does nothing unless the policy inspects. `request` gains the authority and the stand-ins. A dry run starts no relay.
 */
bool prepare_inspection(RoleProcess *relay, Arena *arena, PlanRequest *request, StringList *warnings, Error *error);
/* Sets errno. */
bool take_or_start_relay(RoleProcess *waiting, RoleProcess *relay);
