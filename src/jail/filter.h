/* The seccomp filters, which the program in generator/ compiles from the table of system calls. */
#pragma once

#include "base/error.h"
#include "jail/syscalls.h"

/* Under another listener, a jail with namespaces gets -1 and a filter that refuses instead of asking. Others fail. */
bool enter_jail_filter(unsigned traits, bool has_extra_calls, int *listener, Error *error);
bool enter_role_filter(RoleFilter role);

/* The table's row for a call of this architecture, or NULL. */
const Syscall *syscall_numbered(int number, bool has_extra_calls);
