jailexec(1)

# NAME

jailexec - check untrusted code, run it in a jail, and print audit records

# SYNOPSIS

_agent_ | *jailexec* [_option_...]++
*jailexec* [_option_...] *-c* _code_ [*--* _arg_...]++
*jailexec* [_option_...] _file_ [*--* _arg_...]++
*jailexec* [_option_...] *--* _program_ [_arg_...]++
_agent_ | *jailexec* [_option_...] *--jsonl*++
*jailexec check* ...++
*jailexec mcp* [_option_...]++
*jailexec task* _description_ [_file_...]++
*jailexec hook* _client_ [_option_...]++
*jailexec shell-prefix* [_option_...] *--* _line_++
*jailexec policy* *show*|*lint*|*suggest* [_option_...] [_file_...]++
*jailexec log* [*verify*|*head*|*import*|*export*|*prune*] ...++
*jailexec agent* *list*|*show*|*release* ...++
*jailexec doctor* [*--json*]++
*jailexec metrics*++
*jailexec report* [_file_]++
*jailexec session* *list*|*stop*|*jobs*|*logs*|*kill*|*publish* ...++
*jailexec sandbox* *list*|*diff*|*apply*|*undo*|*fork*|*drop* ...++
*jailexec image* *import*|*pull*|*commit*|*list*|*drop* ...

# DESCRIPTION

jailexec checks bash, Python or Node code against a policy. If that allows it,
the code runs in a jail. The records of *jailexec-records*(5) go to stdout.

*check* takes the same inputs and prints the verdict alone; nothing runs.
*policy show* prints the policy in force, as a policy file. *policy lint* reads
policy files and tests their examples and hints; it is silent if all is well.
*jailexec-sessions*(7) describes *session*, *jailexec-sandbox*(7) *sandbox*, *jailexec-images*(7) *image*,
and *jailexec-ledger*(7) the commands
that read the ledger. *jailexec-agents*(7) describes *mcp*, *task*, *hook* and *shell-prefix*.

*doctor* tries each layer on this machine, and gives the cure for what is missing. It
exits 1 if no jail can be built.

# INPUT

Without other input all of stdin is the code: a script, or a model's whole reply (see
*REPLIES*). A _file_ is any operand with a "." or a "/"; "-" is stdin.

Unless stdin carries the code or the requests, the payload gets its content through a
pipe. What the payload does not read is left for the next reader, if stdin is a file, a
pipe or a stream socket. The exceptions:

- Lines typed on a terminal during the run are consumed.
- Once the payload has read 4 MiB from a pipe or a socket, or has resized its own pipe,
  jailexec reads ahead for speed: by 64 KiB and the size of that pipe.
- If another process reads the same pipe during the run, both may get the same bytes.

Code is UTF-8 text of at most 8 MiB, without NUL. A BOM, and CRLF line ends
throughout, are removed. What remains is what is checked, recorded and run. Other input
gets an *error* result. Python and Node may mix their line ends. Bash that does is refused
with the line, unless each CRLF is in a string, a heredoc or a comment.

A _file_ that is visible in the jail runs at its own path, read-only. Other code
runs from _/jailexec/script_, and Python and Node find the workspace's modules.
An ES module of over 120 KiB can import only built-in modules, unless it is such
a file.

*-c* _code_
	The code itself.

*--code* _file_
	A file of code, whatever its name.

*--language* *bash*|*python*|*node*
	Else the shebang decides, then the fence's tag, then the file's ending.
	Failing those it is bash if it parses as bash, unless it has a statement such as
	"import math" or "const x = 1" and parses as Python or Node. Between those two,
	well-known names such as _print_ and _console_ decide, and then Python. In a reply,
	this option picks the blocks that run.

*--jsonl*
	Read one request a line, and answer each as it arrives. See *REQUESTS*. While it
	waits, jailexec builds the next jail.

*--jobs* _n_
	Run up to _n_ requests at once, 256 at most. The default is 1, in order.
	Operations do not count; see *OPERATIONS*.

# REPLIES

Where a Markdown fence opens outside any heredoc or string, the input is a reply, however
it came in. Its blocks of bash, Python or Node are joined in order, and that text is checked,
recorded and run. Prose and other blocks never run; a warning names the blocks that were
left out. Findings count lines in the reply, and an interpreter's own messages in the joined
code. Input that begins with "#!" is always a script.

Fences are those of CommonMark: three or more backticks or tildes, also in lists and quotes.
The first word after the fence is the tag, in any letter case.

[[ *Block*
:[ *What runs*
|  bash, sh, shell; python, py; node, js, javascript
:  all of it
|  console, or bash that begins with "$ "
:  the commands after the prompts, as bash
|  no tag, or console without prompts
:  all of it, if it is the only block
|  Python that begins with ">>> ", beside other blocks
:  nothing
|  in an HTML comment or <think>, or indented as code
:  nothing
|  any other tag
:  nothing

Input that is one block and nothing else also runs if its tag is *text*, or
whatever its tag under *--language*.

These are errors, and nothing runs: blocks in two languages without *--language*; no block
to run; a block of code that is not closed, as it may have been cut short; and text that
can be read both as a script and as a reply.

Unlike in CommonMark, a fence inside a heredoc or a Python string of a block does not close
the block, nor does that of an example inside a *markdown* block. Code may be indented less
than its list item.

# POLICY

Flags override the environment, which overrides policy files, which override the
profile.

*--profile* _name_, *--risk-level* _name_
	See *PROFILES*. The default is *medium*. *auto* goes by the agent's trust.

*--policy* _file_
	Lay a *jailexec-policy*(5) file over the profile. Repeatable. None is ever
	picked up from the workspace.

*--approve* _rule_
	Let an *ask* rule through. Repeatable. Otherwise jailexec asks on the
	terminal, and refuses if there is none.

*--audit-only*
	Report findings and violations, but refuse no code and no program, and use
	no kill switch. The jail and the limits still hold.

*--agent-id* _id_, *--justification* _text_
	Who and why, for the records. The id selects the policy's [agent] section, and
	turns on the ledger, trust and quotas.

*--trust-request-ids*
	Treat a request's *agent_id* as if *--agent-id* had given it.

# LIMITS

Limits hold for all of the payload's processes together, and the result names
the one that ended the run. Times take *s*, *m*, *h* or *d*; sizes take *k*, *m* or
*g*, in powers of 1024.

*--timeout* _time_
	Wall time. When the main process exits, the others are killed as soon as
	they are idle, and after half a second at the latest.

*--memory* _size_
	Real memory, with shared pages counted once, and with the scratch space if
	that is in memory, and with buffers; *jailexec-security*(7) has the list.
	It may be a percentage of what the caller may use, as may *--cpu*.

*--cpu* _cores_
	The payload runs on this many cores, rounded up, and has _cores_ times the
	timeout of CPU time.

*--processes* _n_
	Processes at once. Up to four more may exist for 0.2 s, as version managers'
	shims need. Threads are capped at 256 plus 8 times _n_.

*--disk* _size_
	The scratch space: _/tmp_, _/dev/shm_, the home and the copy-on-write layer.
	Up to 256m it is in memory; a larger one is a folder below _/var/tmp_. A
	writable host folder has only a cap of this size for each file.

*--max-output* _size_
	How much of stdout, and of stderr, the result keeps: the start and the end.
	The default is 1m. Without *--raw*, 256m of output ends the run.

*--cgroup* _path_|*none*
	A cgroup v2 folder that you may write to, with no other process in it. Each run
	gets a cgroup below it, and the kernel then holds memory, the CPU rate and tasks.
	The default is jailexec's own cgroup or its parent, if that was delegated, as by
	"systemd-run --user --scope -p Delegate=yes". It must hold no process or cgroup of another
	program, so _user@.service_ is never used. No other cgroup is touched.
	Without one, the limits are sampled.

# THE JAIL

The payload sees the system's programs read-only, common software's settings in
_/etc_, the list of installed packages, the CPU's description, its scratch space, and the workspace at its own path, to which
_/workspace_ links. Its home is _/jailexec/home_. Git commits as "jailexec",
unless your settings, the repository or *--env* name someone. pip and "npm -g" install into the
home. For code, PYTHONUNBUFFERED and PYTHONDONTWRITEBYTECODE are set, so that a kill loses no
output; a program after *--* gets neither, and on *dev* they are empty.

*high* sees only what programs need to start. *dev* sees all of _/etc_ that any user may
read, less what is known to hold credentials. Except on *high*, debuggers, sanitizers, fakeroot and
"ping localhost" work. The limit on open files is 4,096, and ulimit can then raise it to
one for each 16 KiB of *--memory*.

Toolchains on the caller's *PATH* (a venv, pyenv, nvm, rustup, conda, a JDK) are
shown read-only, less their credential files. Packages from "pip install --user"
are not on Python's path; add them with *--env PYTHONPATH*=....

*--isolation* *auto*|*namespaces*|*landlock*|*none*
	*auto*, the default, falls back from *namespaces* to *landlock* with a warning, as in
	default Docker and on Ubuntu 24.04. *none* only checks, limits and records, and is
	never chosen for you. *high* accepts only *namespaces*. *jailexec-security*(7)
	compares them.

*--watch-files* *auto*|*always*|*never*
	Whether calls that change files wait while jailexec notes them. That gives a result its
	*files* and its refused writes, and a sandbox the exact base of each change. It also makes
	such calls slower, and a signal can end the wait with EINTR, which Python raises as
	InterruptedError. *auto*, the default, watches when records are printed or stored, in
	a sandbox, and in a session that guards a folder; *high* always does. Without namespaces, files are always watched.

*--workspace* _dir_
	The default is the current folder.

*--start-in* _dir_
	A folder of the workspace for the payload to start in.

*--workspace-mode* *rw*|*cow*|*ro*|*none*
	*rw* writes to the folder itself, and has no undo. *cow* lists the changes in
	the result and drops them; with *--apply* it is the reversible way to write.
	*none* gives an empty _/workspace_.

*--layer* *auto*|*overlay*|*copy*
	How *cow* is done; see *jailexec-sandbox*(7).

*--ro* _path_, *--rw* _path_
	Show more of the host, at the same path. A path below your home is also linked from the same
	place below the jail's home. Repeatable.

*--mask* _path_
	Make a file or a folder unreadable, beside the secrets that always are; see
	*jailexec-guards*(7). Repeatable. It need not exist.

*--guard* _path_
	Keep a path as it is: the payload can read it, but cannot create, change or replace it.
	Repeatable. It need not exist.

*--caller-settings* *yes*|*no*
	Carry in your git settings, mirrors, certificate authorities, locale and editor, less their
	credentials. The default is *yes* on *dev*, *build* and *low*. See *jailexec-settings*(7).

*--secret* _name_
	Pass a variable in, and print "[secret]" for its value in every record and
	in raw output. The value must be 4 to 16,384 bytes long. Repeatable.

*--credential* _name_=_host_[:_port_][,_host_...]
	Let the payload use a variable that it never holds. Its $_name_ is a stand-in, and the relay puts
	your value in its place in the headers of requests to those hosts. The value must be 8 to 16,384
	bytes long, with no control character, and is blanked as for *--secret*. *--env* or *--secret* of
	the same name is an error. Repeatable. See *jailexec-credentials*(7).

*--env* _name_[=_value_]
	Pass a variable in. Repeatable. Otherwise the environment is clean, but for your settings.

*--network* *none*|*loopback*|*allowlist*|*public*
	*loopback* is the jail's own, not the host's. See *jailexec-network*(7).

*--allow-host* _host_[:_port_]
	A name, \*._name_, address or range to reach; the ports default to 80 and 443.
	Repeatable. It implies *allowlist*.

*--allow-http* '_method_[,_method_...] _host_[:_port_]/_path_'
	Allow only such requests to that host. In the path, \* is any part of one segment, and \*\* any
	number of segments. Repeatable.

	This and *--credential* allow their hosts. They raise a profile's *none* or *loopback* to
	*allowlist*, and leave *public* as it is. With *--network none*, *--network loopback* or
	*--isolation none* they are an error.

*--deny-host* _host_[:_port_]
	Never reach it, whatever allows it; on every port, unless one is named. Repeatable.

*--allow-private* _cidr_
	Let allowed names lead into this private range. Repeatable.

*--publish* [_hostport_:]_port_
	Reach that TCP port of the jail on your 127.0.0.1, while the command or the session runs. Repeatable.
	With *any* for a port, a session's requests may publish ports themselves.

*--lend-socket* _path_
	Let the payload connect to this Unix socket of the host, as you, in any network mode. Repeatable.
	It can then do all that the server would do for you; see *jailexec-security*(7).

# IMAGES

*--image* _name_
	Take the system folders and the toolchains from this image, read-only, and not from the host. See
	*jailexec-images*(7).

*--root*
	Be user 0 in a copy-on-write image, so that packages can be installed. The changes last in a sandbox or a
	session, and never reach the host. It needs *--image*, and *high* refuses it.

# SESSIONS

See *jailexec-sessions*(7).

*--session* _name_
	Run in the jail of that name, which keeps the shell's state, jobs and interpreters. The first use starts it.

*--idle* _time_
	End the session after this long with no command and no client, even if jobs run. The default is 30m.

*--background*
	Return at once, and let the command go on as a job of the session.

*--all*
	For *session stop*: all sessions.

*--no-session*
	For *hook* and *shell-prefix*: give each command a jail of its own.

*--conversation* _name_
	A hook writes this into its command line, to use that conversation's session. See *jailexec-agents*(7).

# KEEPING CHANGES

See *jailexec-sandbox*(7).

*--sandbox* _name_
	Keep the changes to the workspace, _/tmp_ and the home between runs.

*--apply*
	Apply the changes if the run succeeds.

*--include-hooks*
	Let changes to git hooks, git settings and other files that the host runs later stay, in
	*rw* mode and in an apply. See *jailexec-guards*(7).

*--state* _dir_
	Where sandboxes, images, the ledger and the sessions' sockets are kept. The default is
	_$XDG_STATE_HOME/jailexec_, or _~/.local/state/jailexec_.

*--stat*, *--skip-ignored*, *--force*
	For *sandbox diff*, *apply* and *undo*: count lines, leave out what git ignores, and go on
	despite conflicts.

*--json*
	Print *sandbox diff* or *doctor* as records.

# THE LEDGER

See *jailexec-ledger*(7).

*--ledger*
	Store the records, even without an agent id.

*--since* _when_, *--status* _status_, *--rule* _rule_, *--file* _path_, *--type* _type_
	Choose among the stored records.

*--head* _checkpoint_, *--older-than* _when_, *--sandboxes*, *--format* _name_
	For *log verify*, *log prune* and *log export*.

# TASKS

See *jailexec-agents*(7).

*--tasks*, *--max-level* _n_
	For *mcp*: offer *execute_task*, up to that level. The default is 3.

*--agent* _name_, *--level* _n_, *--output* _dir_
	For *task*: which agent, how much it may do, and where its results go.

# OUTPUT

*--raw*
	Pass the payload's stdout and stderr through, whole and unfiltered but for
	secrets. Refusals and limits are explained on stderr. No records are printed.
	A run that succeeds adds nothing, unless a program was refused, a change was
	dropped or set aside, or there is a warning.

*--tty*, *-t*
	Give the payload a terminal of the jail's own, and relay it to yours. Use it for a shell, an
	editor or an interactive agent: "jailexec --profile dev -t -- bash". It implies *--raw*.

	Keys such as Ctrl-C and Ctrl-Z, and changes of size, go to the payload. As under "ssh -t",
	Ctrl-Z suspends a program only if a shell in the jail has started it. *TERM* and *COLORTERM*
	are passed in. stdout and stderr arrive together on stdout, and lines end in CR LF.
	If stdin is not a terminal, it is typed in, and then the key for the end of input is typed twice a second.
	Control characters in it act as keys, and the kernel cuts a line at 4,095 bytes, so pass data without *--tty*.
	The timeout still holds. A background job whose stdin is your terminal is refused.

	So that what you type shows at once, up to three first bytes of a *--secret* can show before the rest is blanked.

	Your terminal's mode is restored however the run ends, even if jailexec is killed,
	unless another program has set a mode since. Keys that were not read by then are dropped.
	A pager after a pipe competes for the keys, so run it inside the jail.

*--audit-fd* _n_
	Write the records to this descriptor; with *--raw* it must be 3 or above.

*--stream*
	Also print *output* and *sample* records while the payload runs.

*--dry-run*
	Print the *check* record and a *plan* of the jail. Nothing runs.

*--help*, *--version*
	Print that, and exit.

# HINTS

When a command fails because of the jail, the result has one *hint*. With *--raw* it is the
last line of stderr:

```
$ jailexec --raw -c 'cat /srv/data/a.csv'
cat: /srv/data/a.csv: No such file or directory
jailexec: hint: /srv/data/a.csv is on the host, but the jail does not show it;
--ro /srv/data/a.csv shows it
```

There are hints for a path that is not shown, a refused write, and a refused system call.
jailexec takes the path from the last 16 KiB of each output stream, or from the code if nothing was
printed, and gives the hint only if the host has that path. So a tool that fails without
naming the path gets none. A relative path is taken from the folder where the command started.

A tool that makes namespaces of its own cannot work in the jail: bubblewrap, podman, a browser's
sandbox, or jailexec itself. Turn the tool's own sandbox off, or run that step outside
the jail or with *--isolation none*.

# REQUESTS

```
{"id": "7", "code": "print(1)", "language": "python", "timeout": 10}
```

A request has *code*, or *argv* (a list of strings). It may have *id*,
*language*, *timeout*, *memory*, *cpu*, *network*, *profile*, *agent_id*, *justification*,
*meta*, which is echoed in its records, and the keys below. Any other
key is an error. A line is at most 64 MiB, with 250,000 JSON values and 2,048 levels of
nesting. Blank lines are skipped; a bad line gets an *error* result, and the stream goes on.
That result has the line's *id*, if one can be found; an id that is a fraction, a huge number
or not valid text comes back as a string of its spelling.

A request may only tighten what the operator set, field by field, and its
*profile* may only move along *dev*, *low*, *medium*, *high*, which makes no rule milder. One that asks for more is
refused by the rule *request.loosens*, even under *--audit-only*. Its *agent_id*
is recorded as a claim.

*cwd*
	The folder to start in, for this request. A relative one counts from the usual folder.

*env*
	An object of at most 1,000 variables, for this request. The check judges the code as if it had
	exported them.

*stdin*, *stdin_base64*
	The payload's input, as text or as bytes.

*stdin_open*
	With *true*, the input does not end after that, but with the *eof* of an *input* operation, or
	when jailexec's own stdin ends.

*stream*
	As *--stream*, for this request.

*tty*
	The payload gets a terminal of 24 rows and 80 columns, and all its output is *stdout*. Without
	*stdin*, this implies *stdin_open*.

*background*
	As *--background*. It needs a session.

With *--session*, jailexec starts or joins the session before it reads a line, and keeps it from
being idle. It passes on the *job* record of each job that it has started, and with *stream* the job's
*output* records; those are dropped while the reader lags, and the job's log still has them. A session
that it has started ends when it does, with all jobs. If the session is stopped before that, later
requests are errors. A request to a session cannot change its *memory*, *cpu*, *network* or *profile*.

# OPERATIONS

```
{"id": "1", "code": "rm -i old.txt", "tty": true, "stream": true}
{"id": "2", "op": "input", "target": "1", "data": "yes\\n"}
{"id": "3", "op": "write_file", "path": "src/a.py", "data": "x = 1\\n"}
```

A line with *op* is an operation. It does not wait for the requests before it, and gets exactly one *result*.
A failure has *errno*, by name. For bytes that are not UTF-8, *data_base64* stands for *data*, in both directions.

[[ *op*
:[ *Keys*
:[ *Result*
|  input
:  target, and data or eof or both
:  EPIPE if its stdin is not open
|  signal
:  target, signal (a name or a number)
:  nothing more
|  resize
:  target, rows, columns
:  ENOTTY if it has no terminal
|  write_file
:  path, data
:  nothing more
|  read_file
:  path
:  data
|  list_files
:  path (by default ".")
:  entries
|  publish
:  port, and host_port if it matters
:  host_port

A *target* is the *id* of a request that runs or waits. In a session it may also be a job, by its id or
by that of its request. Any other is ESRCH. A signal goes to the command's process group; on a terminal,
INT, QUIT and TSTP go to the job in the foreground.

An operation on a request that has not begun succeeds at once, and takes effect when that begins. But INT, TERM,
KILL, HUP or QUIT cancels one that still waits for its turn under *--jobs*. jailexec reads up to 1,000 lines or
16 MiB ahead of the requests that run, so an operation that is further behind has to wait.

A file operation runs in the jail, with exactly the payload's view and rights. It is checked as *cat*, *tee* or
*ls* of the path, is recorded like a request, and may have *cwd*, *timeout* and *profile*. It takes regular files of up to
16 MiB and folders of up to 50,000 entries; more is EFBIG. *write_file* makes missing folders. Secrets are blanked in what
is read, as in any output. The requests and file operations after it wait for it, so they find what it has written.
Without a session it has a jail of its own: a write then lasts only in *rw* mode or in a *--sandbox*, and it
waits for a request that is using that sandbox.

*publish* needs a session, and *--publish any* for a port that is not published yet.

# PROFILES

The first three are named for the risk of the code. *strict* is another name for
*high*, and *trusted* for *low*. *build* is for CI steps, and *task* for an unattended
agent. *dev* is for a person's own coding agent on their own machine, and is the hooks'
default. It has no quota and starts no quarantine, and *--profile auto* never picks it.

[[ *Profile*
:[ *high*
:[ *medium*
:[ *low*
:[ *build*
:[ *dev*
:[ *task*
|  Memory
:  128m
:  256m
:  512m
:  1g
:  50%
:  4g
|  CPU
:  0.25
:  0.5
:  1
:  2
:  100%
:  2
|  Timeout
:  60s
:  120s
:  300s
:  120s
:  1h
:  600s
|  Processes
:  5
:  20
:  50
:  256
:  4096
:  512
|  Disk
:  16m, noexec
:  100m
:  256m
:  1g
:  20g
:  10g
|  Workspace
:  ro
:  cow
:  rw
:  rw
:  rw
:  cow
|  Network
:  none
:  loopback
:  public
:  allowlist
:  public
:  public
|  User
:  65534
:  65534
:  1000
:  1000
:  1000
:  1000
|  Violations
:  1
:  20
:  100
:  100
:  unlimited
:  1000
|  Ports
:  16
:  64
:  256
:  256
:  65536
:  256
|  Connections
:  100
:  2000
:  10000
:  50000
:  unlimited
:  50000
|  Upload
:  1m
:  100m
:  1g
:  4g
:  20g
:  4g
|  Runs an hour
:  20
:  100
:  500
:  500
:  unlimited
:  500
|  CPU an hour
:  3m
:  10m
:  1h
:  1h
:  unlimited
:  1h

*jailexec-check*(7) says what each refuses.

# EXIT STATUS

The payload's own, or:

[[ 124
:[ the timeout
|  125
:  jailexec failed, bad usage and bad input included
|  126
:  refused
|  128+N
:  signal N ended the payload or jailexec; 137 for a kill over a limit

A payload can exit with these numbers too; the result's *status* tells them
apart. *check* and *--dry-run* give 0 or 126. *--jsonl* gives 0 once every line has
its answer.

SIGINT, SIGTERM and SIGHUP kill the payload, which still gets its result. Ctrl-Z
is ignored, as the payload would run on unwatched.

# ENVIRONMENT

*JAILEXEC_PROFILE*
	The profile, unless a flag names one.

*JAILEXEC_STATE*
	The state folder, unless a flag names one.

*JAILEXEC_POLICY*
	A policy file, read before those of *--policy*.

# SEE ALSO

*jailexec-policy*(5), *jailexec-records*(5), *jailexec-check*(7),
*jailexec-guards*(7), *jailexec-images*(7), *jailexec-network*(7), *jailexec-sandbox*(7), *jailexec-sessions*(7), *jailexec-security*(7),
*jailexec-settings*(7), *jailexec-ledger*(7), *jailexec-agents*(7), *jailexec-recipes*(7), *jailexec-tools*(7),
*jailexec-install*(7), *jailexec-figures*(7), *jailexec-internals*(7)
