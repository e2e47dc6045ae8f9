/* Masks: over secrets, over what the operator named, and over jailexec's own files. */
#pragma once

#include "plan/planner.h"

bool plan_masks(Planner *planner, Error *error);
