/* init with namespaces: PID 1 of the jail, and as confined as the payload once it has built that. */
#pragma once

#include "jail/init.h"

_Noreturn void build_and_serve(Init *init);
