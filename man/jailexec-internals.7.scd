jailexec-internals(7)

# NAME

jailexec-internals - how jailexec is built, for those who change it

# ONE PATH

```
request > admit > check > plan > jail, watched > result > stdout, ledger
```

The filter, *--jsonl*, MCP and the hooks all end in run_request, in _src/session/run.c_.

Memory comes from arenas that are freed whole. A function that can fail returns false, and
leaves a code and one sentence for the user in an Error.

A folder includes only the headers of those after it in this table. The one exception is the
part of planning that lies in _src/fallback/shortfall.c_.

[[ *In src/*
:[ *Job*
|  clients
:  the packages for Python and Node, which talk to "jailexec --jsonl"
|  cli, mcp, task
:  turn arguments or messages into requests
|  session
:  the path above; the front's side of the roles; workers; sessions, in live/
|  audit
:  records, the ledger and reports, made from events
|  plan
:  turns a policy into mounts, masks and a command
|  settings
:  reads the caller's settings, and names those that a run lacked
|  fallback
:  all that differs in the modes landlock and none
|  gate, meter
:  answer the payload's system calls, and measure it
|  relay
:  the name server, the connections out, and HTTP
|  store
:  layers, sandboxes, images, diffs, guards, git's files
|  check
:  turns code into actions, and judges those; no I/O
|  jail
:  carries out a plan; starts and confines the roles
|  model
:  plain data: request, plan, reports, outcome
|  policy
:  INI to a struct, and locks; profiles are parsed at build time
|  base
:  arenas, text, descriptors, messages, the event loop

# PROCESSES

```
front              the caller's rights
 |- checker        no files, no network
 |- gate           the payload's id; sees only the jail
 |   '- init       the payload's rights
 |       '- payload
 |- relay          the host's network; no files
 |- files          a few folders; no network
 '- cleaner        the same, and it outlives the front
```

The front is the process that you start. The checker, the gate, the relay, files and the
cleaner are its _roles_. A role is the same binary started again with no environment, so
its memory holds nothing of the caller's. It gives up its rights before it reads the
payload's bytes. Its seccomp allowlist has no exec and no fork; *jailexec-syscalls*(7) prints each.
*jailexec-security*(7) says what each could do if it were taken over.

[[ *Name in ps*
:[ *Id, for root*
:[ *Capabilities*
:[ *Files*
|  jailexec
:  root
:  the caller's
:  all
|  jailexec-check
:  borrowed
:  none
:  none
|  jailexec-gate
:  borrowed
:  SYS_PTRACE
:  the jail's
|  (its child, init)
:  borrowed
:  none
:  the jail's
|  jailexec-relay
:  borrowed
:  none
:  none
|  jailexec-files
:  the owner's
:  over file modes
:  its reach
|  jailexec-clean
:  the owner's
:  over file modes
:  its reach

A role's capabilities hold only in a user namespace of its own. In the image store, files has none
unless it reads a folder of yours or a sandbox. For an ordinary caller, all
of these have the caller's id. Without namespaces, some keep more: see *jailexec-security*(7).

*The front*
	reads options, policies and requests, plans the jail, keeps the timeout, copies the
	payload's output, and writes the records. It alone decides a run's result.
	With *--tty* it has one more child, which only waits, and restores the caller's terminal
	if the front is killed.

*The checker*
	judges the code, and then each program that the gate sees starting. One serves many
	requests. If it dies while it is idle, another takes its place. Input with the marks of a
	Markdown fence goes to it twice: first it says which pieces are code, and then it judges
	the text that the front has joined from them.
	After a failure it picks the paths out of the output, for the hint.

*The gate*
	answers the system calls that the payload's filter hands over. It is PID 1 of an outer
	PID namespace, so the whole jail dies with it. It clones init, and then makes a _/proc_
	of that namespace its root directory. The *meter* is a thread of the gate.

*init*
	is PID 1 of the jail's own PID namespace, inside the gate's. A thread makes the mounts
	while init drops its capabilities and installs the filter; Landlock follows when that
	thread has ended. Then init starts, kills and reaps commands on the front's orders.

*The relay*
	starts at the payload's first lookup or connection out, or with the command if a port is
	published. For those connections init makes the sockets, in the jail's network. It reads the hosts file and the
	resolver's settings once, and can open no file after that. With a credential or a rule for requests it starts before the jail is planned,
	as the jail must trust the authority that it makes. It is the only role that gets a credential's value.

*files*
	walks and parses trees that a payload may have made: it searches for secrets, reads git's
	index, and lists, merges, compares and applies changes. The front starts one when it
	has such work. It also unpacks images; see *THE IMAGE STORE*.

*A cleaner*
	is the same, for work that must be done even if the front is killed. One sweeps the
	guarded files, and one removes a scratch space on disk.

# MESSAGES

Each role, and init, has a socket to the front, and the gate has one to the relay. A message
has a limit on its size. One function lists its fields, and serves for writing and for
reading, so no pointer crosses. A message with a field out of range is refused whole.

A role that dies in a run, or sends such a message, ends the run with the reason *host*. There
is one exception: code that crashes the checker, or exhausts its time, is refused.

# THE BOUNDARY, IN READING ORDER

_src/jail/syscalls.c_
	The one table of system calls: the payload's, and each role's.

_src/jail/filter_generator.c_
	Compiles it to seccomp filters at build time, with the conditions on arguments.

_src/base/codec.c_, _src/base/channel.c_
	How a message is read.

_src/jail/role.c_, _src/jail/identity.c_, _src/jail/capabilities.c_
	How a role starts, and how a process gives up its id and its capabilities.

_src/jail/control.h_, _src/jail/jail.c_, _src/jail/namespaces.c_
	The front's orders to a jail: open, build, run, kill.

_src/gate/namespaces.c_
	The gate starts init, and confines itself.

_src/jail/build.c_
	init builds the jail. The next two entries are its steps.

_src/jail/stage.c_, _src/jail/sources.c_, _src/jail/mounts.c_, _src/jail/image_root.c_
	The root directory, and the overlay that lays it over an image.

_src/jail/network.c_, _src/jail/cgroup.c_, _src/jail/landlock.c_, _src/jail/payload.c_
	Loopback, the cgroup, Landlock's rules, and the state that the payload starts in.

_src/jail/init.c_
	init's loop.

_src/gate/dispatch.c_, _src/gate/network.c_, _src/gate/sockets.c_
	The gate's answers on which the boundary depends.

_src/plan/lending.c_, _src/session/lending.c_
	Which socket is lent, and how the front connects the payload to it.

_src/relay/main.c_, _src/relay/access.c_, _src/relay/connect.c_
	The relay confines itself, and judges each destination.

_src/relay/http/rules.c_, _src/relay/http/scrub.c_, _src/relay/http/inspector.c_
	Which requests pass and get a credential, how an answer loses it, and how a server is verified.

_src/jail/reach.c_, _src/store/files.c_
	How files and the cleaners are confined, and what they may ask of the front.

_src/model/protocol.c_, _src/session/reports.c_, _src/session/watch.c_
	What the front accepts from the gate and the relay, and its loop during a run.

_src/plan/plan.c_
	What is shown in the jail. *--dry-run* prints its result.

# THE GATE AND THE METER

Where the policy has *extra-calls*, a short filter is joined to the front of the payload's. So
those calls do not double the number of filters, and that of *high* stands alone.

The payload's filter hands the gate every exec, connect and change of a file, and whatever is
forbidden. Another thread can change what the gate has read from the caller's memory. So where
the boundary depends on an answer, the gate goes by registers, or makes the call itself with
its own copy.

The meter reads _/proc_. While no process of the jail has run, it reads only their CPU
clocks.

# WITHOUT NAMESPACES

Start at _src/fallback/jail.h_. The front uses either kind of jail through JailOperations, and
the gate through GateOperations.

The gate enters a Landlock ruleset with the payload's paths and a few more, and forks init.
init adopts all orphans, and kills them when the front lets go. The payload enters a second,
narrower ruleset. Both the gate and init keep the caller's id.

# WORKERS AND WAITING

*--jsonl* and the MCP server share one pool, _src/session/pool.c_. A worker is a fork of the front,
with the front's rights and roles of its own. *--jsonl* reuses its workers, and has one even without *--jobs*, so that
the process that reads the lines is free for operations. It steers a request on the worker's control socket, one
message at a time, between the request's first record and its result. An MCP worker does
one job, and the next is started ahead; one for calls in sessions builds no jail, and is reused.
A job goes to another worker only if the first left it unread, and at most twice, so nothing
runs twice.

An overlay cannot be mounted twice. So while MCP calls overlap, the server holds the first
run's lock, overlay and mount namespace, and the later runs get a copy of that mount.

An idle *--jsonl* process or worker builds a _frame_: the namespaces, the filter and the
system's mounts, for a request like the last. The workspace is mounted when the request
comes. That request is planned as if there were no frame, and if the plan does not hold all
of the frame, down to the inodes, a new jail is built. Whatever dies while it waits is replaced.

# SESSIONS

```
client ---- server            a front that keeps the jail
   |         |- gate          a thread for each command
   |         |   '- init
   |         |       '- reaper - payload     for each command
   |         |- relay, files, cleaner
   '---------'- worker        for each command; it has a checker
```

Start at _src/session/live/session.h_. The server is the binary started again, with the first caller's
rights and environment. It keeps what outlasts a command: the jail, the shell's state and the jobs' logs.
It hands each client's connection to a worker, a fork of itself. The worker takes the client's descriptors, and
goes the one path with them, so no output passes through the server or the client.

Each command has a reaper, which adopts its orphans, and a seccomp filter and listener of its own. So the gate and the meter
know whose call and whose process they see. A command is killed by killing its reaper; init then kills what that leaves.

The _drivers_ in _src/plan/drivers_ run inside the jail, with the payload's rights. One restores and saves
bash's state, and two run the cells of Python and Node.

A client finds the server by a lock and a socket in the state folder. The server first sends its version and
build id, and messages pass only within one build. It is stopped by SIGTERM to the holder of the lock. Keep those two
things as they are in every release.

# THE IMAGE STORE

```
source > unpack > layers > assemble > tree > rename
```

Start at _src/store/image/layout.h_, which lists the folders and the locks. An import has two halves, each in a
files process of its own. The first reads the source, and can write only to a new folder. A stream reaches it
through a child of the front, which copies the bytes unread. A thread decompresses and hashes them with zlib or zstd and
OpenSSL, and libarchive reads the tar. Each layer becomes a list of entries, and one numbered file for each file's content.

The second reads only those lists. In _src/store/image/flat.c_ it lays them over each other in memory, where
it also follows links. Then it makes the tree, one name at a time, with hard links to the numbered files. So the kernel never
resolves a path from an archive. The front writes the image's _about_, and renames the image into place.

# JSON FROM OUTSIDE

Read it with a LineReader or json_read. They count its values before jansson builds any. The
count comes from the _outline_, which also finds the id of a message that cannot be read. An image's JSON is
limited by its size alone, as it is read in a role, one document at a time.

# CHECKS

[[ *make*
:[ *What it does*
|  lint, test, test-vm-short
:  what CI runs; the tests run with sanitizers, and without
|  bench
:  see *jailexec-figures*(7)
|  soak
:  5,000 mixed runs each as root and as a user, 50 at a time, with faults; 10,000 commands in 50 sessions, with clients killed; then more seeds of the sandbox model
|  fuzz
:  libFuzzer, on all that reads outside bytes
|  test-sanitized, test-vm, test-release
:  see *jailexec-install*(7)
|  test-tools
:  real programs, bare and jailed; see *jailexec-tools*(7)
|  test-agents
:  real agents against a scripted model

The tests also link _tests/probed/probed.c_ into a binary that is never installed. In it a role,
once confined, tries to open a canary file, to connect and to start a program.

"make fuzz" needs clang and libclang-rt-14-dev, and gives each target of tests/fuzz ten
minutes; FUZZ_TARGETS and FUZZ_SECONDS choose less. The seeds are the project's own cases,
and "make test" replays them. Inputs over 4 KiB and MCP's workers are not fuzzed.

[[ *Targets*
:[ *Their input*
|  bash, python, node
:  code for the check
|  output
:  a failed command's output
|  policy, request, mcp
:  policy files, JSON requests, MCP messages
|  dns, tls
:  what the payload sends the relay
|  http
:  both sides of a connection whose HTTP the relay reads
|  git, layer
:  git's files, and the tree of a layer
|  image
:  tars, layers and manifests
|  settings
:  the caller's settings files
|  files
:  the messages of files and the cleaners
|  messages
:  all other messages between the processes
|  session
:  a shell's saved state, and a cell's reply
|  gate
:  system calls, with their arguments in memory

# GLOSSARY

*base*
	What a path of the workspace held before a sandbox first changed it.

*borrowed id*
	The id that root's payload and roles take: 1900000000, or 65534 where that is not mapped.

*cell*
	The code of one command, in an interpreter that a session keeps.

*finding*
	A rule that matches, at a place in the code or in a program's arguments.

*frame*
	The part of a jail that is built before its request comes.

*guard*
	Protects a file that the host would run later, such as a git hook.

*handle*
	A descriptor on something inside the jail, such as its root, which init sends the front.

*job*
	What goes on in a session after its command's result.

*layer*
	Where a *cow* run's writes go: an overlay's upper folder, or a private copy. In an image, one set of changes to
	those below it.

*mask*
	Hides a path in the jail.

*order*, *report*
	A message from the front, and one to it from the gate or the relay.

*outcome*
	How a run ended. The result record is made from it.

*payload*
	The untrusted command, with all its processes.

*pin*
	A mount on a path, so that the payload cannot rename or replace it.

*plan*
	Plain data that describes a jail: its mounts, user, network and limits.

*reach*
	The folders that one files process or cleaner may read, and those that it may write.

*reaper*
	The parent of one command of a session, and of all its orphans.

*role*
	A confined process of jailexec's with one job.

*sandbox*
	A named store of changes, which lasts from run to run. It is not the jail.

*scratch space*
	Holds the jail's _/tmp_, its home and the layer.

*seed*
	A file or a link that is put into the jail's home before the payload starts.

*session*
	A named jail that serves many commands.

*stand-in*
	What the payload gets in place of a host's real address, or of a credential's value.

*standby*
	The next jail, while it waits for a request.

*sweep*
	The comparison after a run, which takes back changes to guarded files.

*violation*
	Something that the running payload tried and the policy forbids.

# SEE ALSO

*jailexec*(1), *jailexec-security*(7), *jailexec-syscalls*(7)
