/* Without a PID namespace, the jail's processes are the descendants of its init. These run in the gate. */
#pragma once

#include "meter/members.h"

bool list_descendants(Arena *arena, pid_t init, IdList *members);
/* Takes a thread's id too. */
bool is_member(pid_t init, pid_t id);

/* Whether a descriptor of some member passes the test, which gets its folder below /proc, and its number. */
typedef bool DescriptorTest(Arena *arena, const char *process, const char *fd, const char *wanted);
bool members_hold(pid_t init, DescriptorTest *test, const char *wanted);
/* `wanted` is the inode's number. */
DescriptorTest is_socket;
