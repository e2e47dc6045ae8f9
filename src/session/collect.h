/* After a run: which files it changed, and whether those changes are kept, applied or dropped. */
#pragma once

#include "session/storage.h"

/* Where the end of a run is reported. */
typedef struct {
    bool has_jail;
    Outcome *outcome;
    WorkspaceResult *result;
    StringList *warnings;
    const JailPlan *plan;
    double began; /* by the clock that stamps files */
} Collection;

/* Lists the changes, and keeps or applies them. It may close the jail. */
void storage_conclude(Storage *storage, Jail *jail, const Collection *into);
/* For a command of a session, whose jail stays: only lists the changes. */
void storage_conclude_command(Storage *storage, const Collection *into);
