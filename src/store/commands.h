/* What the role "files" does for "jailexec sandbox", and for the others that manage a sandbox. */
#pragma once

#include "store/client.h"

bool carry_out_command(Sandbox *sandbox, const char *state, SandboxCommand *command, Error *error);
