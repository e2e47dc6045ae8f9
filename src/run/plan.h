/* From a policy to the plan of a jail, and to the command that runs in it. */
#pragma once

#include "run/admit.h"

/* `script` is where the code lies inside; NULL for a program. */
bool plan_jail(Arena *arena, const Admission *admission, const Dossier *dossier, JailPlan *plan, const char **script,
               Error *error);

/* Fills in the dossier's argv and environment. */
void plan_command(Arena *arena, const Admission *admission, const char *script, bool is_module, Dossier *dossier);

/* system.c: the read-only system, /dev, /proc, the scratch folders and our own files under /etc */
void plan_system(Arena *arena, const Policy *policy, MountList *mounts);
