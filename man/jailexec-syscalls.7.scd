jailexec-syscalls(7)

# NAME

jailexec-syscalls - the system calls that a payload and jailexec's own processes may make

# DESCRIPTION

Look here when a result names a violation of the kind _syscall_. A call that is not listed
for the payload fails with EPERM and is such a violation. One that is newer than these lists
fails with ENOSYS, as on an older kernel.

The *EXTRA CALLS* come on top, on every profile but *high*; the policy key is *extra-calls*.

The build makes these lists, and the filters, from the one table in _src/jail/syscalls.c_.
A name that your architecture lacks does not count.
