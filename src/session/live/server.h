/* The process that a session is. See session.h. */
#pragma once

#include "jail/role.h"

/* It is a front, and so unlike the other roles it has the caller's rights and environment. */
extern const Role SESSION_SERVER;
