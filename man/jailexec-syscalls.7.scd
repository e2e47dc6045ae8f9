jailexec-syscalls(7)

# NAME

jailexec-syscalls - the system calls that jailed code and jailexec's own processes may make

# DESCRIPTION

This page lists the system calls that the jailed code, the _payload_, may make. Look here when a result has a violation
of the kind *syscall*:

```
$ jailexec -c 'perl -e "chroot q(/)"' |
      jq -c '.violations[]? | [.kind, .target]'
["syscall","chroot"]
```

A call that is not listed for the payload fails with EPERM, and is such a violation. A call that is newer than these
lists fails with ENOSYS, as it would on an older kernel. *jailexec-check*(7) names the few calls that fail without a
violation.

The payload may also make the *EXTRA CALLS*, on every profile except *high*. The policy key *extra-calls* controls this.

Some calls pause while the _gate_, a confined process of jailexec, looks at them. The gate notes a _watched_ call and
normally lets it go on, while it decides the outcome of a _judged_ call. The last lists are for the _roles_, which are
jailexec's own confined processes; see *jailexec-internals*(7).

The build makes these lists and the seccomp filters from one table, in _src/jail/syscalls.c_. Ignore any call that your
architecture lacks.
