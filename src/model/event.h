/* A request's progress, as the records and the ledger read it. */
#pragma once

#include "model/changes.h"
#include "model/finding.h"
#include "model/outcome.h"
#include "model/plan.h"
#include "model/request.h"

/* The command, and the jail that it starts in. */
typedef struct {
    const JailPlan *plan;
    const char *workspace; /* on the host, or NULL */
    StringList argv;
    StringList environment;
    bool has_jail;
    bool has_cgroup;
    int landlock_version;
} Launch;

/* A read-only view. No pointer is NULL; a part that the request has not reached is zero. */
typedef struct {
    const Submission *submission;
    const Assessment *assessment;
    const Launch *launch;
    const Outcome *outcome;
    const WorkspaceResult *workspace;
    const StringList *warnings;
} Event;
