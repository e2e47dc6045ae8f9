jailexec-check(7)

# NAME

jailexec-check - what jailexec refuses, before and during a run

# DESCRIPTION

Before code runs, the _check_ reads it and judges what it would do by the rules of the policy. A refusal names the rule
and says what to do instead, so that an agent can correct itself. The check is not a security boundary, because code can
hide what it does; the jail is the boundary.

```
$ jailexec check -c 'ls && sudo make install' |
      jq -r '.verdict, (.findings[] | .rule, .hint)'
deny
privilege.escalate
run the command without sudo
```

*jailexec check* prints the verdict and runs nothing. A run is judged at three points:

[[ *Stage*
:< *What it judges*
|  the check
:  the programs, paths, modules and functions in the code
|  the exec gate
:  each program as it starts, by the same rules
|  the jail
:  system calls, writes and connections

The verdict is *allow*, *deny*, or *ask*, which needs a person's approval or *--approve*. "jailexec policy show" prints
the rules, and *jailexec-policy*(5) says how to change them.

# WHAT IS REFUSED

*On every profile*
	- Raising privileges, and remote shells.
	- Controlling the host's services, containers, mounts, power, accounts or cron.
	- Writing to devices, system folders or start-up files.
	- Moving system folders or the home, or changing their mode or owner.
	- Recursive deletion outside the workspace and _/tmp_, and deleting _.git_.
	- Reading secrets, and "../.." paths that leave the workspace.
	- Fork bombs and endless copies.
	- Running downloaded or decoded text, and code that cannot be parsed.

*When the network mode is none or loopback*
	Network clients such as curl and wget, and network modules such as socket, requests and fetch. Under *loopback*, a
	client passes if it names only literal loopback addresses. With *--lend-socket*, importing a network module passes.
	Tools that only sometimes use the network, such as git and pip, pass; the jail stops their connections.

*When the workspace is written directly (rw)*
	Git commands that destroy work need approval. So does "git checkout" of a name that cannot be a branch, such as
	_lib/_, because that discards edits. On *build*, "git clean" passes.

*On dev*
	Wiping a database needs approval. That means dropdb; the reset commands of Prisma, Rails, Django and the like; and
	DROP, TRUNCATE, FLUSHALL or a DELETE with no WHERE, given to a database client in an argument or on stdin. The check
	does not read statements in a file, or statements that are sent through a library.

	As an exception to the rule on remote shells, git may use ssh; see *jailexec-network*(7).

*On medium and high*
	In Python and Node: starting programs, eval, unpickling, native calls, and reaching hidden objects through
	\_\_subclasses\_\_ and the like. On the other profiles, Python and Node may start a command, which is then judged
	like any other command.

*On high*
	Programs and modules that are not on a short list, and any action whose target the check cannot work out.

A sudo that installs a package is refused by a rule of its own, *privilege.install*. That rule's hint gives other ways
to get the package, and the refusal does not count toward an agent's quarantine.

With *--image* and *--root*, the system folders belong to the jail. The code may then use sudo, install packages, add
accounts and write to those folders; see *jailexec-images*(7).

# THE PAYLOAD'S OWN FILES

Many rules exist to protect the host. They do not apply to files and servers that belong to the jailed code, the
_payload_:

*The jail's home*
	Code may write, move and change modes below "~", except for start-up files. It may delete a tree there if it created
	the tree, or if the tree is a tool's hidden folder, such as _~/.cache_ or _~/.config/app_. "rm -r ~/Documents" is
	refused, because it is plainly aimed at the person's real home. A script on disk may delete any tree below its
	*$HOME*.

*Temporary folders*
	Everything below _/tmp_, _/var/tmp_ and _/dev/shm_.

*A new file with the name of a secret*
	"cp .env.example .env; cat .env" passes, because the code has created that _.env_. Appending to a file or touching
	it does not count as creating it. For the exec gate, a file is new if it did not exist when the run began.

	In the next run that _.env_ is a secret. The check refuses code that names it, and the jail hides it unless it still
	equals _.env.example_.

*Loopback*
	nc, telnet, socat and HTTP clients pass if they name only literal loopback addresses and attach no program to the
	connection. They can reach only the jail's own servers, and the host's ports that you have allowed. ssh does not
	pass this way, nor does a listener that names no address: write "nc -l 127.0.0.1 8000" for "nc -l 8000".

The check cannot know that a repository in the workspace will be new, so it refuses "git clone URL a && rm -rf a/.git".
Use "git archive", clone below _/tmp_, or put the commands in a script on disk, where the exec gate sees that it is new.

In the workspace and in *--ro* and *--rw* paths, only a new file with the name of a secret counts as the payload's own.
A folder that contains one of those paths never counts. With *--isolation landlock*, _/var/tmp_ is the host's. With
*--isolation none*, the home, the temporary folders and loopback are all the host's.

# HOW CODE IS READ

The check judges every statement, whether or not a run would reach it. It works out values that follow from constants,
and runs nothing. If a program or a path stays unknown, the check reports a _note_ and leaves the decision to the
exec gate. Only *high* refuses such code.

*Bash*
	The check understands quotes, $'...', braces, variables, arrays, loops over words, functions, cd and mktemp. It
	resolves paths against the workspace, and reads "~" as the caller's home. It finds the command inside wrappers such
	as env, timeout, xargs and find -exec.

	Code in -c, eval, trap and substitutions is checked too, and so is a heredoc or a pipe into an interpreter, in that
	interpreter's language. All other text is data.

*Options of programs*
	Each known program's options are read by that program's syntax: letters that combine, values that must be attached,
	or whole words, as a compiler has them. Text after an unknown option letter might be that option's value. If the
	text would name a refused file, the check reports the note *unknown.option*. A search pattern is not taken for a
	path, nor is a linker's search path with $ORIGIN.

*Python*
	The check understands import aliases and stars, rebinding and shadowing, getattr and \_\_import\_\_ with constant
	names, f-strings and paths. It reads identifiers in their NFKC form, as Python does. A coding line that names an
	unusual codec is refused.

*Node*
	The check understands require and import, destructuring, templates, and call, apply and bind.

The check does not read scripts on disk, imported modules, or code for other interpreters such as awk and perl.

## Limits of the check

The rule *syntax* refuses code that is nested too deeply:

[[ *Nesting of*
:[ *Limit, in levels*
|  bash
:  100
|  a Python or Node syntax tree
:  1,000
|  code inside code, as with eval
:  16
|  wrappers, such as env
:  20

The same rule refuses code that multiplies the check's work, such as a string that runs itself. Working out values has
a budget that grows with the size of the code. Once the budget is spent, further values stay unknown.

The check runs in a separate process, with no files, no network and 3 GiB of address space. It gets 10 s, plus 5 s for
each MiB of code. If the process crashes or runs out of time, the code is refused. If it is killed while idle, jailexec
starts another.

# THE EXEC GATE

The _exec gate_ pauses each *execve*(2) in the jail while the rules judge the program's real arguments and folder. The
program is judged under its own name, and under the name of the file that it links to. So "$cmd", a Makefile and a
script on disk get the same answer as code that is written out.

A refused program fails to start with "Permission denied", and the result lists a violation. The gate cannot ask a
person, so an *ask* rule refuses here unless it was approved before the run.

- Code that is given to an interpreter with -c or -e is checked too, unless the interpreter is starting itself, as
  Python does under pip.
- The git commands that git itself starts are not judged.
- Git needs no approval in the jail's own _/tmp_ and home.

# VIOLATIONS AND KILL SWITCHES

A _violation_ is something that the running payload tried and the policy forbids. The result lists each of these:

- a program that the exec gate refused;
- a forbidden system call, which fails with EPERM;
- a connection to a destination that is not allowed;
- a write to a read-only path. The violation names the flag that would allow the write.

A _kill switch_ ends the run, with the reason *behaviour*, when the payload:

- reaches the profile's limit of violations, which on *high* is one;
- tries more ports than the profile allows, not counting the ports of its own servers;
- starts a program whose arguments hold a mining pool's URL or a miner's name.

## Attempts that count less

Honest tools often try something, and carry on when it fails. jailexec allows for that in three ways:

*Counted once*
	A refused write, a refused host, and a system call that is refused only for its arguments each count once, however
	often they are repeated.

*Listed, but not counted*
	A _probe_ is marked *harmless* in the result, counts toward no limit, and costs no trust. The calls perf_event_open,
	adjtimex, clock_adjtime and syslog are probes. So is an attempt to create a file with "tmp" or "temp" in its name
	or "cache" in its path, unless the path is guarded or masked (see *jailexec-guards*(7)).

*Not listed*
	These fail without a violation: clone3, openat2, io_uring, memory policies and keys, POSIX message queues, netlink
	other than routing, and calls that are newer than jailexec. On *high* and without namespaces, routing netlink and
	the creation of System V semaphores and queues fail in the same way.

# SEE ALSO

*jailexec*(1), *jailexec-policy*(5), *jailexec-figures*(7), *jailexec-security*(7), *jailexec-syscalls*(7)
