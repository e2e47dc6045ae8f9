/* From a policy to the plan of a jail, and to the command that runs in it. */
#pragma once

#include "model/event.h"
#include "plan/request.h"

/* Takes NULL. */
bool can_be_workspace(const char *path, Error *error);

/* `script` is where the code lies inside; NULL for a program. */
bool plan_jail(Arena *arena, const PlanRequest *request, const Submission *submission, JailPlan *plan,
               const char **script, StringList *warnings, Error *error);

/*
 * The part of a plan with namespaces that does not depend on the request or on what is in the workspace. Nothing in
 * it lies below a mount that is shown as its owner. `has_scratch` says that the scratch space will be in memory.
 */
bool plan_frame(Arena *arena, const Prepared *prepared, bool is_audit_only, bool has_scratch, JailPlan *frame,
                Error *error);

/* Fills in the launch's argv and environment. */
void plan_command(Arena *arena, const PlanRequest *request, const Submission *submission, const Assessment *assessment,
                  const char *script, Launch *launch, StringList *warnings);
