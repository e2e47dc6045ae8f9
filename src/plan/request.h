/* All that a plan is made from. Plain data. */
#pragma once

#include "model/inspection.h"
#include "plan/spelling.h"
#include "plan/system_paths.h"
#include "plan/toolchain.h"
#include "store/git/outer.h"
#include "store/guard/guard.h"

/* A policy, with the host's paths that it names resolved once. */
typedef struct Prepared {
    const struct Prepared *ceiling; /* NULL unless some rules were raised to that one's */
    const char *agent;              /* NULL unless the policy has a section for it */
    Policy policy;
    const char **sha256; /* of the policy; it points to NULL until a record needs it */
    CheckContext context;
    const char *workspace;       /* on the host; NULL if it has none to show */
    const char *start;           /* the folder that the payload starts in */
    LIST_OF(PathAlias) readable; /* each as it was given, and its real path */
    LIST_OF(PathAlias) writable;
    LIST_OF(PathAlias) policy_files;
    StringList found_policies; /* the real paths of those that exist */
    StringList policy_guards;  /* what must stay as it is, so that a payload cannot change or make one */
    StringList ever_writable;  /* where a payload may have written, in this run or in an earlier one */
    LentSockets lent_sockets;
    SystemImage image;
    int image_lock; /* or -1 */
    StringList masked;
    StringList guarded; /* absolute, with links left as they are */
    const char *state;  /* NULL if there is no home to put it in */
    bool is_recorded;   /* records are printed or stored, or a sandbox keeps the changes */
    OuterRepository repository;
    Spelling spelling;
    Toolchain toolchain;
    SystemPaths *system;
} Prepared;

typedef struct {
    const Prepared *prepared;
    const Policy *policy; /* as the request has tightened it */
    const char *folder;   /* the workspace, as the jail has it */
    const char *start;    /* the folder that the payload starts in */
    Isolation isolation;
    bool has_mounts;
    bool is_audit_only;
    bool has_terminal;
    bool will_run;
    bool is_session;
    SearchResults searches; /* of the workspace, if there is one, and then of the other folders that are shown */
    GuardPins pins;
    const char *scratch_home;
    const char *scratch_folder; /* NULL keeps the scratch space in memory */
    bool is_copy;               /* the layer is a private copy, and no overlay */
    bool is_in_sandbox;
    bool has_system_layer; /* an earlier run in that sandbox was root */
    bool lends_overlay;
    bool borrows_overlay;
    const char *authority; /* the relay's, as PEM; NULL unless the policy inspects, and empty in a dry run */
    Credentials credentials;
    StringList *unmasked; /* gets the secrets that are shown because git has them */
} PlanRequest;
