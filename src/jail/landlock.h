/* Landlock repeats what the mounts allow, and also guards what they cannot: the host's sockets. */
#pragma once

#include "base/error.h"
#include "model/plan.h"

enum { LANDLOCK_GUARDS_SOCKETS = 9 };

typedef struct {
    int fd;
    int version; /* of the kernel's ABI */
} Ruleset;

/* It allows no file at first, and no signal or abstract socket outside, as far as the kernel can forbid those. */
bool ruleset_create(Ruleset *ruleset, bool forbids_connecting, Error *error);
/* Gives `fd` the mount's rights. Without a mount, it is a folder that may only be listed. */
bool ruleset_allow(const Ruleset *ruleset, int fd, const Mount *mount, Error *error);
/* It also gives up gaining privileges, as Landlock requires, and closes the descriptor. */
bool ruleset_enter(Ruleset *ruleset, Error *error);
