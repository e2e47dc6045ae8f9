jailexec-check(7)

# NAME

jailexec-check - what jailexec refuses, before and during a run

# DESCRIPTION

The check reads code and reports its actions: starting a program, touching a path,
importing a module, calling a function. The rules of *jailexec-policy*(5) judge
them. The exec gate applies the same rules to each program that really starts.
Both are there to give an agent a reason that it can act on. Neither is a boundary;
see *jailexec-security*(7).

# WHAT IS REFUSED

*Everywhere*
	Raising privileges. Controlling the host's services, containers, mounts, power,
	accounts or cron. Remote shells. Writing to devices, system folders or start-up
	files. Moving system folders or the home, or changing their mode or owner.
	Recursive deletion outside the workspace and _/tmp_. Deleting _.git_. Reading
	secrets. "../.." paths that leave the workspace. Fork bombs and endless copies.
	Running downloaded or decoded text. Code that cannot be parsed.

*Under the networks none and loopback*
	Plain clients (curl, wget) and network modules (socket, requests, fetch). Under
	*loopback*, a client aimed only at literal loopback addresses passes. Tools that
	only sometimes use the network, such as git and pip, are left to the jail.
	With *--lend-socket*, so are the imports of network modules.

*Where the workspace is rw*
	Git commands that destroy work are *ask*. That includes "git checkout" of a name
	that no branch can have, such as _lib/_. On *build*, "git clean" passes.

*On dev*
	Wiping a database is *ask*: dropdb, the reset commands of Prisma, Rails, Django and
	their like, and DROP, TRUNCATE, DELETE with no WHERE, or FLUSHALL given to a client
	in an argument or on stdin. Statements in a file, or sent through a library, are
	not read. Git may use ssh; see *jailexec-network*(7).

*On medium and high*
	In Python and Node: starting programs, eval, unpickling, native calls, and
	climbing through \_\_subclasses\_\_ and the like. On the other profiles a
	started command is judged as a command.

*On high*
	Programs and modules that are not on a short list, and whatever stays unknown.

A sudo that installs a package is refused by its own rule, *privilege.install*, which
says how else to get the package and counts toward no quarantine.

# THE PAYLOAD'S OWN

These pass the rules that protect the host:

*The jail's home*
	Writing, moving and changing modes below "~", but for start-up files. Deleting a
	tree there if the code made it, or if it is a tool's hidden folder, such as
	_~/.cache_ or _~/.config/app_. "rm -r ~/Documents" is refused, as it plainly means
	the person's. A script on disk may delete any tree below its *$HOME*.

*Scratch folders*
	All below _/tmp_, _/var/tmp_ and _/dev/shm_.

*New files with a secret's name*
	"cp .env.example .env; cat .env" passes. To append to a file, or touch it, is not to
	make it. The exec gate goes by whether the file was there when the run began, so
	in the next run that _.env_ is a secret, and masked, unless it still equals its example. Then
	programs can read it, but code that names it is refused.

*Loopback*
	nc, telnet, socat and HTTP clients that name only literal loopback addresses, and
	serve no program. They reach the jail's own servers, and the host's ports that are
	allowed. ssh does not pass this way.

A path is not the payload's own if it holds, or lies in, the workspace or an *--ro* or
*--rw* path, unless it is such a new file. With *--isolation none*, nothing else is; with
*--isolation landlock*, _/var/tmp_ is not.

# HOW CODE IS READ

Every statement is judged, whether or not it would be reached. The check folds
constants and stops there: what stays unknown is a *note*, left to the exec gate.

*Bash*
	Quotes, $'...', braces, "~", variables, arrays, loops over words, functions, cd
	and mktemp. Paths are resolved against the workspace;
	"~" is the caller's home. Wrappers such as env, timeout, xargs and find -exec are
	looked through. Code in -c, eval, trap, substitutions, and heredocs or pipes into
	an interpreter is checked in its own language. Other text is data.

*Options*
	Each known program's are read by its own syntax: letters that combine, values that
	must be attached, or whole words, as a compiler has them. What follows a letter that
	the check does not know may be that option's value. If it would name a refused file,
	that is the note *unknown.option*.

*Python*
	Import aliases and stars, rebinding and shadowing, constant getattr and
	\_\_import\_\_, f-strings, paths, and identifiers in their NFKC form. A
	coding line for an unusual codec is refused.

*Node*
	require and import alike, destructuring, templates, and call, apply and bind.

Scripts on disk, and imported modules, are not read. Nor is the code of other
interpreters, such as awk or perl.

## Limits

Code is refused by the rule *syntax* past 100 levels of nesting in bash, 1,000 in a
Python or Node tree, 16 of code inside code, or 20 of wrappers. Folding has a budget
that grows with the size of the code; once it is spent, values stay unknown. Code that
multiplies the work, such as a string that runs itself, is refused by the same rule.

The check runs in a process of its own, with no files and no network, 3 GiB of address space, and
10 s plus 5 s for each MiB. A crash or silence there is a refusal. A checker that was killed
while it waited is replaced.

# THE EXEC GATE

Each execve(2) waits while the rules judge its real argv, from its real folder,
under its own name and that of the file that it links to. So $cmd, Makefiles and
scripts on disk get the same answer as code that is written out. A refused start
fails with "Permission denied" and is a violation. An *ask* rule refuses here
unless it was approved.

Code given to an interpreter with -c or -e is checked too, unless that interpreter
starts itself, as pip does. The git commands that git itself starts are not judged,
and git in the scratch space is not asked about.

# VIOLATIONS AND KILL SWITCHES

A forbidden system call fails with EPERM and is a violation; so is a connection
that has no route, and a write to what is read-only, which names the flag that allows
it. Calls that honest programs try and do without fail quietly:
clone3, openat2, io_uring, memory policies and keys, POSIX message queues, netlink other than
routing, and calls newer than jailexec. On *high* and without namespaces, so do routing netlink
and making System V semaphores and queues.

A run ends with the reason *behaviour* when it reaches the profile's count of
violations, which on *high* is one; when it tries more ports than the profile
allows, servers of its own aside; or when a program's argv holds a mining pool's URL
or a miner's name.

Honest tools try things and do without. A refused write, a refused host, and a call that is
refused only for its arguments therefore count once, however often they are repeated.
A probe counts toward no limit and costs no trust, and is marked *harmless*. Probes are the making of
a file with "tmp" or "temp" in its name or "cache" in its path, where nothing is guarded or masked;
and the calls perf_event_open, adjtimex, clock_adjtime and syslog.

# SEE ALSO

*jailexec*(1), *jailexec-policy*(5), *jailexec-figures*(7)
