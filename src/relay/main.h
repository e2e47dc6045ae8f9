/* The relay's process: it is started when a command first uses the network, and ends with that command. */
#pragma once

#include "jail/role.h"

extern const Role RELAY_ROLE;

/* Of the caller's environment, as NAME=VALUE, what the relay needs. */
StringList relay_environment(Arena *arena);
