jailexec-internals(7)

# NAME

jailexec-internals - how jailexec is built, for those who change it

# ONE PATH

```
request > admit > check > plan > jail, watched > result > stdout, ledger
```

The filter, *--jsonl*, MCP and the hooks all end in run_request, in src/session/run.c. Start
reading there.

[[ *In src/*
:[ *Job*
|  cli, mcp, task
:  turn arguments or messages into requests
|  report
:  metrics, the HTML page, Cypher, suggested policies
|  run
:  the path above, and the plan of a jail
|  ledger
:  SQLite: the chain, trust, quotas, alerts
|  record
:  the shapes of requests and records
|  watch
:  the event loop: output, the meter, the gate
|  workspace
:  layers, the store of a sandbox (see _sandbox.h_), apply, undo
|  diff
:  patches, read through a window of fixed size
|  guard
:  what the host runs later: its inventory, the sweep after a run, what apply holds back
|  git
:  reads git's settings, index and layout
|  net
:  the name server and the relay
|  jail
:  carries out a plan, which is plain data
|  check
:  turns code into actions, and judges those; no I/O
|  policy
:  INI to a struct; the profiles of policies/ are parsed at build time
|  base
:  arenas, text, errors, descriptors

Memory comes from arenas that are freed whole. A function that can fail returns false, and
leaves one sentence for the user in an Error.

# PROCESSES

*The supervisor*
	is the process that you start. It runs no untrusted code, and parses none.

*The checker*
	is its child, with one socket and a filter of a few calls. It judges the code, and
	then each program that the gate sees starting.

*init*
	is PID 1 of the jail. It starts before the policy is read, on another core. A thread
	makes the mounts while init drops its capabilities and installs the seccomp filter;
	Landlock follows when that thread has ended. Without namespaces, the *warden* takes
	its place.

*The keeper*
	removes a scratch space on disk, even after the supervisor's death.

*The cleaner*
	sweeps the guarded files in the supervisor's place, if that is killed.

*Workers*
	are supervisors of their own, one for each of *--jobs* or for each MCP call.

# THE GATE AND THE METER

The seccomp filters are compiled when jailexec is built. They hand the supervisor every
exec, connect and change of a file, and whatever is forbidden. Another thread can change
what the supervisor has read from the caller's memory. So where the boundary depends on an
answer, it goes by registers, or makes the call itself with its own copy.

The meter reads _/proc_. While no process of the jail has run, it reads only their CPU
clocks.

# WAITING

An idle *--jsonl* process or MCP worker builds a _frame_: the namespaces, the filter and the
system's mounts, for a request like the last. The workspace is mounted when the request
comes. That request is planned as if there were no frame, and if the plan does not hold all
of the frame, down to the inodes, a new jail is built.

Whatever dies while it waits is replaced. A request goes to another worker only if the first
left it unread, so nothing runs twice.

# JSON FROM OUTSIDE

Read it with a LineReader or json_read. They count its values before jansson builds any. The
count comes from the _outline_, which also finds the id of a message that cannot be read.

# CHECKS

[[ *make*
:[ *What it does*
|  lint, test, test-vm-short
:  what CI runs; the tests run with sanitizers, and without
|  bench
:  see *jailexec-figures*(7)
|  soak
:  5,000 mixed runs each as root and as a user, 50 at a time, with faults
|  fuzz
:  libFuzzer, on all that reads outside bytes
|  test-sanitized, test-vm, test-release
:  see *jailexec-install*(7)
|  test-agents
:  real agents against a scripted model

"make fuzz" needs clang and libclang-rt-14-dev, and gives each target of tests/fuzz ten
minutes; FUZZ_TARGETS and FUZZ_SECONDS choose less. The seeds are the project's own cases,
and "make test" replays them. Inputs over 4 KiB and MCP's workers are not fuzzed.

# SEE ALSO

*jailexec*(1), *jailexec-security*(7)
