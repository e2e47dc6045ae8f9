jailexec-records(5)

# NAME

jailexec-records - the JSON records that jailexec prints

# DESCRIPTION

jailexec reports what it does as _records_, each of which is one JSON object on one line. A run normally gives two: a
*check* with the verdict on the code, and a *result* with the outcome. This page lists the keys of every type of record.

```
$ jailexec -c 'echo hi' | jq -c '{type, verdict, status, stdout}'
{"type":"check","verdict":"allow","status":null,"stdout":null}
{"type":"result","verdict":null,"status":"ok","stdout":"hi\\n"}
```

The *check* comes before anything runs, and every request ends with exactly one *result*. The exceptions:

- Bad input gives only the *result*, with the status *error*.
- *jailexec check* gives only the *check*, or that *error* result. *--dry-run* gives the same, and a *plan*.

With *--jobs*, the records of different requests are interleaved, and so are those of operations and of a session's
jobs. Match them by *id*. On this page, the _payload_ is the code that runs in the jail, and the _operator_ is whoever
starts jailexec.

# EVERY RECORD

[[ *Key*
:< *Value*
|  v
:  1, the version of the format
|  type
:  the type of the record
|  id
:  the request's id, or a generated id
|  time
:  RFC 3339, in UTC
|  meta
:  the request's *meta*, if it has any
|  ledger
:  the last key of a stored record; see *jailexec-ledger*(7)

Later releases may add keys and types, so ignore any that you do not know.

A record is valid UTF-8, and is written whole. Control characters and Unicode line separators are always escaped. If
*stdout*, *stderr*, *data*, *code* or a file's *path* has bytes that are not UTF-8, they appear as U+FFFD. A second key
that ends in \_base64, such as *stdout_base64*, then has the exact bytes.

Lists are capped at 100 *findings*, 1,000 *files*, 200 *programs*, 100 *violations*, 2,000 entries of *network* and
1,000 of *http*. The key *omitted* then says how many entries each list lacks.

# CHECK

*verdict*
	*allow*, *ask* or *deny*.

*findings*
	One entry for each match of a rule. It has *rule*, *action* (*note*, *ask* or *deny*), *line*, *column*, *text*,
	*message* and *hint*, and *approved* if *--approve* let it through. Lines and columns count from 1, and columns
	count characters. If the input was a model's reply, they are positions in the reply and not in *code*.

*risk_score*
	From 0.1 to 1. It combines the *risk* of each rule that matched, once for each rule, as independent probabilities.

*profile*, *language*
	The language is *bash*, *python* or *node*, or *argv* for a program with arguments.

*policy_sha256*
	The hash of the policy that judged the request. Equal policies have the same hash, on any machine.
	*jailexec-policy*(5) says how to compute it yourself.

*code*, *sha256*
	The text that was checked and will run, and its hash. For a program, the text is its arguments, quoted for a shell.
	For a model's reply, it is the joined code blocks, and *warnings* names the blocks that were left out.

*argv*, *args*, *file*
	The program with its arguments, the code's arguments, and the code's file, where the request has them.

*op*, *cwd*, *env*
	Where the request has them. *env* lists only the names.

*check_only*
	Set under *jailexec check* and *--dry-run*, where no result follows.

*agent_id*, *agent_trusted*, *claimed_agent_id*, *justification*, *audit_only*
	Where they apply, both here and in the result. *agent_trusted* is true if the operator gave the id. If the request
	names a different id, that id is *claimed_agent_id*.

# RESULT

*status*
	One of:

	- *ok*;
	- *failed*: the payload itself failed;
	- *denied*: jailexec refused to run it;
	- *timeout*;
	- *killed*: jailexec ended it for another reason, such as a limit;
	- *error*: the input was bad, or jailexec failed;
	- *interrupted*: jailexec died during the run. This appears only in the ledger, with no exit code, output or usage.

*exit_code*, *signal*
	*signal* appears only if a signal ended the payload.

*reason*
	Present whenever jailexec, and not the payload, decided the outcome. It has *kind* and *message*. A refusal adds
	*rule* and *hint*, and a quota adds *retry_after_s*. The kinds are:

	- *policy*, *approval*, *rate* and *quarantine*, for a refusal;
	- *timeout*, *cpu*, *memory*, *processes*, *disk* and *output*, for a limit;
	- *behaviour*, for a kill switch; see *jailexec-check*(7);
	- *cancelled*;
	- *input*, for a bad request, and *host*, for a failure of jailexec or the machine.

*hint*
	What to do, if the status is *failed* and the jail seems to be the cause. See HINTS in *jailexec*(1).

*stdout*, *stderr*, *truncated*
	The output. If a stream is longer than *--max-output*, its start and its end are kept, *truncated* is true, and
	*omitted* has *stdout_bytes* or *stderr_bytes*.

*risk_score*, *profile*
	As in the check.

*duration_ms*, *usage*
	*usage* has *cpu_ms*, *memory_peak_bytes*, *processes_peak* and *disk_peak_bytes*. The peaks are sampled. Memory is
	counted as for *--memory*, with shared pages counted once.

*isolation*
	Present if a jail was built. It has:

	- *mode*, the isolation mode; *layers*, the kernel's mechanisms that were used; and *landlock_abi*;
	- *memory*, which says how the limit was enforced: *sampled* or *cgroup*;
	- *network*, the network that the jail really had, which is *host* in the mode *none*;
	- *lent_sockets*, the real paths of any lent sockets;
	- *lacks*, in the mode *landlock*; see *WHAT MODE LANDLOCK LACKS*.

*workspace*
	Present if a jail was built. It has *mode*, *path*, and *kept*, which says whether changes outlast the run. Where
	they apply, it has *sandbox*, *applied*, and a *hint* on how to keep changes that were dropped.

*image*
	With *--image*: the image's *name* and *digest*, and *root* if the payload ran as root.

*files*
	What this run changed. Each entry has *path*, relative to the workspace, and *change*: *created*, *modified* or
	*deleted*. A folder is listed, with the key *folder*, only if it is empty or its mode changed.

	In the workspace mode *rw*, and when MCP calls overlap, the list is best effort. It then covers the first 100,000
	paths, and lists a renamed folder but not its content.

*files_by_folder*
	A summary of all the changes in at most 40 entries, present only if *files* reached its cap. Each entry has *path*
	and any of the counts *created*, *modified* and *deleted*. A path is a file, "_folder_/" for everything below a
	folder, or "_folder_/\*" for the files directly in a folder.

*programs*
	Every start of a program, with its *argv*. An entry has *refused* if the policy stopped the program, and *truncated*
	if a long argv was cut.

*killed*
	The command lines of up to 20 processes that were still running when the payload ended.

*violations*
	What the jail stopped. Each entry has *kind* (*exec*, *syscall*, *file* or *network*), *target*, *message* and
	*count*, and where they apply *rule* and *hint*. *allowed* marks what *--audit-only* let through, and *harmless*
	marks an attempt that counts toward no limit. A change to a guarded file that was taken back after the run has the
	kind *file*; see *jailexec-guards*(7).

*network*
	Each connection to the outside, with *host*, *port*, *bytes_sent*, *bytes_received* and *count*. Where they apply,
	it has the *address* that was dialled, *proxied* and *error*. *count* is 1 for the first 1,000 connections. Later
	connections are added to the last entry for the same host and port.

*http*
	Each request to a host of *--credential* or *--allow-http*; absent if there was none. An entry has *method*, *host*
	and *path*, which lacks the query and is cut at 512 bytes. Where they apply, it has the response's *status*, and
	*credential* with the names of the credentials that were put into the request.

*trust*
	The agent's trust after this run, if the operator identified the agent.

*warnings*
	Sentences about anything that was weaker than you asked for, or was left undone.

## In a session

*session*
	The session's *name*, and the *cwd* in which its next command starts.

*job*, *running*
	*job* is the id of a job that goes on after this result. With *running*, the command itself has not ended, so the
	status and the exit code mean nothing yet. Without *running*, the job is only the processes that the command left
	behind.

*value*, *images*
	For Python or Node code: the last expression, as the interpreter shows it, and any pictures, each with *mime_type*
	and *data_base64*.

## For an operation

See OPERATIONS in *jailexec*(1). Only a file operation has a *check* and is stored in the ledger; *log import* skips the
results of other operations.

*op*, *errno*
	The operation's name, and after a failure its cause, such as *ENOENT*. A refusal by the policy is *EACCES*, and a
	malformed line is *EINVAL*.

*data*, or *data_base64*
	From *read_file*: the whole file, regardless of *--max-output*. The result has only one of the two keys.

*entries*
	From *list_files*, sorted. Each has *name*, *type* (*file*, *folder*, *link* or *other*) and *size*.

*host_port*
	From *publish*: the port on the host.

# OTHER RECORDS OF A RUN

*output*
	With *--stream*: a piece of output, with *stream* (*stdout* or *stderr*) and *data*. A character is never split
	between two records.

*sample*
	With *--stream*, twice a second: *elapsed_ms*, *cpu_ms*, *memory_bytes*, *disk_bytes* and *processes*.

*alert*
	Comes before the result of the run that triggers it. It has *rule*, *severity* (*low*, *medium* or *high*),
	*message*, and the keys that identify the agent in a check.

*job*
	The end of a session's job, with the *id* of the request that started the job. It has *job*, *command*, and the keys
	of a result, which cover the time since that request's result. Its output is cut to 64 KiB.

	In *session jobs*, a running job has only *job*, *command*, *session* and the status *running*. What an interpreter
	does between two commands also gets a *job* record, under the job name *python* or *node*.

*plan*
	From *--dry-run*: the jail that would be built. It has *profile*, *argv*, *user*, *isolation*, *workspace*,
	*limits*, *allowed_hosts*, *denied_hosts*, *allowed_private*, *published*, *environment* (names only), *mounts*,
	*home* and *warnings*. *home* lists each *path* that is put into the jail's home, with its *source* if it is a link.

	With *--image* it has *image*, as a result does. With *--credential* or *--allow-http* it has their entries in
	*credentials* and *allowed_http*, and their hosts in *allowed_hosts*.

# RECORDS OF OTHER COMMANDS

*session*
	From the *session* commands: *name* and *action*.

	- *list* adds *pid*, *release*, *profile*, *isolation*, *workspace*, *sandbox*, *cwd*, *started*, *idle_s*, the
	  counts *commands* and *jobs*, and *published*, a list of *port* and *host_port*. A session that does not answer,
	  or belongs to another release, has *warnings* in place of most of these keys.
	- *publish* adds *port* and *host_port*.
	- *--jsonl* prints one with the action *ended* if its session ends before it does. No *job* record follows that.

*sandbox*
	From the *sandbox* commands: *name*, *action* and *workspace*. Where they apply, it has *files* (with no cap),
	*conflicts* (a list of paths), *fork* (the new sandbox's name) and *warnings*.

	- *list* adds *pending*, *bytes*, *used*, *applies* (how many applies can be undone), *busy*, and *session* (the
	  session that has the sandbox open).
	- *drop* has the *files* and *applies* that it dropped.

*image*
	From the *image* commands: *name* and *action*. Every action except *drop* adds *digest*, *layers* (their number),
	*bytes* (the size of the files) and *created* (when the image entered the store). Where they apply, it has *sandbox*
	(the sandbox that was committed), *busy* (a run or a session is using the image) and *warnings*.

*doctor*
	From *doctor --json*: *layer*, *status*, *detail*, and a *cure* for whatever is missing.

*agent*
	From the *agent* commands: *action*, *agent_id*, *trust*, *auto_profile*, *quarantined*, *quarantined_since*,
	*runs*, *severe_violations*, and *quota_used* with *runs* and *cpu_ms*.

*head*, *import*, *prune*
	From the *log* commands of those names. Each describes a range of stored records: the *chain*, the numbers *first*
	and *last*, and the *hash* of the last record. *head* also has the *checkpoint*.

*verify*
	From *log verify*: *status* (*ok* or *broken*), and the counts *records* and *chains*. Where they apply, it has
	*message*, *chain*, *seq* and *problem*, which is *changed*, *removed*, *reordered*, *added*, *rewritten* or
	*pruned*.

# WHAT MODE LANDLOCK LACKS

Where user namespaces are denied, jailexec uses the weaker isolation mode *landlock*. The result's *isolation* then
lists these words in *lacks*:

[[ *In lacks*
:< *What that means*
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
:  no inotify; listed only where *extra-calls* is off

# SEE ALSO

*jailexec*(1), *jailexec-ledger*(7)
