/* Whether changes to files wait for the gate. They are two to three times as fast if they do not. */
#pragma once

#include "plan/planner.h"

/* Call once the host's paths are planned. */
Watching plan_watching(const Planner *planner);
/* Says what the policy key watch-files costs or cannot give. */
void explain_watching(const Planner *planner, Watching watching);
