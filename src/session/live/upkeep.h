/* What the server does around each command, because the host and the jail both change while the session lives. */
#pragma once

#include "session/live/messages.h"
#include "session/live/session.h"

/* May add warnings, or refuse the command. Whatever it adds lies in the arena. */
void upkeep_before(Session *session, Arena *arena, Assignment *assignment);
/* Keeps those warnings for the next command, as their call has run nothing. */
void upkeep_put_back(Session *session, StringList warnings);
/* Before the record of a command or a job. Others may be running. */
void upkeep_after(Session *session, Arena *arena, const News *end, Settlement *settlement);
