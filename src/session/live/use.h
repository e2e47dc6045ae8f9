/* One call to a session, in its worker. It lasts as long as anything that the call has started. */
#pragma once

#include "session/live/link.h"
#include "session/live/session.h"

typedef struct {
    Arena arena;
    Session *session;
    Assignment assignment;
    Call call;
    RunOptions options; /* the session's, with the call's own laid over them */
    Run *run;
    const char *folder;      /* that it starts in, as the payload spells it */
    const char *real_folder; /* the same with links followed */
    const char *moved_to;    /* as in an Answer */
    bool has_own_timeout;
} Use;

/* Takes the link's call, and makes the client's descriptors the front's. NULL if the client has gone. */
Use *use_enter(Session *session, Link *link);
/* As admit_request. It also refuses what would need another jail, and a folder that is not there. */
bool use_admit(Use *use, Reason *reason);
/* Once the request is to run: gives the run the session's plan and storage. */
void use_join(Use *use, bool is_cell);
/* Lets go of the client's descriptors, and only then answers it. */
void use_leave(Use *use, const Answer *answer);
/* Takes NULL. */
void use_free(Use **use);
