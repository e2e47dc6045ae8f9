/* Git's settings files: which of their keys are not harmless, and the includes, hooks and remotes that they name. */
#pragma once

#include "store/guard/scanner.h"

/* The system's and the user's own. Call it first, as they can name a folder of hooks for every repository. */
void scan_callers_settings(Scanner *scanner);
/* `common` is the git folder that all of the repository's work trees share. */
void scan_repository_settings(Scanner *scanner, const Repository *repository, const char *common, Trail shared);
