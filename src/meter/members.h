/* Without a PID namespace, the jail's processes are the descendants of its init, which is not one of them. */
#pragma once

#include "base/process.h"
#include "jail/jail.h"

typedef LIST_OF(pid_t) IdList;

/* In the order of their ids. One that is born or orphaned meanwhile may be missed. */
IdList list_members(Arena *arena, const Jail *jail);
/* Takes a thread's id too. */
bool is_member(const Jail *jail, pid_t id);

/* Whether a descriptor of some member passes the test, which gets its folder below /proc, and its number. */
typedef bool DescriptorTest(Arena *arena, const char *process, const char *fd, const char *wanted);
bool members_hold(const Jail *jail, DescriptorTest *test, const char *wanted);
/* `wanted` is the inode's number. */
DescriptorTest is_socket;
