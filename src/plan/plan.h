/* From a policy to the plan of a jail, and to the command that runs in it. */
#pragma once

#include "session/storage.h"

/* Takes NULL. */
bool can_be_workspace(const char *path, Error *error);

/* `script` is where the code lies inside; NULL for a program. */
bool plan_jail(Arena *arena, Storage *storage, const Submission *submission, JailPlan *plan, const char **script,
               StringList *warnings, Error *error);

/*
 * The part of a plan with namespaces that does not depend on the request or on what is in the workspace. Nothing in
 * it lies below a mount that is shown as its owner.
 */
bool plan_frame(Arena *arena, const RunOptions *options, const Prepared *prepared, JailPlan *frame, Error *error);

/* Fills in the launch's argv and environment. */
void plan_command(Arena *arena, const Admission *admission, const Submission *submission, const Assessment *assessment,
                  const char *script, Launch *launch, StringList *warnings);
