/* Calls that act on another process by its id. The id is in a register, so what is judged here is what goes on. */
#pragma once

#include "gate/gate.h"

Handler act_on_process;
