/* The filters of jailexec's own confined processes. */
#pragma once

#include "jail/syscalls.h"

#include <seccomp.h>

scmp_filter_ctx role_filter(RoleFilter role);
