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

The jail's tests ran on Linux 7.3, 6.18 and 6.1; 5.19 follows from the kernel's documents.
The next four sections are about *namespaces*, and *WITHOUT NAMESPACES* says what differs.
*TESTS* names the test that holds each promise.

# THE BOUNDARY

The jail is the boundary. It holds with the check and the exec gate switched off
(*--audit-only*), for a root caller and an ordinary one. If a layer cannot be set
up, jailexec exits 125 and nothing runs. The payload is not trusted; the caller,
the policy, the kernel and the host's programs are.

*Namespaces*
	New user, mount, PID, network, IPC, UTS and cgroup namespaces. The root is a
	read-only tmpfs that holds only what *--dry-run* lists. No other process, and no
	network of the host, can be seen.

	In _/proc_, the host's keys, boot options, modules, disk and swap lists, and attached devices
	are hidden. The kernel's version, configuration, symbols and settings, the boot id, the CPU,
	memory and load, and drivers' names still show. _mountinfo_ names the device and host path of
	each of the jail's mounts.

*Network*
	The jail has no route. Only what the relay dials leaves it, judged on its own
	copy of the address. *jailexec-network*(7) says what an allowed host can still be
	used for.

*Landlock*
	Keeps the payload from Unix sockets that were made outside, even in the workspace, unless they are lent.
	It repeats the mounts' rights, except those that are narrower than a folder above.

*seccomp*
	An allowlist. It leaves out other ABIs, new namespaces, mounts, keyrings,
	BPF, file leases, typing into a terminal, raw and packet sockets, a
	seccomp listener of the payload's own, and the setuid and setgid bits on files.

	Except on *high*, the payload's processes can trace each other, and no others. They also have routing
	netlink, ping, and System V semaphores and queues, all in the jail's own namespaces.
	*jailexec-syscalls*(7) says why each is safe.

*Identity*
	No capabilities without *--root*, and no way to gain any. A root caller's payload runs as the host
	id 1900000000, or 65534 where a container does not map that. The workspace and
	the *--ro* and *--rw* paths are id-mapped, so that it has their owner's rights
	there and nowhere else. An ordinary caller's payload keeps that user's
	supplementary groups.

*--image* and *--root*
	An image takes the place of the host's system folders, and is never written. Root inside is the same id
	on the host as any other payload. It has CAP_DAC_OVERRIDE, CAP_FOWNER and CAP_NET_BIND_SERVICE, which
	hold only in the jail's own namespaces. So it can read a file of yours in a shown folder whatever its mode,
	but it cannot pass a mask or a read-only mount. Its changes to the system stay in the scratch space, with no
	setuid bit, and *apply* never takes them. The programs of an image are as little trusted as the payload.

*Inheritance*
	A clean environment, a session of its own, and three pipes, or with *--tty* a terminal of
	the jail's own. The payload never holds your terminal, the caller's stdin or the descriptor of the records. The
	state folder and policy files are hidden, also inside the workspace, and the folders
	above them cannot be renamed. A policy file that git tracks is read-only instead.

*Lifetime*
	The kernel kills the jail when jailexec ends, even by SIGKILL. A scratch space on
	disk is then removed by a cleaner process, or else by the next run that needs one.

*Freshness*
	A jail is used once. One that was built while jailexec waited for a request shows the
	host as that request finds it, or is replaced.

# IF A PROCESS IS TAKEN OVER

jailexec reads what the payload makes in confined processes, which *jailexec-internals*(7)
draws. This is what a flaw in each would give away. Apart from the front and init, none can
start a program or a process, or has the caller's environment, terminal or ledger. Each has
a seccomp allowlist and no capability on the host. Root's take an unprivileged id, unless a
container offers none or forbids the change.

*The front*, a session's server, and a worker of those
	Everything that the caller can do. So it parses no code, system call, packet or
	layer. It does read requests, policies, settings files that this run cannot
	write, the code's encoding and its #! line, and the
	others' messages. It copies the payload's output, blanking secrets and escaping it for
	JSON. It also looks for secrets at the top of each shown folder, and in toolchains.

	Of the files that an earlier payload may have left, it reads a few of at most 64 KiB: a _.git_ that
	names a folder, _pyvenv.cfg_, and those that choose a tool's version. It splits mise's into statements.

	A session's worker also splits what bash has saved into variables, and a cell's reply into its
	fields. It runs none of it, and gives it back only to the jail.

*The checker*
	It can give a false verdict, and read the code and the arguments of later requests to the
	same front. It has no files and no network, and the jail still holds.

*The gate*, with the meter
	It can read the payload's memory, with its secrets, take its descriptors, and change what is
	writable in the jail and its scratch space. It can falsify violations, usage and the exit
	status, and stop the sampled limits. It can let the payload make system calls that the
	filter forbids, and before Landlock ABI 9 reach a host's socket in a shown folder. It can have the front connect
	it to a lent socket, but to no other.

	The namespaces, the mounts, Landlock, the relay's allowlist, a cgroup, the timeout and the
	limit on output still hold. The gate sees no process of the host, and no file that the
	jail is not given, but for jailexec's own binary. If the caller owns that and is not root,
	the gate can change its mode.

*init*
	It can do what the payload can, and report a false exit status. It reads nothing of the
	payload's but how its processes ended.

*The relay*
	It can reach any address by TCP or UDP, the host's loopback included, and so lift the
	allowlist. It sees the payload's traffic and the proxy's credentials. It holds the values of *--credential*, and
	can give them to the payload or to any host. With *--publish* it can reach every port of the jail. It can open no file
	and no Unix socket.

*files*, and a cleaner
	It can read the folders of its job, and write those that the job changes: the sandbox or
	the scratch space, the workspace during an apply or an undo, and for the guards' cleaner
	each *rw* folder. It can keep a secret from being masked, and falsify a diff or the
	list of changes. It has no network. The one that shows a session the host's changes can also
	write to the workspace as that session sees it, and for root always takes the borrowed id.

	For root it takes the id of the workspace's owner, or the borrowed one if that is root.
	Within its folders it still acts on files as root does, as a sandbox holds files of several
	owners. An ordinary user's apply and undo need that user's groups, and so get no namespace:
	they are confined as under *WITHOUT NAMESPACES*.

	One that serves the guards can also list the names in any folder that the caller can. It gets
	*HOME*, *XDG_CONFIG_HOME* and *GIT_CONFIG_GLOBAL*, and can ask the front for a copy of any file
	that looks like one of git's, by its name or its sections. Such settings can hold
	credentials.

	One that unpacks an image can read its source, and write only a new folder; it may start threads. For a tar, a
	pipe or a pull it has no capability at all. It can falsify that image, and any layer that the store does not have yet, which a later
	image would share. The one that then makes the tree reads only lists of entries, and can change every image.
	*image pull* runs skopeo unconfined, with your rights.

# NOT A BOUNDARY

*The check and the exec gate*
	Code can hide what it does, and a thread or a tracer can change an argv after the gate has
	read it. A tracer can also make an allowed program do anything that it could do itself. Under another program's seccomp listener the gate and all watching
	of writes are off, and the network is loopback at most; the result says so, and *high* refuses to run.

*A session's commands*
	They share one jail, so each can read, change and signal the others. The shell's state is the
	payload's own: one command can leave code in it that the next runs, which the check has not read.
	The gate still judges each program that starts. A command can also make another do its work, and so
	have that work put in the other's records. The payload cannot reach the session's socket, which lies in the state folder.

*--lend-socket*
	A lent socket is a hole in the jail, as wide as its server makes it. The server takes the payload for you, or for
	root if you are root. jailexec neither reads nor records what passes, descriptors included. No rule, limit or
	denied host applies to what the server does, and no sandbox undoes it.

	An ssh-agent lets the payload sign anything with every key that it holds, and add or remove keys. Some agents
	also load libraries on request. A database gives all that your role has, which for a superuser includes running
	programs on the host. The socket of Docker, Podman, systemd, D-Bus, tmux or an X server gives the whole account,
	or the machine. Lend a server that you have started for the purpose, with one key or one narrow role.

*Masks*
	*jailexec-guards*(7) says what is masked. Secrets are known by name alone, and are not
	found in dependency folders or past the search's budget. A payload can use up that budget:
	later runs then warn, and miss a secret that you add deep in the folder. A mask hides one name: a hard
	link or a copy elsewhere is not hidden, and neither is a secret that appears during the
	run. The payload cannot lift a mask. But in *ro* and *rw* mode the kernel does, for the
	rest of the run, if the host replaces the file meanwhile, as "sed -i" and many editors do.
	A session masks both again before its next command; see *jailexec-guards*(7).

	A payload that guesses a secret's whole content can have it confirmed, by listing it in
	git's index, or by saving it as _.env.example_. It can also steer a later run in two ways. The _bin/python_ of a venv, on *PATH*
	or in the workspace, decides which Python installation of the host is shown. By up to 100 such links
	a payload also learns whether paths exist on the host and where links lead, whatever *path-hints*
	says, and can make those folders of the workspace read-only. And if one project's _bin_ is on
	*PATH* while you work in another, an earlier payload in the first can have made it a link to
	another _bin_, or made that project look like an installation.

*Hints*
	A hint tells whether one path exists on the host, and where its links lead. The payload chooses
	that path, by printing it and failing, so whoever reads the result can learn one name for each run.
	A warning about git's hooks or filters can tell one more.
	Paths that match *secret-files* or *--mask* are never confirmed, and *path-hints = no* turns
	this off, as on *high*. The payload also chooses which flag is suggested, so read a hint before you follow it.

*/etc on dev*
	Credentials there are known by their modes and names alone. One that any user may read, under
	a name that *system-secrets* lacks, is shown. So is a file that appears during the run, in a folder
	that is shown whole, if the caller's groups may read it, or in mode *landlock* the caller.

*--credential* and *--allow-http*
	The payload never holds a credential, but can use it for whatever its hosts allow. And a host that stores or
	repeats a header, and gives it back encoded or in parts, gives the value away: the relay knows the value only whole or cut at
	its spaces and colons, in base64, and with the escapes of URLs and JSON. Rules hold only in the mode *allowlist*, and judge no query and no body.
	See *jailexec-credentials*(7).

*--secret*
	Blanks the exact value. A payload that encodes it, or writes it to a file, gets
	it out. *sandbox diff* blanks it only if the variable is set there too; *apply* never does.

*What the host runs later*
	The guards of *jailexec-guards*(7) cover what the host runs without being asked. For
	hostile code use *cow*, and read the diff. In *rw* mode these are left:

	- While the command runs, a new git setting or start-up file is in place. An editor
	  that runs git in the background can obey it before it is set aside.
	- If jailexec and its cleaner are both killed, it stays until the next run there ends.
	- A read-only file that the host replaces during the run is writable from then on. The
	  result warns of that. So is a hard link to it that was there before.
	- Runs that overlap are compared with one earlier state only if they have the same folder
	  and mode of isolation. Otherwise the later one can put back what the earlier one left.
	  So it can if it starts within a moment of what a session's command plants.
	- A run that leaves too much to compare fails, and some of its changes stay.
	- A repository in a dependency folder, or past the budget of the masks, is guarded only
	  as a submodule or a remote.

	And these in every mode:

	- A Makefile, _package.json_, _.pre-commit-config.yaml_, a file that a hook, a setting or a
	  start-up file calls, and a folder of the workspace that is on your *PATH* are the
	  payload's to change.
	- So is git's history. A guarded file that the payload has committed, staged or stashed
	  appears when you check it out. A rebase that it leaves unfinished can hold commands.
	- A repository that the payload made keeps its hooks and settings. They run if you use
	  git in it, or make it a submodule, as "git add -A" and "git reset" can. In two runs a
	  payload can remove any subfolder and make it anew, or attach its repository to one in a
	  subfolder. Only the workspace's own repository is safe from that.
	- The payload can change where a remote points, and what a push sends or deletes. A push
	  to a path runs the hooks there. These are not guarded if the path leaves the folder, as
	  to another *--rw* folder or a sandbox. The same holds for a remote other than
	  _origin_ that the payload has removed, as git takes its name for a path.
	- Start-up files and agents' settings in subfolders are not guarded. Nor are editors'
	  other settings, or agents' instructions, commands and skills.

*Hooks in an agent's client*
	They jail the client's shell commands, and not its own file tools. Programs that a command
	plants in a workspace folder on the client's *PATH*, and settings or skills that it plants in a
	subfolder, can run on the host. So can a setting that it commits, once that is checked out into
	a new worktree. *jailexec-agents*(7) has the details, and the settings that a client needs.

*Setuid files and FIFOs*
	Refusing to open a setuid file, which mmap(2) could change without clearing the bit, is
	best effort: a racing thread gets past it. So is refusing to write to a FIFO in a read-only
	folder below _/tmp_, or with *--root* in any read-only folder. A path through _/proc_ gets past that refusal, and
	*--watch-files never* turns it off. With *--root* such FIFOs are also masked, up to 100 that the search for secrets finds.

*The ledger*
	The payload cannot reach it, but the caller's account can. The chain has no key: only
	a checkpoint that is kept elsewhere shows a rewrite, and only of what came before it.

*Output*
	*--raw* and *--tty* pass the payload's bytes to your terminal unfiltered, so it can do
	whatever your terminal's escape sequences can, such as set the clipboard. With *--tty* it
	also reads the terminal's answers, and all that you type. Records and
	diagnostics are safe to print.

*The kernel*
	A flaw in an allowed system call, or a side channel, is beyond any jail of this
	kind. Use a virtual machine against that.

# LIMITS

Without a cgroup (see *--cgroup*), memory, processes and CPU time are sampled, so they can
be passed between two looks. These are at most 25 ms apart, and closer as memory nears its
limit. If the front gets SIGSTOP, only the timeout holds. This counts as memory:

[[ *What*
:[ *How much*
|  Heaps, stacks, page tables
:  shared pages once
|  Scratch files in memory
:  their size, and 1 KiB an inode
|  System V segments
:  their pages, mapped or not
|  System V semaphores, messages
:  128 bytes each, and twice a message's text
|  memfds
:  their pages, wherever they are held
|  A memfd out of sight for 0.2 s
:  all of *--disk*; if sealed against growth, its size and its pages
|  Pipes and sockets
:  their buffers, and 2 KiB each
|  One that cannot be looked into
:  64 KiB; a Unix socket 256 KiB

Docker blocks the call by which the meter looks into them, so there about 1,000 Unix sockets
fill *medium*. Nor can the meter look into a Unix connection that waits to be accepted, or travels in a message.
With tens of thousands of descriptors, a look at them takes up to a second.

Sampling stops accidents and plain abuse; against a determined payload, use a cgroup. It
misses:

- shared anonymous pages that the payload has unmapped, and deleted scratch files on disk
  that are only mapped;
- TCP buffers that no process holds, and pipes in a message or in a process that cannot be
  read. Only the kernel's own caps bound these;
- the kernel's memory for open files. A process can have one for each 16 KiB of *--memory*;
- enlarged buffers that cannot be looked into;
- hidden memfds, under another seccomp listener or where inotify is used up;
- the CPU time of very short children that nobody waits for.

# WITHOUT NAMESPACES

In mode *landlock* the payload runs as the caller, with no capability, under Landlock
and a stricter seccomp filter. What neither can judge, the gate does for it, on its
own copy of the arguments: connections, modes and times, _/dev/shm_, terminals, and the
payload's own part of _/proc_. This needs a seccomp listener, so the mode refuses to run
below another.

*Files*
	The host's _/tmp_ cannot be written: use *$TMPDIR*, or *--rw /tmp*. Only a file without a name,
	as tmpfile(3) makes, goes to the scratch space by itself. *cow* is a private
	copy at another path, capped by *--disk* and without the masked files; the original is
	read-only. A file or folder in _/etc_ or _/sys_ that is not shown reads as empty, and one that
	is shown in part cannot be listed. All of _/sys/fs/cgroup_ can be read. stat(2) and readlink(2)
	see the whole host. Root keeps CAP_DAC_OVERRIDE, within what is shown, if a shown
	folder is another user's. What that user may not read is masked, and apply changes only
	what that user could; but in *rw* mode the payload can change root's files there.

*Masks*
	Landlock cannot take part of a writable folder away. Masks and read-only paths
	there stop only accidents, and the result names them. A *--mask* or the state
	folder there is refused. Guarded files are put back when the command ends. The names in
	a masked folder can be listed, though not the content of its files.

*Network*
	TCP over IPv4 only. The payload reaches 127.0.0.1 only on ports that the jail
	serves, unless the host's firewall redirects them. The host's processes can reach
	those servers; other machines cannot.

*Absent*
	What the result's *lacks* names, which *jailexec-records*(5) explains, and folders in _/dev/shm_.

*inotify*
	The gate adds each watch, and only on what the jail shows. In Docker it knows an instance only
	in the process that made it, and by its first descriptor.

*Processes*
	init adopts all of them, and kills them when jailexec ends. If init and the front
	both get SIGKILL, only the first process is sure to die. A call that names a process is
	judged by its id, which could be reused in that instant. Without a cgroup, only sampling
	bounds the forks of root's payload, and sockets that no process holds are not counted.

*jailexec's own processes*
	The checker and the relay are confined as with namespaces. The gate and init keep the
	caller's id, so root's stay uid 0. They run under Landlock, with the payload's paths, _/proc_,
	_/dev/pts_ and the scratch space. They have no capability, unless the payload keeps
	CAP_DAC_OVERRIDE: then both have that, and the gate has CAP_FOWNER too. init has no seccomp filter.

	A gate that is taken over can still connect to any address, and change the mode and times
	of any file of the caller's, as Landlock guards neither for it. That can be enough to take over the
	caller's account.

	Where user namespaces are denied, only Landlock keeps files and the cleaners to their
	folders. So they can look up any path, and change modes, owners and times as the caller can. For
	root they then keep CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER and CAP_FSETID on the host.

Mode *none* is no boundary, and its gate is confined by its filter alone. Where the AppArmor profile is installed, it also passes the
right to make user namespaces on to any user's payload.

# KERNELS

Landlock guards the host's socket paths from ABI 9 on. Before that, in both modes, the
gate makes each connection to a Unix socket, and there are no Unix datagram sockets.
A socket that the host makes during the run, in a writable folder and at a name that the
payload tried to bind, can then be reached.

execve, connect, memfd_create, chown, setuid, fallocate and making a System V object wait for the gate, and so do the calls that
change files by name, where files are watched (*--watch-files*). In a program whose signal
handlers lack SA_RESTART, a call that waits can fail with EINTR.

Where files are not watched, the mounts and Landlock refuse the same writes, but no violation
is counted. Two things still wait: opening a file that may exist for both reading and writing,
as it may be setuid; and links and renames in a copy-on-write layer. *auto* also watches when a
read-only host folder lies below a writable one, as it may hold a FIFO.

# TESTS

"limits::memory" is test_memory in the source's tests/test_limits.py. No test holds Linux 5.19, and
none shows Landlock repeating the mounts, which stop the payload first. What is done before
ABI 9 is tested by "make test-vm".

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
