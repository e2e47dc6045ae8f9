/* The [task NAME] sections: how to run an agent's program unattended. */
#pragma once

#include "policy/load.h"

#define TASK_PLACEHOLDER "{task}"

typedef struct {
    const char *name;
    StringList argv;
    StringList keys;      /* each a variable, and the hosts that it is for; $NAME is an endpoint of its own */
    StringList endpoints; /* variables that may hold the model's URL, for every key */
    SettingList settings;
} TaskAgent;

typedef LIST_OF(TaskAgent) TaskAgents;

/* The built-in ones, and then the files'. */
bool task_agents(Arena *arena, const PolicySources *sources, TaskAgents *agents, Error *error);
