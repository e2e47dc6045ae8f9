/* Which of a sandbox's changes git ignores. Git is asked, in a jail, about a folder that has only the ignore files. */
#pragma once

#include "session/front.h"
#include "store/client.h"

/* The role's later commands leave those out. `count` gets how many of them lie in `paths`, less the folders. */
bool leave_out_ignored(SandboxClient *client, SandboxNeeds needs, const RunOptions *options, StringList paths,
                       size_t *count, Error *error);
