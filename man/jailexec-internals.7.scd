jailexec-internals(7)

# NAME

jailexec-internals - how jailexec is built, for those who change or audit it

# DESCRIPTION

This page describes jailexec's processes, maps its source, and lists the files that an auditor should read. Terms such
as _payload_ (the untrusted command) and _mask_ are in the *GLOSSARY* at the end. To see the jail that a command would
get, ask for its plan:

```
$ jailexec --dry-run -c true |
      jq -c '.mounts[]? | select(.path=="/usr") | {kind, writable}'
{"kind":"system","writable":false}
```

Every request takes the same steps, whether it comes from the command line, *--jsonl*, MCP or a hook. They all call
run_request, in _src/session/run.c_.

```
request > admit > check > plan > run and watch > result > records
```

# THE SOURCE

Code in a folder includes only the headers of the folders below it in this table. The one exception is
_src/fallback/shortfall.c_, which is a part of planning.

[[ *In src/*
:< *Job*
|  clients
:  the packages for Python and Node, which talk to "jailexec --jsonl"
|  cli, mcp, task
:  turn arguments or messages into requests
|  session
:  takes a request through the steps above, and talks to the roles; holds the workers, and in live/ the sessions
|  audit
:  makes records, the ledger and reports from events
|  plan
:  turns a policy into mounts, masks and a command
|  settings
:  reads the caller's settings, and warns of settings that a run lacked
|  fallback
:  all that differs in the modes landlock and none
|  gate, meter
:  answer the payload's system calls, and measure its use of resources
|  relay
:  the jail's name server, its connections to the outside, and HTTP
|  store
:  layers, sandboxes, images, diffs, guards, git's files
|  check
:  turns code into actions, and judges the actions; does no I/O
|  jail
:  carries out a plan; starts and confines the roles
|  model
:  plain data: request, plan, reports, outcome
|  policy
:  parses INI into a struct, and enforces locks; the profiles are parsed at build time
|  base
:  arenas, text, descriptors, messages, the event loop

Three conventions hold everywhere:

- Memory comes from arenas, which are freed whole.
- A function that can fail returns false, and leaves a code and one sentence for the user in an Error.
- JSON from outside is read with a LineReader or json_read. Both first scan the text into an _outline_, which counts the
  values before jansson builds any, and finds the id of a message that cannot be parsed. An image's JSON is limited only
  by its size, because a confined process reads it, one document at a time.

# PROCESSES

```
front              the caller's rights
 |- checker        no files, no network
 |- gate           the payload's id; sees only the jail
 |   '- init       the payload's rights
 |       '- payload
 |- relay          the host's network; no files
 |- files          a few folders; no network
 '- cleaner        as files, and it outlives the front
```

The _front_ is the process that you start. It leaves the parsing of untrusted data to confined helpers, the _roles_: the
checker, the gate, the relay, files and the cleaner.

A role is the same binary started again with no environment, so its memory holds nothing of the caller's. It gives up
its rights before it reads any of the payload's bytes. Its seccomp allowlist has no exec and no fork;
*jailexec-syscalls*(7) prints each list. *jailexec-security*(7) says what an attacker would gain by taking over a role.

[[ *Name in ps*
:[ *Id, if root calls*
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

The _borrowed_ id is an unprivileged id that no account has, and _the owner_ is the owner of the workspace. If an
ordinary user calls jailexec, all these processes have that user's id. A role's _reach_ is the folders that its job
needs.

A role's capabilities hold only in a user namespace of its own. When it works on images, files has no capability unless
it reads a folder of yours or a sandbox. Without namespaces, some roles keep more rights; see *jailexec-security*(7).

*The front*
	Reads options, policies and requests, plans the jail, enforces the timeout, copies the payload's output, and writes
	the records. It alone decides a run's result. With *--tty* it has one more child, which only waits, and restores the
	caller's terminal if the front is killed.

*The checker*
	Judges the code, and then each program that the gate sees starting. One checker serves many requests, and is
	replaced if it dies while idle. After a failed run, it picks the paths out of the output for the hint.

	Input that may hold a Markdown fence goes to the checker twice. First the checker says which pieces are code. The
	front joins those pieces, and the checker then judges the joined text.

*The gate*
	Answers the system calls that the payload's seccomp filter passes to it. It is PID 1 of an outer PID namespace, so
	the whole jail dies with it. It clones init, and then changes its own root directory to a _/proc_ of that namespace.
	The _meter_, which measures the payload's use of resources, is a thread of the gate.

*init*
	Is PID 1 of the jail's own PID namespace, which lies inside the gate's. One thread makes the mounts, while the main
	thread drops its capabilities and installs the seccomp filter. Landlock follows once the mounts are made. init then
	starts, kills and reaps commands on the front's orders.

*The relay*
	Carries the payload's network traffic. For the connections to a published port, init creates the sockets in the
	jail's network. The relay reads the hosts file and the resolver's settings once, and can open no file after that. It
	is the only role that gets the value of a credential. It starts:

	- normally, at the payload's first lookup or connection to the outside;
	- with the command, if a port is published;
	- before the jail is planned, if there is a credential or a rule for requests, because the jail must trust the
	  certificate authority that the relay creates.

*files*
	Walks and parses file trees that a payload may have made. It searches for secrets, reads git's index, unpacks
	images, and lists, merges, compares and applies changes. The front starts a files process whenever it has such work.

*A cleaner*
	Is a files process for work that must be done even if the front is killed. One cleaner takes back changes to guarded
	files, and another removes a scratch space on disk.

# MESSAGES

Each role, and init, has a socket to the front, and the gate also has a socket to the relay. Every message has a size
limit. One function lists a message's fields, and serves both to write and to read it, so no pointer crosses between
processes. A message with any field out of range is refused whole.

If a role dies during a run, or sends such a message, the run ends with the reason *host*. The exception is code that
crashes the checker or exhausts its time: that code is refused.

# THE BOUNDARY, IN READING ORDER

The security of the jail depends on these files.

_src/jail/syscalls.c_
	The one table of system calls, for the payload and for each role.

_src/jail/generator/payload.c_, _src/jail/generator/roles.c_
	The conditions on arguments. They are compiled with that table into seccomp filters, at build time.

_src/base/codec.c_, _src/base/channel.c_
	How a message is read.

_src/jail/role.c_, _src/jail/identity.c_, _src/jail/capabilities.c_
	How a role starts, and how a process gives up its id and its capabilities.

_src/jail/control.h_, _src/jail/jail.c_, _src/jail/namespaces.c_
	The front's orders to a jail: open, build, run, kill.

_src/gate/namespaces.c_
	How the gate starts init, and confines itself.

_src/jail/build.c_
	How init builds the jail. The next two entries are its steps.

_src/jail/stage.c_, _src/jail/sources.c_, _src/jail/mounts.c_, _src/jail/image_root.c_
	The jail's root directory, and the overlay that puts it on top of an image.

_src/jail/network.c_, _src/jail/cgroup.c_, _src/jail/landlock.c_, _src/jail/payload.c_
	Loopback, the cgroup, Landlock's rules, and the state that the payload starts in.

_src/jail/init.c_
	init's loop.

_src/gate/dispatch.c_, _src/gate/network.c_, _src/gate/sockets.c_
	The gate's decisions on which the boundary depends.

_src/plan/lending.c_, _src/session/lending.c_
	Which socket is lent, and how the front connects the payload to it.

_src/relay/main.c_, _src/relay/access.c_, _src/relay/connect.c_
	How the relay confines itself, and judges each destination.

_src/relay/http/rules.c_, _src/relay/http/scrub.c_, _src/relay/http/inspector.c_
	Which requests pass and get a credential, how the credential is removed from responses, and how a server is
	verified.

_src/jail/reach.c_, _src/store/files.c_
	How files and the cleaners are confined, and what they may ask of the front.

_src/model/protocol.c_, _src/session/reports.c_, _src/session/watch.c_
	What the front accepts from the gate and the relay, and the front's loop during a run.

_src/plan/plan.c_
	What the jail shows. *--dry-run* prints its result.

# THE GATE AND THE METER

The payload's seccomp filter passes the gate every exec, connect and change of a file, and every forbidden call. Another
thread of the payload can change an argument in memory after the gate has read it. So wherever the boundary depends on
its answer, the gate decides from registers alone, or makes the call itself with its own copy of the arguments.

If the policy has *extra-calls*, a short filter for those calls is put in front of the payload's usual filter. This
avoids building each filter in two versions, and leaves the filter of *high* free of those calls.

The meter samples _/proc_. While no process of the jail is running, it reads only their CPU clocks, which is cheaper.

# WITHOUT NAMESPACES

Start at _src/fallback/jail.h_. The front uses either kind of jail through JailOperations, and the gate does so through
GateOperations.

The gate enters a Landlock ruleset that has the payload's paths and a few more, and then forks init. init adopts all
orphans, and kills them when the front closes its socket. The payload enters a second, narrower ruleset. The gate and
init both keep the caller's id.

# WORKERS

*--jsonl* and the MCP server use the same pool of workers, in _src/session/pool.c_. A worker is a fork of the front. It
has the front's rights, and roles of its own.

*Under --jsonl*
	Workers are reused. There is a worker even without *--jobs*, so that the process that reads the lines stays free to
	handle operations. That process passes input and signals to a request over the worker's control socket, one message
	at a time, between the request's first record and its result.

*Under MCP*
	A worker handles one call, and the next worker is started in advance. A worker for calls in sessions builds no jail,
	and is reused.

	An overlay cannot be mounted twice. So while calls overlap, the server holds the first run's lock, overlay and mount
	namespace, and later runs get a copy of that mount.

If a worker dies, its request goes to another worker only if the first had not read it, and at most twice. So no request
runs twice.

## Jails that are built in advance

While *--jsonl* or a worker waits, it builds a _frame_ for a request like the last: the namespaces, the seccomp filter
and the system's mounts. The workspace is mounted only when the request arrives.

The request is planned as if there were no frame. The frame is used only if that plan contains everything in the frame,
down to the same inodes; otherwise a new jail is built. Any process that dies while it waits is replaced.

# SESSIONS

```
client ---- server            a front that keeps the jail
   |         |- gate          a thread for each command
   |         |   '- init
   |         |       '- reaper - payload     for each command
   |         |- relay, files, cleaner
   '---------'- worker        for each command; it has a checker
```

Start at _src/session/live/session.h_. The server is the binary started again, with the first caller's rights and
environment. It keeps what outlasts a command: the jail, the shell's state and the jobs' logs.

The server hands each client's connection to a worker, which is a fork of the server. The worker takes the client's
descriptors and calls run_request with them, so no output passes through the server or the client.

Each command has its own seccomp filter and listener, and its own _reaper_, a parent process that adopts the command's
orphans. From these, the gate and the meter know which command a call or a process belongs to. To kill a command,
jailexec kills its reaper, and init then kills the processes that are left.

The _drivers_ in _src/plan/drivers_ run inside the jail, with the payload's rights. One restores and saves bash's state,
and the other two run the cells of Python and Node.

A client finds the server through a lock and a socket in the state folder. Every release must keep these two rules, so
that it can list and stop the sessions of any other release:

- The server first sends its version and build id. Further messages pass only between processes of the same build.
- SIGTERM to the holder of the lock stops the session.

# THE IMAGE STORE

```
source > unpack > layers > assemble > tree > rename
```

Start at _src/store/image/layout.h_, which lists the folders and the locks. An import has two steps, each in a files
process of its own.

*Unpack*
	This process reads the source, and can write only to a new folder. If the source is a stream, a child of the front
	copies its bytes in without parsing them. A thread decompresses the bytes with zlib or zstd and hashes them with
	OpenSSL, and libarchive reads the tar. Each layer becomes a list of entries, and a numbered file for the content of
	each file.

*Assemble*
	This process reads only the lists. In _src/store/image/flat.c_ it merges the layers in memory, and resolves symbolic
	links there too. It then creates the tree one name at a time, with hard links to the numbered files. So the kernel
	never resolves a path that came from an archive.

Finally the front writes the image's file _about_, and renames the image into place.

# TESTS

[[ *make*
:< *What it does*
|  lint, test, test-vm-short
:  what CI runs; the tests run with and without sanitizers
|  bench
:  see *jailexec-figures*(7)
|  soak
:  a long test under load; see below
|  fuzz
:  libFuzzer, on all code that reads untrusted input; see below
|  test-sanitized, test-vm, test-release
:  see *jailexec-install*(7)
|  test-tools
:  real programs, with and without a jail; see *jailexec-tools*(7)
|  test-agents
:  real agents against a scripted model
|  test-images
:  real images, with package managers as root
|  test-frameworks, test-ray
:  see *jailexec-node*(7) and *jailexec-ray*(7)

The tests also link _tests/probed/probed.c_ into a binary that is never installed. In that binary each role, once it is
confined, tries to open a canary file, to connect and to start a program.

"make soak" makes 5,000 mixed runs as root and 5,000 as a user, 50 at a time, with injected faults. It then runs 10,000
commands in 50 sessions while it kills clients, and then more seeds of the model-based test of sandboxes.

"make fuzz" needs clang and libclang-rt-14-dev. It runs each target of _tests/fuzz_ for ten minutes, unless FUZZ_TARGETS
and FUZZ_SECONDS say otherwise. The seeds are the project's own test cases, and "make test" replays them. Inputs over 4
KiB, and MCP's workers, are not fuzzed.

[[ *Targets*
:< *Their input*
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
	The unprivileged id that the payload and the roles take when root calls jailexec: 1900000000, or 65534 where that is
	not mapped.

*cell*
	The code of one command, run in an interpreter that a session keeps.

*finding*
	A match of a rule, at a place in the code or in a program's arguments.

*frame*
	The part of a jail that is built before its request arrives.

*front*
	The jailexec process that the caller starts.

*guard*
	Protects a file that the host would run later, such as a git hook.

*handle*
	A descriptor on something inside the jail, such as its root, which init sends to the front.

*job*
	What keeps running in a session after its command has returned a result.

*layer*
	Where a copy-on-write run's writes go: an overlay's upper folder, or a private copy. In an image, a layer is one set
	of changes to the layers below it.

*mask*
	Hides a path in the jail.

*order*, *report*
	An order is a message from the front. A report is a message to the front from the gate or the relay.

*outcome*
	How a run ended. The result record is made from it.

*payload*
	The untrusted command, with all its processes.

*pin*
	A mount on a path, so that the payload cannot rename or replace the path.

*plan*
	Plain data that describes a jail: its mounts, user, network and limits.

*reach*
	The folders that one files process or cleaner may read, and the folders that it may write.

*reaper*
	The parent of one command of a session, and of all that command's orphans.

*role*
	A confined process of jailexec with one job.

*sandbox*
	A named store of changes, which lasts from run to run. It is not the jail.

*scratch space*
	The storage that holds the jail's _/tmp_, its home and the layer.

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

*workspace*
	The caller's folder in which the payload works.

# SEE ALSO

*jailexec*(1), *jailexec-security*(7), *jailexec-syscalls*(7)
