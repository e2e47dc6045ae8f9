jailexec-security(7)

# NAME

jailexec-security - what is a boundary in jailexec, and what is not

# DESCRIPTION

This page says what jailexec protects you from, and where that protection ends. The security boundary is the jail, and
not the check of the code. With the check's rules turned off, the jailed code, the _payload_, still cannot read your
home:

```
$ echo private > ~/notes
$ jailexec --raw --audit-only -c "cat $HOME/notes" 2>&1 | head -1
cat: /home/ann/notes: No such file or directory
```

jailexec does not trust the payload. It trusts the _caller_, who starts jailexec, and the policy, the kernel and the
host's programs. The boundary holds whether the caller is root or an ordinary user. If any part of the jail cannot be
set up, jailexec exits 125 and nothing runs.

# THE ISOLATION MODES

*namespaces* is the usual mode. jailexec falls back to *landlock*, with a warning, where user namespaces are denied. It
uses *none* only if you ask for it with *--isolation*.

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
|  Host's file names and sizes hidden
:  yes
:  if not guessed
:  no
|  Host's files unchanged
:  yes
:  yes
:  no
|  Secrets hidden in a folder that is not writable
:  yes
:  yes
:  no
|  Secrets hidden in a writable folder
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

The jail's tests have run on Linux 7.3, 6.18 and 6.1. The minimum of 5.19 is taken from the kernel's documentation.

The next four sections describe the mode *namespaces*, and *WITHOUT NAMESPACES* says what differs in the other modes.
*TESTS* names the tests for each promise.

# THE BOUNDARY

*Namespaces*
	The jail has new user, mount, PID, network, IPC, UTS and cgroup namespaces. Its root is a read-only tmpfs that holds
	only what *--dry-run* lists. The payload sees no other process, and no network of the host.

	In _/proc_, the host's keys, boot options, modules, disk and swap lists, and attached devices are hidden. Still
	visible are the kernel's version, configuration, symbols and settings, the boot id, the CPU, memory and load, and
	the names of drivers. _mountinfo_ gives the device and the host's path for each of the jail's mounts.

*Network*
	The jail has no route. Traffic leaves only through the _relay_, a process of jailexec that judges its own copy of
	each address and then dials it. *jailexec-network*(7) says what an allowed host can still be used for.

*Landlock*
	Landlock keeps the payload from Unix sockets that were created outside the jail, even in the workspace, unless you
	lend them. It also enforces the mounts' access rights a second time. The exception is a mount with fewer rights than
	a folder above it, which Landlock cannot express.

*seccomp*
	The filter is an allowlist. It leaves out other ABIs, new namespaces, mounts, keyrings, BPF, file leases, injecting
	input into a terminal, raw and packet sockets, a seccomp listener of the payload's own, and setting the setuid and
	setgid bits on files.

	Except on the profile *high*, the payload's processes can trace each other, but no other process. They also have
	routing netlink, ping, and System V semaphores and queues, all within the jail's own namespaces.
	*jailexec-syscalls*(7) says why each is safe.

*Identity*
	Without *--root*, the payload has no capabilities, and no way to gain any. An ordinary caller's payload runs as that
	user, with the user's supplementary groups.

	A root caller's payload runs as the host id 1900000000, or as 65534 in a container that does not map that id. The
	workspace and the *--ro* and *--rw* paths are id-mapped, so the payload has their owner's rights there and nowhere
	else.

*--image* and *--root*
	An image takes the place of the host's system folders, and is never written. Its programs are trusted no more than
	the payload.

	Root inside the jail has the same id on the host as any other payload. It has CAP_DAC_OVERRIDE, CAP_FOWNER and
	CAP_NET_BIND_SERVICE, which hold only in the jail's own namespaces. So it can read any file of yours in a folder
	that the jail shows, whatever the file's mode. It cannot read a masked secret or write through a read-only mount.
	Its changes to the system stay in the jail's own storage, with no setuid bit, and *apply* never copies them out.

*Inheritance*
	The payload gets a clean environment, a process session of its own, and three pipes, or with *--tty* a terminal of
	the jail's own. It never holds your terminal, the caller's stdin or the descriptor of the records.

	The state folder and the policy files are hidden, even inside the workspace, and the folders above them cannot be
	renamed. A policy file that git tracks is read-only instead of hidden.

*Lifetime*
	The kernel kills the jail when jailexec ends, even by SIGKILL. A cleaner process then removes the jail's temporary
	files from the disk. If that fails, the next run that needs such files removes them.

*Freshness*
	Outside a session, a jail is used for one request only. jailexec may build a jail while it waits for the next
	request. It uses that jail only if it shows the host as it is when the request arrives, and otherwise builds a new
	one.

# IF A PROCESS IS TAKEN OVER

jailexec parses the payload's code, system calls, packets and files in separate, confined processes;
*jailexec-internals*(7) has a diagram. This section says what an attacker would gain from a flaw in each process.

Apart from the front and init, none of them can start a program or a process, and none has the caller's environment,
terminal or ledger. Each has a seccomp allowlist, and no capability on the host. If the caller is root, they take an
unprivileged id, unless a container offers no such id or forbids the change.

*The front*, a session's server, and their workers
	The front is the process that you start. An attacker would gain everything that the caller can do. For that reason
	the front parses no code, system call, packet or tree of changes. It does handle these:

	- It reads requests, policies, the other processes' messages, and settings files that this run cannot write.
	- It reads the code's encoding and its #! line.
	- It copies the payload's output, blanks secrets in it, and escapes it for JSON.
	- It looks for secrets at the top of each shown folder, and in toolchains.
	- It reads a few files of at most 64 KiB that an earlier payload may have left: a _.git_ file that names a folder,
	  _pyvenv.cfg_, and the files that choose a tool's version. It splits mise's files into statements.
	- A session's worker splits bash's saved state into variables, and an interpreter's reply into its fields. It runs
	  none of that text, and passes the state only back to the jail.

*The checker*, which judges the code
	It can give a false verdict, and read the code and the arguments of later requests to the same front. It has no
	files and no network, and the jail still holds.

*The gate*, which answers system calls and measures the payload
	An attacker in the gate can:

	- read the payload's memory, with its secrets, and take its descriptors;
	- change whatever is writable in the jail, including its temporary storage;
	- falsify violations, usage and the exit status, and stop the sampled limits;
	- let the payload make system calls that the filter forbids;
	- before Landlock ABI 9, reach a socket of the host in a shown folder;
	- have the front connect it to a lent socket, but to no other socket.

	The namespaces, the mounts, Landlock, the relay's allowlist, a cgroup, the timeout and the limit on output still
	hold. The gate sees no process of the host. The only file outside the jail that it sees is jailexec's own binary. If
	an ordinary caller owns that binary, the gate can change its mode.

*init*, which starts the payload
	It can do what the payload can, and report a false exit status. The only thing that it reads from the payload is how
	its processes ended.

*The relay*, which carries the network traffic
	It can reach any address by TCP or UDP, including the host's loopback, and so can ignore the allowlist. It sees the
	payload's traffic and the proxy's credentials. It holds the values of *--credential*, and can give them to the
	payload or to any host. With *--publish* it can reach every port of the jail. It can open no file and no Unix
	socket.

*files* and the cleaners, which walk file trees
	Such a process has no network. It can read the folders that its job needs, and write the folders that its job
	changes. An attacker in it can keep a secret from being masked, and falsify a diff or the list of changes. The
	writable folders are:

	- the sandbox, or the jail's temporary storage;
	- the workspace, during an apply or an undo;
	- each *rw* folder, for the cleaner that takes back changes to guarded files;
	- a session's view of the workspace, for the process that copies the host's edits into it.

	If the caller is root, the process takes the id of the workspace's owner. It takes the unprivileged id instead if
	that owner is root, or if it copies edits into a session. Within its folders it still has root's rights over files,
	because a sandbox can hold files of several owners.

	An ordinary user's apply and undo need that user's groups, which a user namespace cannot map. They are
	therefore confined as described under *WITHOUT NAMESPACES*.

	A process that works for the guards can also list the names in any folder that the caller can list. It gets *HOME*,
	*XDG_CONFIG_HOME* and *GIT_CONFIG_GLOBAL*. It can ask the front for a copy of any file whose name or sections look
	like git's, and git's settings can hold credentials.

*The processes that import an image*
	The process that unpacks an image can read the source, write only to a new folder, and start threads. For a tar, a
	pipe or a pull it has no capability at all. An attacker in it can falsify that image, and any layer that is new to
	the store, which a later image might share. A second process then builds the tree. It reads only lists of entries,
	but can change every image. *image pull* runs skopeo unconfined, with your rights.

# NOT A BOUNDARY

## The check and the exec gate

Code can hide what it does from the check. The _exec gate_ judges each program as it starts, but a thread or a tracer
can change the arguments after the gate has read them. A tracer can also make an allowed program do anything that the
tracer could do itself.

If jailexec runs under another program's seccomp listener, the gate cannot work. Programs are then not judged, writes
are not watched, and the network is loopback at most. The result says so, and the profile *high* refuses to run.

## A session's commands

The commands of a session share one jail, so each can read, change and signal the others. One command can leave code in
the shell's state, which the next command runs although the check has not read it. The exec gate still judges each
program that starts. A command can also make another command do its work, so that the work appears in the other's
records.

The payload cannot reach the session's socket, which lies in the state folder.

## Lent sockets

A socket of *--lend-socket* is a hole in the jail, and its server decides how wide. The server takes the payload for
you, or for root if you are root. jailexec neither reads nor records the traffic, which may include descriptors. No
rule, limit or denied host applies to what the server does, and no sandbox can undo it.

- An ssh-agent lets the payload sign anything with every key that it holds, and add or remove keys. Some agents also
  load libraries on request.
- A database gives the payload all the rights of your role. For a superuser, that includes running programs on the host.
- The socket of Docker, Podman, systemd, D-Bus, tmux or an X server gives away the whole account, or the machine.

Lend only a server that you have started for the purpose, with one key or one narrow role.

## Masks

A _mask_ hides a secret in a folder that the jail shows; see *jailexec-guards*(7). The payload cannot remove a mask, but
these secrets are not hidden:

- A secret with an unknown name. Secrets are recognised by name alone.
- A secret in a dependency folder, or beyond the search's budget. A payload can use up that budget by creating files.
  Later runs then warn, and miss a secret that you add deep in the folder.
- A hard link to a secret, or a copy of it, under another name.
- A secret that appears during the run.
- A secret that the host replaces during the run, as "sed -i" and many editors do. In the workspace modes *ro* and *rw*,
  the kernel then drops the mask for the rest of the run.

A session masks new and replaced secrets before its next command.

A payload that guesses a secret's whole content can have the guess confirmed, by listing it in git's index or by saving
it as _.env.example_.

## Toolchains

A payload can influence which toolchains a later run shows:

- The link _bin/python_ of a venv, on *PATH* or in the workspace, decides which of the host's Python installations is
  shown. With up to 100 such links, a payload also learns whether paths exist on the host and where links lead,
  regardless of *path-hints*. It can also make those venv folders read-only.
- Suppose that one project's _bin_ is on *PATH* while you work in another project. An earlier payload in the first
  project may have turned that _bin_ into a link to another _bin_, or made the project look like an installation.

## Hints

The hint after a failed run tells whether one path exists on the host, and where its links lead. The payload chooses
that path by printing it and failing. So whoever reads the result can learn about one path in each run, and about one
more from a warning on git's hooks or filters.

Paths that match *secret-files* or *--mask* are never confirmed. *path-hints = no*, which *high* has, turns these hints
off. The payload also influences which flag is suggested, so think before you follow a hint.

## /etc on the profile dev

Credentials in _/etc_ are recognised only by their modes and names. A credential is shown if any user may read it and
*system-secrets* does not list it.

A file that appears during the run is also shown, if its folder is shown whole and the caller's groups may read it. In
the mode *landlock* it is enough that the caller may read it.

## Credentials and secrets

With *--credential*, the payload never holds the value, but can use it for whatever its hosts allow. A host gives the
value away if it stores or echoes a header and returns it in pieces or in an unknown encoding. The relay recognises the
value only whole or split at its spaces and colons, and only as plain text, in base64, or with URL or JSON escapes.

The rules of *--allow-http* hold only in the network mode *allowlist*, and judge neither the query nor the body. See
*jailexec-credentials*(7).

*--secret* blanks only the exact value. A payload can get the value out by encoding it, or by writing it to a file.
*sandbox diff* blanks it only if the variable is set for that command too, and *apply* never blanks it.

## What the host runs later

The _guards_ of *jailexec-guards*(7) protect files that the host runs without being asked, such as git hooks. They have
gaps, so for hostile code use a copy-on-write workspace (*cow*), and read the diff before you apply it.

These gaps exist only when a folder is written directly (*rw*):

- A new git setting or start-up file is in place until the command ends. An editor that runs git in the background can
  obey it before jailexec takes it back.
- If jailexec and its cleaner are both killed, such a change stays until the next run in that folder ends.
- If the host replaces a read-only file during the run, the file is writable from then on, and the result warns. A hard
  link to a read-only file is also writable, if it existed before the run.
- Overlapping runs share one record of the earlier state only if they have the same folder and isolation mode. Otherwise
  the later run can take the earlier run's change for the original, and restore it. The same can happen to a run that
  starts within a moment of such a change by a session's command.
- A run that leaves too many paths to compare fails, and some of its changes stay.
- A repository in a dependency folder, or beyond the budget of the search for secrets, is guarded only if it is a
  submodule or a remote.

These gaps exist in every workspace mode:

- The payload can change a Makefile, _package.json_ and _.pre-commit-config.yaml_. It can change any file that a hook, a
  setting or a start-up file calls, and any folder of the workspace that is on your *PATH*.
- The payload can change git's history. A guarded file that it has committed, staged or stashed appears when you check
  it out. A rebase that it leaves unfinished can hold commands.
- A repository that the payload has created keeps its hooks and settings. They run if you use git in that repository, or
  make it a submodule, as "git add -A" and "git reset" can. Over two runs, a payload can remove any subfolder and create
  it anew, or attach its own repository to a repository in a subfolder. Only the workspace's own repository is safe.
- The payload can change where a remote points, and what a push sends or deletes. A push to a path runs the hooks at
  that path, and those hooks are not guarded if the path leads out of the folder, for example to another *--rw* folder
  or a sandbox. The payload can also remove a remote other than _origin_, and git then takes the remote's name for a
  path, whose hooks are not guarded either.
- Start-up files and agents' settings in subfolders are not guarded. Nor are editors' other settings, or agents'
  instructions, commands and skills.

## Hooks in an agent's client

A hook jails the client's shell commands, but not the client's own file tools. These can also run on the host:

- a program that a command puts in a workspace folder on the client's *PATH*;
- settings or skills that a command puts in a subfolder;
- a setting that a command commits, once it is checked out into a new worktree.

*jailexec-agents*(7) has the details, and the settings that a client needs.

## Setuid files and FIFOs

jailexec refuses to open a setuid file for reading and writing, because *mmap*(2) could change the file without clearing
the bit. This is best effort: a racing thread can get past the refusal.

jailexec also refuses writes to a FIFO in a read-only folder below _/tmp_, or with *--root* in any read-only folder. A
racing thread or a path through _/proc_ gets past that refusal, and *--watch-files never* turns it off. With *--root*,
up to 100 such FIFOs that the search for secrets finds are also masked.

## The ledger

The payload cannot reach the ledger, but the caller's account can. The hash chain has no key, so that account can
rewrite it. Only a checkpoint that you keep elsewhere reveals a rewrite, and only of the records before the checkpoint.

## Output

*--raw* and *--tty* pass the payload's bytes to your terminal unfiltered. The payload can therefore do whatever your
terminal's escape sequences can, such as set the clipboard. With *--tty* it also reads the terminal's answers, and
everything that you type. Records and diagnostics are safe to print.

## The kernel

No jail of this kind protects against a kernel flaw in an allowed system call, or against a side channel. Use a virtual
machine for that.

# RESOURCE LIMITS

With a cgroup (see *--cgroup*), the kernel enforces the limits. Without one, jailexec's _meter_ samples memory,
processes and CPU time, so a payload can pass a limit between two samples. Samples are at most 25 ms apart, and closer
as memory nears its limit. With tens of thousands of descriptors, one sample of them takes up to a second. If the front
gets SIGSTOP, only the timeout holds.

The meter counts these as memory:

[[ *What*
:< *Counted as*
|  Heaps, stacks, page tables
:  their pages, with shared pages counted once
|  Scratch files in memory
:  their size, and 1 KiB an inode
|  System V segments
:  their pages, mapped or not
|  System V semaphores, messages
:  128 bytes each, and twice a message's text
|  memfds
:  their pages, wherever they are held
|  A memfd that the meter cannot find for 0.2 s
:  all of *--disk*; if sealed against growth, its size and its pages
|  Pipes and sockets
:  their buffers, and 2 KiB each
|  A pipe or socket whose buffer size cannot be read
:  64 KiB, or 256 KiB for a Unix socket

Docker's seccomp profile blocks the call by which the meter reads a socket's buffer size. So in Docker each Unix socket
counts as 256 KiB, and about 1,000 of them fill the memory of *medium*. The meter also cannot read the size of a Unix
connection that waits to be accepted, or is being passed in a message.

Sampling stops accidents and plain abuse. Against a determined payload, use a cgroup, because sampling misses:

- shared anonymous pages that the payload has unmapped, and deleted temporary files on disk that are only mapped;
- TCP buffers that no process holds, and pipes that are in a message or in a process that the meter cannot read. Only
  the kernel's own caps bound these;
- the kernel's memory for open files. A process can have one open file for each 16 KiB of *--memory*;
- the extra size of an enlarged buffer that the meter cannot read;
- memfds that the payload hides, under another seccomp listener or when inotify's limits are reached;
- the CPU time of very short-lived children that no process waits for.

# WITHOUT NAMESPACES

## The mode landlock

The payload runs as the caller, with no capability, under Landlock and a stricter seccomp filter. Some calls cannot be
judged safely by either, so the gate makes them for the payload, with its own copy of the arguments. These calls are
connections, changes of modes and times, and opening _/dev/shm_, terminals and the payload's own part of _/proc_. The
gate needs a seccomp listener for this, so the mode refuses to run under another program's listener.

The result's *lacks* lists the features that are missing; see *jailexec-records*(5). Folders in _/dev/shm_ do not work
either.

*Files*
	- The host's _/tmp_ cannot be written, so use *$TMPDIR* or *--rw /tmp*. Only a file without a name, as *tmpfile*(3)
	  makes, is redirected to the jail's own storage.
	- A *cow* workspace is a private copy at another path, limited by *--disk* and without the masked files. The
	  original is read-only.
	- A file or folder in _/etc_ or _/sys_ that is not shown reads as empty. A folder there that is shown only in part
	  cannot be listed. All of _/sys/fs/cgroup_ can be read.
	- *stat*(2) and *readlink*(2) see the whole host.
	- If the caller is root and a shown folder belongs to another user, the payload keeps CAP_DAC_OVERRIDE within what
	  is shown. Files that the other user may not read are masked, and *apply* changes only what that user could change.
	  But in the mode *rw* the payload can change root's files in that folder.

*Masks and guards*
	Landlock cannot deny access to part of a writable folder. So masks and read-only paths inside such a folder stop
	only accidents, and the result names them. jailexec refuses to run if a *--mask* path or the state folder lies
	there. Guarded files are restored when the command ends. The payload can list the names in a masked folder, but not
	read its files.

*Network*
	Only TCP over IPv4 works. The payload reaches 127.0.0.1 only on the ports of its own servers, unless the host's
	firewall redirects those ports. The host's processes can reach those servers, but other machines cannot.

*inotify*
	The gate adds each watch for the payload, and only on paths that the jail shows. In Docker, an inotify instance
	works only in the process that created it, and only through its original descriptor.

*Processes*
	init adopts all of the payload's processes, and kills them when jailexec ends. If init and the front both get
	SIGKILL, only the payload's first process is sure to die. A call that names a process is judged by the process id,
	which could be reused in that instant. Without a cgroup, only sampling bounds the forks of a root caller's payload,
	and sockets that no process holds are not counted.

*jailexec's own processes*
	The checker and the relay are confined as they are with namespaces.

	The gate and init keep the caller's id, so for root they stay uid 0. Landlock limits them to the payload's paths,
	_/proc_, _/dev/pts_ and the jail's temporary storage. init has no seccomp filter. They have no capability, unless
	the payload keeps CAP_DAC_OVERRIDE. Then both have that capability, and the gate also has CAP_FOWNER.

	An attacker in the gate can connect to any address, and change the mode and times of any file of the caller's,
	because Landlock restricts neither for the gate. That can be enough to take over the caller's account.

	Where user namespaces are denied, only Landlock keeps files and the cleaners to their folders. They can then look up
	any path, and change modes, owners and times as the caller can. For root they keep CAP_CHOWN, CAP_DAC_OVERRIDE,
	CAP_FOWNER and CAP_FSETID on the host.

## The mode none

This mode is no boundary, and its gate is confined only by a seccomp filter. Where jailexec's AppArmor profile is
installed, the mode also passes the right to create user namespaces on to any user's payload.

# OLDER KERNELS

Landlock protects the host's Unix sockets from its ABI 9 on. On older kernels, with or without namespaces, the gate
makes each connection to a Unix socket for the payload, and there are no Unix datagram sockets. One gap remains. If the
payload tries to bind a name in a writable folder, and the host creates a socket at that name during the run, the
payload can reach that socket.

# CALLS THAT WAIT FOR THE GATE

These calls pause until the gate has answered: execve, connect, memfd_create, chown, setuid, fallocate, and the creation
of a System V object. When files are watched (see *--watch-files*), so do the calls that change files by name. In a
program whose signal handlers lack SA_RESTART, a paused call can fail with EINTR.

When files are not watched, the mounts and Landlock refuse the same writes, but no violation is counted. Two kinds of
call still pause: opening a file that may exist for both reading and writing, because it may be setuid; and links and
renames in a copy-on-write workspace.

*--watch-files auto* also watches when a read-only host folder lies below a writable folder, because the read-only
folder may hold a FIFO.

# TESTS

Each promise below is followed by the tests that check it. "limits::memory" means test_memory in the source's
_tests/test_limits.py_. "make test-vm" tests the behaviour before Landlock ABI 9.

Two claims have no test: that Linux 5.19 is enough, and that Landlock repeats the mounts' rights, since the mounts stop
the payload first.

```
Check, limits, records
  records::refused_code_does_not_run
  limits::memory
  limits::processes
  limits::timeout_keeps_the_output_so_far
  isolation::none_checks_limits_and_audits_without_isolating
Nothing runs without a layer
  containment::nothing_runs_without_one_of_the_layers
  containment::without_seccomp_nothing_is_parsed_or_run
  isolation::without_namespaces_and_without_its_own_listener_nothing_runs
The host's files, and their names
  containment::files_outside_cannot_be_read
  containment::a_folder_outside_cannot_be_listed
  containment::the_root_is_minimal_and_read_only
  system_settings::dev_sees_what_any_user_may_read_of_etc
  system_settings::high_sees_none_of_it
  containment::files_outside_cannot_be_written
  containment::read_only_paths_cannot_be_changed
  isolation::nothing_about_a_file_outside_can_be_changed
Masks
  protection::secrets_are_unreadable_even_when_the_workspace_is_the_home
  isolation::masks_hold_in_the_copy_and_in_what_is_read_only
  isolation::what_cannot_be_hidden_in_a_writable_folder_is_named_or_refused
  masks::a_secret_deep_in_a_large_workspace_is_masked
  masks::a_payload_cannot_unmask_a_secret_for_a_later_run
  toolchains::a_folder_that_a_payload_made_look_like_a_venv_keeps_its_masks
  masks::apply_skips_masked_and_protected_paths
The caller's settings
  settings::no_credential_reaches_the_jail_a_record_or_a_sandbox
  planted_settings::a_venvs_settings_cannot_name_the_hosts_files
  planted_settings::a_link_in_place_of_a_hook_confirms_no_secret
Guards
  guards::the_host_runs_nothing_that_the_payload_left
  guards::whatever_settings_get_through_are_harmless_to_git
  guards::a_forged_index_is_read_as_git_reads_it
  guards::nothing_is_moved_through_a_link_that_was_set_aside
  guards::a_killed_jailexec_still_takes_it_back
  guards::runs_that_overlap_cannot_vouch_for_each_other
  guards::a_guarded_path_stays_as_it_is
Namespaces, and the host's processes
  containment::every_namespace_is_new
  containment::ipc_objects_are_out_of_sight
  containment::processes_outside_cannot_be_seen_or_signalled
  isolation::only_the_jails_own_processes_can_be_reached
Landlock, and the host's sockets
  containment::host_sockets_cannot_be_reached
  lending::the_payload_reaches_the_lent_socket_as_the_caller_and_no_other
  lending::the_payload_cannot_put_another_socket_in_its_place
  isolation::a_racing_thread_cannot_turn_a_connection_to_the_host
Network
  containment::the_network_has_loopback_or_nothing
  network::tools_obey_the_allowlist_without_proxy_variables
  network::a_denial_wins_over_each_allowance
  network::only_tcp_leaves
  network::nothing_comes_in
  isolation::the_relay_makes_the_allowed_connections
  isolation::a_socket_stays_on_the_one_loopback_address
  isolation::nothing_comes_in_from_another_machine
seccomp
  containment::forbidden_system_calls_are_stopped_and_named
  containment::the_payload_can_never_have_a_listener
  containment::no_setuid_file_is_left_behind
  isolation::no_lease_can_stall_the_gate
Tracing, and the other extra calls
  system_calls::only_the_payload_can_be_traced_or_read
  system_calls::a_call_that_a_tracer_changes_is_filtered_again
  system_calls::a_tracer_cannot_be_held_at_its_exit
  system_calls::a_process_that_its_own_child_traces_is_still_ended
  system_calls::routing_netlink_shows_loopback_and_changes_nothing
  system_calls::system_v_objects_count_as_memory
  system_calls::high_has_none_of_the_extra_calls
Identity
  containment::there_is_no_privilege
  containment::the_user_inside
  containment::roots_payload_is_nobody_that_the_host_knows
  containment::root_does_not_read_with_roots_rights
  workspace::root_works_in_another_users_workspace_as_that_user
  isolation::roots_gate_lends_no_rights
Inheritance
  containment::the_environment_is_clean
  containment::no_descriptor_is_inherited
  containment::the_terminal_cannot_be_reached
  containment::a_record_cannot_be_forged
  containment::a_policy_inside_the_workspace_is_out_of_reach
  containment::a_protected_file_cannot_be_swapped_from_above
  sandbox::the_state_folder_is_hidden_inside_the_workspace
  ledger::the_payload_cannot_reach_a_ledger_that_its_own_run_creates
Lifetime
  limits::nothing_outlives_jailexec
  isolation::nothing_outlives_a_gate_that_is_killed
  isolation::a_chain_of_forks_that_keeps_moving_is_still_ended
Freshness, and an own /tmp
  waiting::a_jail_is_used_once
  waiting::the_workspace_is_as_the_request_finds_it
  waiting::the_system_is_as_the_request_finds_it
  waiting::a_stricter_request_gets_a_stricter_jail
Credentials and rules for requests
  credentials::the_value_is_nowhere_that_the_payload_or_the_stores_reach
  credentials::an_echo_is_scrubbed_however_it_is_cut
  credentials::a_redirect_to_another_host_takes_only_the_stand_in
  credentials::a_server_that_cannot_be_verified_gets_no_byte
  credentials::a_request_that_could_be_read_in_two_ways_is_refused
  credentials::rules_judge_the_method_and_the_normalised_path
Sessions
  sessions::the_payload_cannot_reach_the_sessions_socket
  sessions::another_user_cannot_use_the_session
  sessions::a_session_takes_everything_with_it
  session_jobs::a_limit_ends_the_one_to_blame_and_the_session_lives_on
jailexec's own processes
  roles::each_thread_of_each_role_has_given_up_its_rights
  roles::what_their_roots_show
  roles::they_hold_no_descriptor_of_the_callers
  roles::they_hold_nothing_of_the_callers_environment
  roles::a_death_ends_the_run_closed
  probed_roles::confined_each_attempt_fails
  probed_roles::nonsense_ends_the_run_closed
  containment::the_checker_has_a_filter_and_only_its_socket
  files_role::it_has_given_up_its_rights
  files_role::for_root_it_is_the_owner_of_the_workspace
  files_role::it_holds_nothing_of_the_callers_environment
  files_role::a_cleaners_descriptors_do_not_lead_out_of_its_folders
Importing an image
  image_store::the_reader_has_given_up_its_rights
  image_store::links_and_absolute_names_stay_in_the_image
  image_store::a_hostile_archive_is_refused_and_leaves_nothing
  image_store::no_device_setuid_bit_or_attribute_is_made
  image_store::bombs_meet_the_limits
What counts as memory
  limits::memory_outside_the_heap_counts
  hidden_memory::memfds_count_wherever_they_are
  hidden_memory::buffers_count
  hidden_memory::tcp_buffers_count
  hidden_memory::sockets_that_no_process_holds_count
  hidden_memory::inodes_count
Files without namespaces
  isolation::the_hosts_shared_folders_and_terminals_stay_the_hosts
  isolation::the_copy_is_capped_and_can_be_applied
  isolation::a_file_that_is_not_shown_cannot_be_held_or_watched
```

# SEE ALSO

*jailexec*(1), *jailexec-check*(7), *jailexec-guards*(7), *jailexec-internals*(7)
