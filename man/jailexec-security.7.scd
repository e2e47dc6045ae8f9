jailexec-security(7)

# NAME

jailexec-security - what is a boundary in jailexec, and what is not

# THE MODES

[[ *Guarantee*
:[ *namespaces*
:[ *landlock*
:[ *none*
|  Oldest Linux
:  5.19
:  5.19
:  5.19
|  Check, limits, records
:  yes
:  yes
:  for honest code
|  Host's files unreadable
:  yes
:  yes
:  no
|  Their names and sizes too
:  yes
:  if not guessed
:  no
|  Host's files unchanged
:  yes
:  yes
:  no
|  Masks, not writable folder
:  yes
:  yes
:  no
|  Masks, writable folder
:  yes
:  best effort
:  no
|  Host's processes safe
:  yes
:  yes
:  no
|  Host's sockets safe
:  yes
:  yes
:  no
|  Only allowed hosts
:  yes
:  yes
:  no
|  Loopback hidden from host
:  yes
:  no
:  no
|  Own /tmp and user
:  yes
:  no
:  no
|  Ends with jailexec
:  yes
:  yes
:  for honest code

The tests ran on Linux 7.3, and in part on 6.1; 5.19 follows from the kernel's documents.
The next two sections are about *namespaces*, and *WITHOUT NAMESPACES* says what differs.

# THE BOUNDARY

The jail is the boundary. It holds with the check and the exec gate switched off
(*--audit-only*), for a root caller and an ordinary one. If a layer cannot be set
up, jailexec exits 125 and nothing runs. The payload is not trusted; the caller,
the policy, the kernel and the host's programs are.

*Namespaces*
	New user, mount, PID, network, IPC, UTS and cgroup namespaces. The root is a
	read-only tmpfs that holds only what *--dry-run* lists. No other process, and no
	network of the host, can be seen.

*Network*
	The jail has no route. Only what jailexec itself dials leaves it, judged on its own
	copy of the address. *jailexec-network*(7) says what an allowed host can still be
	used for.

*Landlock*
	Repeats the mounts' rights, and keeps the payload from Unix sockets that were
	made outside, even in the workspace.

*seccomp*
	An allowlist. It leaves out other ABIs, new namespaces, mounts, ptrace, keyrings,
	BPF, file leases, typing into a terminal, sockets other than Unix, TCP and UDP, and the setuid
	and setgid bits on files.

*Identity*
	No capabilities, and no way to gain any. A root caller's payload runs as the host
	id 1900000000, or 65534 where a container does not map that. The workspace and
	the *--ro* and *--rw* paths are id-mapped, so that it has their owner's rights
	there and nowhere else. An ordinary caller's payload keeps that user's
	supplementary groups.

*Inheritance*
	A clean environment, a session of its own, and three pipes. The payload never
	holds the terminal, the caller's stdin or the descriptor of the records. The
	state folder and policy files are hidden, also inside the workspace, and the folders
	above them cannot be renamed. A policy file that git tracks is read-only instead.

*Lifetime*
	The kernel kills the jail when jailexec ends, even by SIGKILL. A scratch space on
	disk is then removed by a keeper process, or else by the next run that needs one.

Code is parsed in a confined child, never in the supervisor.

# NOT A BOUNDARY

*The check and the exec gate*
	Code can hide what it does, and a thread can change an argv after the gate has
	read it. Under another program's seccomp listener the gate and all watching
	of writes are off, and the network is loopback at most; the result says so, and *high* refuses to run.

*Masks*
	Secrets are masked by name: _.env_ files but their examples, _.ssh_, cloud and package
	credentials, and the rest of *secret-files* in *jailexec policy show*. They are
	looked for at the top of the workspace, of each *--ro* and *--rw* path, and of the
	home if that is visible. Deeper, and for names with wildcards, only the first 64
	entries of each are seen, nearest the top first and outside _.git_ and
	_node_modules_. Use *--mask* for the rest, and *--ro* to show one on purpose.

	A mask holds, but hides one name: a hard link or a copy elsewhere is not hidden.
	Git ignores masked paths. What git's index tracks is never masked, as it is in the
	history anyway, and a payload that could write the index can forge that for a later
	run. All else that is shown can be read.

*--secret*
	Blanks the exact value. A payload that encodes it, or writes it to a file, gets
	it out.

*What the host runs later*
	In *rw* mode, _.git/hooks_, shell start-up files and agents' settings at the top of the workspace are
	read-only if they exist, and _.git_ cannot be swapped. Making new ones, or a git
	setting that runs a program, is refused; apply skips such changes. This is best
	effort: a racing thread or a renamed folder gets past it, and a Makefile or any
	other script is the payload's to change. So are refusing to open a setuid file,
	which mmap(2) could change without clearing the bit, and a FIFO in a read-only
	folder below _/tmp_. For hostile code use *cow*, and read the diff.

*Limits*
	Without a cgroup (see *--cgroup*), memory, processes and CPU time are sampled every
	4 to 25 ms, so they can be passed between two looks. They stop accidents and plain abuse. A determined payload can
	hold memory or disk space where sampling does not look: in socket and pipe
	buffers, in shared pages that it has unmapped, and in nameless files that no
	readable descriptor table holds. The CPU time of very short children that nobody
	waits for is missed. If the supervisor gets SIGSTOP, only the timeout holds.

*The ledger*
	The payload cannot reach it, but the caller's account can. The chain has no key: only
	a checkpoint that is kept elsewhere shows a rewrite, and only of what came before it.

*Output*
	*--raw* passes the payload's bytes to your terminal unfiltered. Records and
	diagnostics are safe to print.

*The kernel*
	A flaw in an allowed system call, or a side channel, is beyond any jail of this
	kind. Use a virtual machine against that.

# WITHOUT NAMESPACES

In mode *landlock* the payload runs as the caller, with no capability, under Landlock
and a stricter seccomp filter. What neither can judge, the supervisor does for it, on its
own copy of the arguments: connections, modes and times, _/dev/shm_, terminals, and the
payload's own part of _/proc_. This needs a seccomp listener, so the mode refuses to run
below another.

*Files*
	The host's _/tmp_ cannot be written: use *$TMPDIR*, or *--rw /tmp*. *cow* is a private
	copy at another path, capped by *--disk* and without the masked files; the original is
	read-only. A file in _/etc_ that is not shown reads as empty. stat(2) and readlink(2)
	see the whole host. Root keeps CAP_DAC_OVERRIDE, within what is shown, if a shown
	folder is another user's.

*Masks*
	Landlock cannot take part of a writable folder away. Masks and read-only paths
	there stop only accidents, and the result names them. A *--mask* or the state
	folder there is refused.

*Network*
	TCP over IPv4 only. The payload reaches 127.0.0.1 only on ports that the jail
	serves, unless the host's firewall redirects them. The host's processes can reach
	those servers; other machines cannot.

*Absent*
	UDP, IPv6, System V memory, inotify, extended attributes, and folders in _/dev/shm_.

*Processes*
	A warden outside the jail adopts all of them, and kills them when jailexec ends. If
	the warden itself gets SIGKILL, only the first is sure to die. A call that names a
	process is judged by its id, which could be reused in that instant. Without a cgroup, only
	sampling bounds the forks of root's payload.

Mode *none* is no boundary. Where the AppArmor profile is installed, it also passes the
right to make user namespaces on to any user's payload.

# KERNELS

Landlock guards the host's socket paths from ABI 9 on. Before that, in both modes, the
supervisor makes each connection to a Unix socket, and there are no Unix datagram sockets.
A socket that the host makes during the run, in a writable folder and at a name that the
payload tried to bind, can then be reached.

execve, connect, memfd_create, shmget and the calls that change files by name wait for
the supervisor. In a program whose signal handlers lack SA_RESTART they can, rarely, fail with EINTR.

# SEE ALSO

*jailexec*(1), *jailexec-check*(7)
