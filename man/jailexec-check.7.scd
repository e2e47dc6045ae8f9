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

*Where the workspace is rw*
	Git commands that destroy work are *ask*.

*On medium and high*
	In Python and Node: starting programs, eval, unpickling, native calls, and
	climbing through \_\_subclasses\_\_ and the like. On the other profiles a
	started command is judged as a command.

*On high*
	Programs and modules that are not on a short list, and whatever stays unknown.

# HOW CODE IS READ

Every statement is judged, whether or not it would be reached. The check folds
constants and stops there: what stays unknown is a *note*, left to the exec gate.

*Bash*
	Quotes, $'...', braces, "~", variables, arrays, loops over words, functions, cd
	and mktemp. Options are parsed, and paths are resolved against the workspace;
	"~" is the caller's home. Wrappers such as env, timeout, xargs and find -exec are
	looked through. Code in -c, eval, trap, substitutions, and heredocs or pipes into
	an interpreter is checked in its own language. Other text is data.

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

# SEE ALSO

*jailexec*(1), *jailexec-policy*(5), *jailexec-figures*(7)
