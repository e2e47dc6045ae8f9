/* Shows a folder of the host, such as /etc, as far as any user may read it. */
#pragma once

#include "model/plan.h"

/*
 * Adds mounts for what lies in `folder`, as few as leave out all that is private or matches one of `secrets`. The modes
 * decide, and not the kernel, as the caller may be root or in a privileged group.
 */
void add_public_tree(Arena *arena, const char *folder, StringList secrets, MountList *mounts);
