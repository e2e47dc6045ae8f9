/* What a plan loses without mounts. Each loss is refused, made up for, or named. */
#pragma once

#include "plan/planner.h"

bool plan_shortfall(Planner *planner, Error *error);
