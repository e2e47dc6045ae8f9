jailexec-security(7)

# NAME

jailexec-security - what is a boundary in jailexec, and what is not

# THE BOUNDARY

The jail is the boundary. It holds with the check and the exec gate switched off
(*--audit-only*), for a root caller and an ordinary one. If a layer cannot be set
up, jailexec exits 125 and nothing runs. The payload is not trusted; the caller,
the policy, the kernel and the host's programs are.

*Namespaces*
	New user, mount, PID, network, IPC, UTS and cgroup namespaces. The root is a
	read-only tmpfs that holds only what *--dry-run* lists. No other process, and no
	network of the host, can be seen.

*Landlock*
	Repeats the mounts' rights, and keeps the payload from Unix sockets that were
	made outside, even in the workspace.

*seccomp*
	An allowlist. It leaves out other ABIs, new namespaces, mounts, ptrace, keyrings,
	BPF, typing into a terminal, sockets other than Unix, TCP and UDP, and the setuid
	and setgid bits on files.

*Identity*
	No capabilities, and no way to gain any. A root caller's payload runs as the host
	id 1900000000, or 65534 where a container does not map that. The workspace and
	the *--ro* and *--rw* paths are id-mapped, so that it has their owner's rights
	there and nowhere else. An ordinary caller's payload keeps that user's
	supplementary groups.

*Inheritance*
	A clean environment, a session of its own, and three pipes. The payload never
	holds the terminal, the caller's stdin or the descriptor of the records. Policy
	files are hidden, also inside the workspace, and the folders above them cannot
	be renamed.

*Lifetime*
	The kernel kills the jail when jailexec ends, even by SIGKILL. A scratch space on
	disk is then removed by a keeper process, or else by the next run that needs one.

Code is parsed in a confined child, never in the supervisor.

# NOT A BOUNDARY

*The check and the exec gate*
	Code can hide what it does, and a thread can change an argv after the gate has
	read it. Under another program's seccomp listener the gate is off; the result
	says so, and *high* refuses to run.

*What you show*
	All that is in the workspace, the *--ro* and *--rw* paths and the toolchains can be
	read, secrets included. A FIFO there can be read, and below _/tmp_ written, even
	in a read-only folder.

*Writable host folders*
	In *rw* mode the payload can leave files that the host later runs or follows: git
	hooks, Makefiles, links. It cannot make a setuid file, but through mmap(2) it can
	change one that is already there and that its user may write. Use *cow* for such a
	tree.

*Limits*
	Memory, processes and CPU time are sampled every 4 to 25 ms, so they can be passed
	between two looks. They stop accidents and plain abuse. A determined payload can
	hold memory or disk space where sampling does not look: in socket and pipe
	buffers, in shared pages that it has unmapped, and in nameless files that no
	readable descriptor table holds. The CPU time of very short children that nobody
	waits for is missed. If the supervisor gets SIGSTOP, only the timeout holds.

*Output*
	*--raw* passes the payload's bytes to your terminal unfiltered. Records and
	diagnostics are safe to print.

*The kernel*
	A flaw in an allowed system call, or a side channel, is beyond any jail of this
	kind. Use a virtual machine against that.

# KERNELS

Linux 5.19 is the oldest. Guarding the host's socket paths needs Landlock ABI 9;
without it, a socket in a visible folder is reachable, and jailexec warns on stderr
and in the result.

execve, connect, memfd_create and shmget wait for the supervisor. In a program whose
signal handlers lack SA_RESTART they can, rarely, fail with EINTR.

# SEE ALSO

*jailexec*(1), *jailexec-check*(7)
