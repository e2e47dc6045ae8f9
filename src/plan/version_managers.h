/* Version managers keep their installations in the caller's home. The jail has another, so they must be told where. */
#pragma once

#include "plan/installations.h"

/* Call when the search path is complete. */
void show_version_managers(Finder *finder);
