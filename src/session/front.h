/* What outlasts a request: the operator's choices, the policies that follow from them, and the checker. */
#pragma once

#include "audit/ledger/ledger.h"
#include "base/sink.h"
#include "jail/jail.h"
#include "plan/request.h"
#include "policy/load.h"
#include "session/checker.h"
#include "session/sharing.h"
#include "session/standby.h"

/* MODE_REFUSE is MODE_RUN for what is known to be refused, and never starts a jail. */
typedef enum { MODE_RUN, MODE_CHECK, MODE_DRY_RUN, MODE_REFUSE } RunMode;

typedef struct {
    const char *name; /* NULL gives each request a jail of its own */
    StringList terms; /* the options that were given and fix the jail; see live/terms.h */
    pid_t owner;      /* if this use starts the session, it ends with that process; or 0 */
    bool must_exist;  /* this use does not start it */
} SessionOptions;

typedef struct {
    RunMode mode;
    PolicySources sources;
    Language language; /* of requests that name none */
    const char *agent;
    const char *justification;
    const char *sandbox;
    SessionOptions session;
    const char *state;         /* as it was given, or NULL */
    const char *start;         /* the same */
    const char *cgroup;        /* the same */
    bool keeps_workspace_mode; /* in spite of the sandbox */
    bool wants_ledger;
    bool applies;
    bool includes_hooks;
    StringList approved; /* rule ids */
    bool serves_many;
    bool trusts_request_ids;
    bool is_audit_only;
    bool is_raw;
    bool has_terminal;
    bool is_quiet;      /* warnings go only into the records */
    bool is_for_people; /* raw output is disarmed, and a long silence is broken */
    bool streams;
    int audit_fd; /* -1 if none was given */
} RunOptions;

typedef struct {
    Arena arena;
    const RunOptions *options;
    LIST_OF(Prepared *) prepared;
    const Prepared *own;    /* for the agent and the profile of the command line; NULL in a session's brief client */
    const Prepared *latest; /* that a jail was planned for, or NULL */
    Ledger *ledger;         /* once a request has needed it */
    Checker checker;
    Standby standby;
    Sharing *sharing;   /* NULL unless other runs may be in the sandbox */
    const char *denial; /* why "auto" has given namespaces up, or NULL */
    int cgroups;        /* the folder to make them in, or -1 */
    Sink records;
    Sink raw[2];
    int cancellation;
    int steering;         /* a channel that steers the request under way, or -1; see steering.h */
    bool awaits_receipts; /* on that channel, as its records reach their reader through another process */
    int terminal;         /* the caller's, in a session's worker; elsewhere -1 */
    const char *moved_to; /* where its only command, in a session, has gone with cd; or NULL */
} Front;

/* The real path, whether or not it exists yet; NULL if nothing names one. */
const char *state_folder(Arena *arena, const char *given);

/* Loads the operator's own policy, so that a fault in it shows before any request. End with front_close. */
bool front_open(Front *front, const RunOptions *options, Error *error);
void front_close(Front *front);

/* What "auto" stands for, as far as is known. */
Isolation front_isolation(const Front *front, const Policy *policy);
/* Starts a jail for the next request, if there will be one to run. */
void front_prepare_jail(Front *front);
/* For when no request waits: builds as much of that jail as a request like the last one would need. */
void front_use_idle_time(Front *front);

/* `profile` NULL means the one that the operator chose for `agent`, which may be NULL too. */
const Prepared *front_policy(Front *front, const char *profile, const char *agent, Error *error);
/* The profile that a request has asked for, with no rule milder than in the operator's `ceiling`. */
const Prepared *front_policy_under(Front *front, const Prepared *ceiling, const char *profile, Error *error);
/* It is computed on the first call. */
const char *front_policy_sha256(Front *front, const Prepared *prepared);
