/* Gives a jail that is running the masks and pins that it lacks. Its init has given up the right to mount. */
#pragma once

#include "jail/jail.h"

typedef enum { MOUNT_IS_THERE, MOUNT_IS_MISSING, MOUNT_HAS_NO_PLACE } MountState;

/* Of a mask or a pin. */
MountState mount_state(const Jail *jail, const Mount *mount);
/* In their order. One of the kind MOUNT_FILE gives new content to a file that the jail was built with. */
bool jail_remount(const Jail *jail, unsigned user, MountList mounts, Error *error);
