jailexec-records(5)

# NAME

jailexec-records - audit records of jailexec

# DESCRIPTION

A record is one JSON object on one line of valid UTF-8, written whole. Control
characters and Unicode line separators are always escaped. Later releases may add
keys and types.

Every record has *v* (1), *type*, *id* (the request's, or a generated one), *time*
(RFC 3339, UTC) and the request's *meta*, if any. One that was stored ends with *ledger*;
see *jailexec-ledger*(7).

A request yields a *check* before anything runs, and ends with exactly one *result*.
Bad input yields the *result* alone. Under *jailexec check* there is one record: the
*check*, or the *error* result. *--dry-run* adds a *plan* to that. With *--jobs*, the
records of different requests are interleaved. So are those of operations and jobs.

Where bytes are not UTF-8, *stdout*, *stderr*, *data*, *code* and a file's *path* have
U+FFFD in their place, and a second key ending in \_base64 has them exactly.

Every list has a cap: 100 findings, 1,000 files, 200 programs, 100 violations,
2,000 entries of *network*, 1,000 of *http*. *omitted* then gives the count left out of each.

# CHECK

*profile*, *language*
	The language is *bash*, *python*, *node*, or *argv* for a program.

*code*, *sha256*
	The text that was checked and will run, and its hash. For a program it is the
	argv, quoted for a shell. *argv*, *args* and *file* appear where they apply. Of a
	model's reply it is the joined blocks, and *warnings* names those that were left out.

*op*, *cwd*, *env*
	Where the request has them. *env* lists the names only.

*verdict*
	*allow*, *ask* or *deny*.

*risk_score*
	From 0.1 to 1. The *risk* of each rule that matched counts once, as an
	independent chance.

*findings*
	Each has *rule*, *action* (*note*, *ask* or *deny*), *line*, *column* (from 1, in
	characters), *text*, *message* and *hint*; and *approved* after *--approve*. In a
	reply, *line* and *column* count in the reply, not in *code*.

*check_only*
	Under *jailexec check* and *--dry-run*: no result follows.

*agent_id*, *agent_trusted*, *claimed_agent_id*, *justification*, *audit_only*
	Where they apply, here and in the result. An id is trusted if the operator gave
	it; a request's other id is then *claimed_agent_id*.

# RESULT

*status*, *exit_code*, *signal*, *risk_score*, *profile*
	The status is *ok*, *failed* (the payload's own failure), *denied*, *timeout*,
	*killed* or *error*. *signal* appears if one ended the payload. In the ledger alone
	there is also *interrupted*, with no exit code, output or usage.

*reason*
	Whenever jailexec decided the outcome. It has *kind* and *message*, and for a
	refusal *rule* and *hint*. The kinds are *policy*, *approval*, *rate*, *quarantine*,
	*timeout*, *cpu*, *memory*, *processes*, *disk*, *output*, *behaviour*, *cancelled*, *input*
	and *host*. A quota adds *retry_after_s*.

*hint*
	With the status *failed*, if the jail seems to be the cause: what to do about it.
	See HINTS in *jailexec*(1).

*stdout*, *stderr*, *truncated*
	Past *--max-output* the start and the end are kept, and *omitted* has
	*stdout_bytes* or *stderr_bytes*.

*duration_ms*, *usage*
	*usage* has *cpu_ms*, *memory_peak_bytes*, *processes_peak* and *disk_peak_bytes*. The
	peaks are sampled. Memory counts as for *--memory*, with shared pages once.

*image*
	With *--image*: its *name* and *digest*, and *root* if the payload was root. A *plan* has it too.

*isolation*, *workspace*
	Only if a jail was built. The first has *mode*, *layers*, *memory* (*sampled* or
	*cgroup*), *network* (what the jail really had; *host* in mode *none*), *landlock_abi*,
	*lent_sockets* (their real paths, if there are any),
	and in mode *landlock* what it *lacks* (see below). The second has *mode*, *path* and *kept*,
	and where they apply *sandbox*, *applied*, and a *hint* on keeping dropped changes.

*files*
	What this run changed, each with *path*, relative to the workspace, and *change*:
	*created*, *modified* or *deleted*. A folder is listed, with *folder*, if it is empty
	or its mode changed. In *rw* mode, and where MCP calls overlap, this is best effort:
	it covers the first 100,000
	paths, and a renamed folder stands for its content.

*files_by_folder*
	Only if *files* is cut. It counts all the changes in at most 40 entries, each with *path*
	and any of *created*, *modified* and *deleted*. A path is a file, "_folder_/" for all
	below it, or "_folder_/\*" for the files directly in it.

*programs*
	Every program start, with *argv*; and *refused*, or *truncated* if a long argv was
	cut.

*killed*
	The command lines of up to 20 processes that were still running when the payload ended.

*violations*
	What the jail stopped, with *kind* (*exec*, *syscall*, *file*, *network*), *target*, *message*
	and *count*; where they apply, *rule* and *hint*. *allowed* marks what *--audit-only*
	let through, and *harmless* a probe that counts toward no limit. A guarded file that was set aside after the run is of kind *file*.

*network*
	Each connection to the outside, with *host*, *port*, *bytes_sent*, *bytes_received* and
	*count*; where they apply, the *address* dialled, *proxied* and *error*. After the
	first 1,000, a connection is added to the last entry for its host and port, whose
	*count* then passes 1.

*http*
	Each request to a host of *--credential* or *--allow-http*, with *method*, *host* and *path*
	(without its query, and cut at 512 bytes); where they apply, the answer's *status*, and in
	*credential* the names of those that were put in. It is absent if there was no such request.

*trust*
	The agent's, after this run, if the operator identified it.

*warnings*
	Sentences on what was weaker than asked for, or was left undone.

## In a session

*session*
	Its *name*, and the *cwd* that the next command starts in.

*job*, *running*
	The id of the job that goes on after this result. *running* means that the command itself has not ended,
	so its status and exit code say nothing yet. Without it, only what the command left behind goes on.

*value*, *images*
	Of a Python or Node cell: the last expression, as the interpreter shows it, and the pictures, each with
	*mime_type* and *data_base64*.

## Of an operation

*op*, *errno*
	The operation's name, and after a failure its cause, such as *ENOENT*. A refusal by the rules is *EACCES*, and a
	bad line is *EINVAL*.

*data*, or *data_base64*
	From *read_file*: the whole file, whatever *--max-output* says. It has one key or the other.

*entries*
	From *list_files*, sorted. Each has *name*, *type* (*file*, *folder*, *link* or *other*) and *size*.

*host_port*
	From *publish*.

Only a file operation has a *check* and is stored in the ledger. *log import* skips the results of the others.

# OTHER TYPES

*job*
	The end of a job, with the *id* of the request that started it. It has the keys of a result, for the time since
	that request's result, with *job* and *command*. Its output is cut to 64 KiB. In *session jobs*, one that
	runs has only *job*, *command*, *session* and the status *running*. What an interpreter does between
	two cells gets such a record too, as the job *python* or *node*.

*session*
	From the *session* commands: *name* and *action*. *list* adds *pid*, *release*, *profile*, *isolation*, *workspace*,
	*sandbox*, *cwd*, *started*, *idle_s*, the counts *commands* and *jobs*, and *published*, each with *port* and
	*host_port*. Of a session that does not answer, or is of another release, it has *warnings* in place of most of these.
	*publish* adds *port* and *host_port*.

*plan*
	*profile*, *argv*, *user*, *isolation*, *workspace*, *limits*, *allowed_hosts*,
	*denied_hosts*, *allowed_private*, *published*, *environment* (names only), *mounts*, *home* (each *path* that is put into
	the jail's home, with its *source* if it is a link) and *warnings*. With *--credential* or
	*--allow-http* it has their entries in *credentials* and *allowed_http*, and their hosts in *allowed_hosts*.

*output*
	*stream* (*stdout* or *stderr*) and *data*. No character is split between two.

*sandbox*
	From the *sandbox* commands: *name*, *action*, *workspace*, and where they apply
	*files*, without a cap, *conflicts* (paths), *fork* (the new name) and *warnings*. *list*
	adds *pending*, *bytes*, *used*, *applies* (how many can be undone), *busy* and
	*session* (the name of one that has it open); *drop* has
	the *files* and *applies* that it dropped.

*image*
	From the *image* commands: *name* and *action*. All but *drop* add *digest*, *layers* (how many), *bytes* (of its
	files) and *created* (when it came into the store). Where they apply it has *sandbox* (the one that was committed),
	*busy* (a run or a session is using it) and *warnings*.

*doctor*
	*layer*, *status*, *detail*, and a *cure* for what is missing.

*sample*
	Twice a second: *elapsed_ms*, *cpu_ms*, *memory_bytes*, *disk_bytes*, *processes*.

*alert*
	Before the result of the run that trips it: *rule*, *severity* (*low*, *medium* or
	*high*), *message*, and the caller as in a check.

*agent*
	*action*, *agent_id*, *trust*, *auto_profile*, *quarantined*, *quarantined_since*, *runs*,
	*severe_violations*, and *quota_used* with *runs* and *cpu_ms*.

*head*, *import*, *prune*
	A stretch of a chain: *chain*, *first*, *last*, and the *hash* of the last. *head* also
	has the *checkpoint*.

*verify*
	*status* (*ok* or *broken*), *records*, *chains*, and where they apply *message*, *chain*,
	*seq* and *problem*: *changed*, *removed*, *reordered*, *added*, *rewritten* or *pruned*.

# WHAT MODE LANDLOCK LACKS

[[ *In lacks*
:[ *What that means*
|  own_tmp
:  _/tmp_ is the host's; use *$TMPDIR*
|  own_user
:  the payload has the caller's id
|  own_loopback
:  the host can reach the payload's servers
|  hidden_metadata
:  stat(2) sees the whole host
|  udp, ipv6, ping
:  there are no such sockets
|  musl_dns
:  a program built on musl cannot look up names, as it needs UDP
|  netlink
:  interfaces cannot be listed, as by ip or os.networkInterfaces()
|  sysv_ipc
:  no System V memory, semaphores or queues; use fakeroot-tcp
|  xattrs
:  no extended attributes
|  sysfs
:  most files in _/sys_ read as empty
|  inotify
:  only where *extra-calls* is off

# SEE ALSO

*jailexec*(1), *jailexec-ledger*(7)
