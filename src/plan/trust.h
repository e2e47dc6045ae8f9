/* Adds the relay's authority to the jail's trust stores. */
#pragma once

#include "plan/planner.h"

/* Among the settings: all that the jail trusts, for the tools that bring a store of their own. */
#define JAIL_BUNDLE CERTIFICATES_PREFIX "bundle.pem"

/* Call it after the masks, and before plan_settings_files. It does nothing where the request has no authority. */
void plan_trust(Planner *planner);
