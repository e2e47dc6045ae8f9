/* init without namespaces. Each command confines itself, so that init stays out of its reach. */
#pragma once

#include "jail/capabilities.h"
#include "jail/init.h"

/* It has the plan, and the payload's ruleset unless the mode is none. */
_Noreturn void adopt_and_serve(Init *init);

/* None, unless root's payload is to work in another user's folder. */
Capabilities payloads_capabilities(const JailPlan *plan);
