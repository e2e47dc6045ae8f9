/* How an agent gets the keys for its model: as credentials, so that the jail holds only stand-ins. */
#pragma once

#include "policy/task.h"

/* Adds the settings that pass the agent's keys and endpoints in, and allow their hosts. `policy` is the operator's. */
bool pass_keys(Arena *arena, const TaskAgent *agent, const Policy *policy, SettingList *settings, Error *error);
