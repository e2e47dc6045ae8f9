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

jailexec runs code that you do not trust, such as what an AI agent wrote. It checks bash, Python or Node against a
policy. If the policy allows the code, jailexec runs it in a jail, and prints what happened as lines of JSON.

```
echo 'print(6 * 7)' | jailexec
jailexec --raw -c 'ls -l'
jailexec --raw check -c 'ls -l'
```

The first command prints two records, the verdict and the result; *jailexec-records*(5) describes them. The second prints
only what the code prints. The third checks the code, and runs nothing.

This manual calls the code, with every program that it starts, the _payload_. The _workspace_ is the one folder of yours
that the payload works in, by default the current one. A _profile_ is a built-in policy. The default profile, *medium*,
has no network, and drops the payload's changes to the workspace when the run ends.

This page describes a run and its options. "jailexec _command_ --help" describes each of the other commands in brief:

[[ *Command*
:< *What it does*
:[ *Page*
|  check
:  gives the verdict alone
:  jailexec-check(7)
|  session
:  lists and stops sessions and their jobs
:  jailexec-sessions(7)
|  sandbox
:  reviews and applies kept changes
:  jailexec-sandbox(7)
|  image
:  keeps container images
:  jailexec-images(7)
|  mcp, hook, shell-prefix, task
:  serve an agent
:  jailexec-agents(7)
|  policy
:  shows, tests and drafts a policy
:  jailexec-policy(5)
|  log, agent, report, metrics
:  read the stored records
:  jailexec-ledger(7)
|  doctor
:  says what this machine lacks
:  jailexec-install(7)

# INPUT

Unless an option or an operand gives the code, all of stdin is the code: a script, or a model's whole reply (see
*REPLIES*). A _file_ is any operand with a "." or a "/"; "-" is stdin.

If stdin carries neither the code nor requests, it is the payload's input, which jailexec passes on through a pipe. Input
that the payload does not read stays in stdin for the next program, provided that stdin is a file, a pipe or a stream
socket. There are three exceptions:

- Lines typed on a terminal during the run are consumed.
- Once the payload has read 4 MiB from a pipe or a socket, or has resized its own pipe,
  jailexec reads ahead for speed: by 64 KiB and the size of that pipe.
- If another process reads the same pipe during the run, both may get the same bytes.

Code is UTF-8 text of at most 8 MiB, without NUL; any other input gets an *error* result. jailexec removes a BOM, and
turns the line ends into LF if all of them are CRLF. It then checks, records and runs that same text. Python and Node may
mix LF and CRLF. Bash that mixes them is refused, with the number of the line, unless each CRLF is in a string, a heredoc
or a comment.

A _file_ that is visible in the jail runs at its own path, read-only. Other code
runs from _/jailexec/script_, and can still import the workspace's Python and Node modules.
The exception is an ES module of over 120 KiB, which can import only built-in modules unless it runs at its own path.

*-c* _code_
	The code itself.

*--code* _file_
	A file of code, whatever its name.

*--language* *bash*|*python*|*node*
	The language of the code. In a reply, it picks the blocks that run.

	Without this option, the #! line decides, then the tag of a Markdown fence, then the file's ending. If there is none of
	these, code that parses as bash is bash, unless it has a statement such as "import math" or "const x = 1" and also
	parses as Python or Node. If it parses as both Python and Node, well-known names such as _print_ and _console_
	decide, and otherwise it is Python.

*--jsonl*
	Read one request a line, and answer each as it arrives. See *REQUESTS*. While it
	waits, jailexec builds the next jail.

*--jobs* _n_
	Run up to _n_ requests at once, 256 at most. The default is 1, in order.
	Operations do not count; see *OPERATIONS*.

# REPLIES

You can pass on a model's whole reply, prose and all. jailexec takes the input for a reply if a Markdown fence opens
outside any heredoc or string. It joins the reply's blocks of bash, Python or Node in order, and that text is checked,
recorded and run. Prose and other blocks never run; a warning names the blocks that were
left out. The line numbers of findings refer to the reply, but those in an interpreter's own messages refer to the joined
code. Input that begins with "#!" is always a script.

Fences are those of CommonMark: three or more backticks or tildes, also in lists and quotes.
The first word after the fence is the tag, in any letter case.

[[ *Block*
:[ *What runs*
|  bash, sh, shell; python, py; node, js, javascript
:  all of it
|  console, or bash that begins with a prompt
:  the commands after the prompts, as bash
|  no tag, or console without prompts
:  all of it, if it is the only block
|  Python that begins with ">>> ", beside other blocks
:  nothing
|  in an HTML comment or <think>, or indented as code
:  nothing
|  any other tag
:  nothing

Prompts are "$ ", "me@host:~$ ", "[me@host dir]$ " and the like, also after "(venv) ". "% " is a prompt only if the
block's first command has it. A bare "# " starts a comment, and is never root's prompt.

A model's reasoning runs from <think> or <thinking>, anywhere in the prose, to the closing tag. A closing tag without an
opening one hides all the blocks before it. A tag in `backticks` counts as neither.

Input that is one block and nothing else also runs if its tag is *text*, or
whatever its tag under *--language*.

These are errors, and nothing runs: blocks in two languages without *--language*; no block
to run; a block of code that is not closed, as it may have been cut short; a fence that shares its line
with code; and text that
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
	Lay a *jailexec-policy*(5) file over the profile. Repeatable. jailexec never reads a
	policy from the workspace by itself.

*--approve* _rule_
	Let an *ask* rule through. Repeatable. Otherwise jailexec asks on the
	terminal, and refuses if there is none.

*--audit-only*
	Report findings and violations, but refuse no code and no program, and end no run for its
	violations. The jail and the limits still hold.

*--agent-id* _id_, *--justification* _text_
	Who is asking, and why, for the records. The id selects the policy's [agent] section, and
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
	Real memory. Shared pages count once. The kernel's buffers count too, and so does the scratch space if it is
	in memory; *jailexec-security*(7) has the list. This limit and *--cpu* may be a percentage of what you may use.

*--cpu* _cores_
	The payload runs on this many cores, rounded up. Its CPU time is limited to _cores_ multiplied by the
	timeout.

*--processes* _n_
	Processes at once. Up to four more may exist for 0.2 s, as version managers'
	shims need. Threads are capped at 256 plus 8 times _n_.

*--disk* _size_
	The scratch space: _/tmp_, _/dev/shm_, the home and the copy-on-write layer.
	Up to 256m, the scratch space is in memory; a larger one is a folder below _/var/tmp_. In a
	host folder that the payload writes to directly, this is only the limit for each file.

*--max-output* _size_
	How much of stdout, and of stderr, the result keeps: the start and the end.
	The default is 1m. Without *--raw*, 256m of output ends the run.

*--cgroup* _path_|*none*
	A cgroup v2 folder that you may write to, with no other process in it. Each run
	gets a cgroup below it, and the kernel then holds memory, the CPU rate and tasks.
	By default jailexec uses its own cgroup or the parent of that, if it was delegated to you, as by
	"systemd-run --user --scope -p Delegate=yes". That cgroup must hold no process or cgroup of another
	program, so _user@.service_ is never used. No other cgroup is touched.
	Without a cgroup, jailexec measures the payload at short intervals, and ends it when it is over a limit.

# THE JAIL

The payload sees:

- the workspace, at the same path as outside; _/workspace_ is a link to it;
- a _/tmp_ and a home of its own, _/jailexec/home_, where pip and "npm -g" install;
- read-only, the system's programs, the settings of common software in _/etc_, the list of installed packages, and the
  description of the CPU.

Git commits as "jailexec", unless your settings, the repository or *--env* name someone. Code runs with PYTHONUNBUFFERED
set, so that a kill loses no output, and with PYTHONDONTWRITEBYTECODE, so that caches are not among its changes. A
program after *--* gets neither variable, and on *dev* both are empty.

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
	Whether system calls that change files wait while jailexec notes them. Watching lets the result list the
	changed *files* and the refused writes, and lets a sandbox keep the version of a file that a change started from. It also makes
	such calls slower, and a signal can end the wait with EINTR, which Python raises as
	InterruptedError. *auto*, the default, watches when records are printed or stored, in
	a sandbox, and in a session that guards a folder; *high* always does. Without namespaces, files are always watched.

*--workspace* _dir_
	The default is the current folder.

*--start-in* _dir_
	A folder of the workspace for the payload to start in.

*--workspace-mode* *rw*|*cow*|*ro*|*none*
	*rw* writes to the folder itself, and has no undo. *cow* (copy-on-write) lists the changes in
	the result and drops them; with *--apply* it writes them in a way that can be undone. *ro* is read-only.
	*none* gives an empty _/workspace_.

*--layer* *auto*|*overlay*|*copy*
	Whether *cow* uses an overlay mount or a private copy; see *jailexec-sandbox*(7).

*--ro* _path_, *--rw* _path_
	Show more of the host, at the same path. A path below your home is also linked from the same
	place below the jail's home. Repeatable.

*--mask* _path_
	Make a file or a folder unreadable, as files such as _.env_ always are; see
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

*--since* _when_, *--until* _when_, *--status* _status_, *--rule* _rule_, *--file* _path_, *--type* _type_
	Choose among the stored records. So do *--agent-id* and *--session*.

*--head* _checkpoint_, *--older-than* _when_, *--sandboxes*
	For *log verify* and *log prune*.

*--format* *jsonl*|*table*|*cypher*
	*table* prints columns for people. It serves *log*, *agent*, *sandbox list*, *session list*, *session jobs* and
	*image list*. Its columns may change, so programs should read the default, *jsonl*. *cypher* is for *log export*.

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

	Output on a terminal is not held back, so the first three bytes of a *--secret* can show before the rest is blanked.

	Your terminal's mode is restored however the run ends, even if jailexec is killed,
	unless another program has set a mode since. Keys that were not read by then are dropped.
	A pager after a pipe competes for the keys, so run it inside the jail.

*--audit-fd* _n_
	Write the records to this descriptor; with *--raw* it must be 3 or above.

*--stream*
	Also print *output* and *sample* records while the payload runs.

*--dry-run*
	Print the *check* record and a *plan* of the jail. Nothing runs. A command that changes something else, such as
	*sandbox apply* or *log prune*, has no dry run, and refuses this option.

*--help*, *--version*
	Print the help or the version, and exit. "jailexec help all" lists every command and option.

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
For a pattern such as _/srv/data/\*.csv_ the hint names the folder, whether or not a file in it
matches. For a script, it names the interpreter of the #! line if that is what the jail lacks.

A tool that makes namespaces of its own cannot work in the jail: bubblewrap, podman, a browser's
sandbox, or jailexec itself. Turn the tool's own sandbox off, or run that step outside
the jail or with *--isolation none*.

# REQUESTS

With *--jsonl*, each line of stdin is a request, and gets records that carry its *id*.

```
{"id": "7", "code": "print(1)", "language": "python", "timeout": 10}
```

A request has *code*, or *argv* (a list of strings). It may have *id*,
*language*, *timeout*, *memory*, *cpu*, *network*, *profile*, *agent_id*, *justification*,
*meta*, which is echoed in its records, and the keys below. Any other
key is an error. A line is at most 64 MiB, with 250,000 JSON values and 2,048 levels of
nesting. Blank lines are skipped; a bad line gets an *error* result, and the stream goes on.
That result has the line's *id*, if one can be found. An id that is a fraction, a huge number
or invalid text comes back as a string, spelled as it was sent.

A request may only tighten what the command line has set. Its *profile* may only be a later one in the order *dev*, *low*,
*medium*, *high*, and no rule becomes milder by that. A request that asks for more is refused by the rule
*request.loosens*, even under *--audit-only*. A request's *agent_id* is recorded, but not believed without
*--trust-request-ids*.

*cwd*
	The folder to start in, for this request. A relative one counts from the usual folder.

*env*
	An object of at most 1,000 variables, for this request. The check judges the code as if it had
	exported them.

*stdin*, *stdin_base64*
	The payload's input, as text or as bytes.

*stdin_open*
	With *true*, the payload's input stays open for *input* operations. It ends with an operation that has *eof*, or
	when jailexec's own stdin ends. A job of a session that jailexec has only joined keeps its input open.

*stream*
	As *--stream*, for this request.

*tty*
	The payload gets a terminal of 24 rows and 80 columns, and all its output is *stdout*. Without
	*stdin*, this implies *stdin_open*.

*background*
	As *--background*. It needs a session.

With *--session*, jailexec starts or joins the session before it reads a line, and keeps it from
being idle. It passes on the *job* record of each job that it has started, and with *stream* the job's
*output* records. While your program lags in reading, it misses *output* records, but the job's log still has the text.
If this jailexec has started the session, the session and its jobs end when this jailexec ends. If the session is stopped before that, later
requests are errors. A request to a session cannot change its *memory*, *cpu*, *network* or *profile*.

# OPERATIONS

```
{"id": "1", "code": "rm -i old.txt", "tty": true, "stream": true}
{"id": "2", "op": "input", "target": "1", "data": "yes\\n"}
{"id": "3", "op": "write_file", "path": "src/a.py", "data": "x = 1\\n"}
```

A line with *op* is an operation: it steers a request that is running, or works on a file. It does not wait for the requests before it, and gets exactly one *result*.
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

Past 64 MiB of unread input, *input* fails with ENOBUFS. Up to 64 KiB is taken whole or not at all, so send pieces of that size
if you mean to try again.

A *target* is the *id* of a request that runs or waits. In a session it may also be a job, by its id or
by that of its request. Any other is ESRCH. A signal goes to the command's process group; on a terminal,
INT, QUIT and TSTP go to the job in the foreground.

An operation on a request that has not begun succeeds at once, and takes effect when the request begins. But the signal
INT, TERM, KILL, HUP or QUIT cancels a request that still waits for its turn under *--jobs*. jailexec reads up to 1,000 lines or
16 MiB ahead of the requests that run, so an operation that is further behind has to wait.

A file operation runs in the jail, with exactly the payload's view and rights. It is checked as *cat*, *tee* or
*ls* of the path, is recorded like a request, and may have *cwd*, *timeout* and *profile*. It takes regular files of up to
16 MiB and folders of up to 50,000 entries; more is EFBIG. *write_file* makes missing folders, follows a session's umask,
and fails with EACCES if the guards set its file aside. A path that starts with "~/" is refused. Secrets are blanked in what
is read, as in any output. The requests and file operations after it wait for it, so they find what it has written.
Without a session it has a jail of its own: a write then lasts only in *rw* mode or in a *--sandbox*, and it
waits for a request that is using that sandbox.

*publish* needs a session, and *--publish any* for a port that is not published yet.

# PROFILES

*high*, *medium* and *low* are named for the risk of the code, so *high* is the strictest. *strict* is another name for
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

*Violations* is the number of refused actions that ends a run. *jailexec-check*(7) says what each profile refuses.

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
apart. Bad usage prints one sentence on stderr, and also an *error* result unless stdout is a terminal. *check* and *--dry-run* give 0 or 126. *--jsonl* gives 0 once every line has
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

# FILES

_/etc/jailexec/policy.ini_, _$XDG_CONFIG_HOME/jailexec/policy.ini_
	The system's policy and yours, by default in _~/.config_. They are read first, in this
	order, if they exist. See *jailexec-policy*(5).

# SEE ALSO

*jailexec-policy*(5), *jailexec-records*(5), *jailexec-check*(7),
*jailexec-guards*(7), *jailexec-images*(7), *jailexec-network*(7), *jailexec-sandbox*(7), *jailexec-sessions*(7), *jailexec-security*(7),
*jailexec-settings*(7), *jailexec-ledger*(7), *jailexec-agents*(7), *jailexec-recipes*(7), *jailexec-tools*(7),
*jailexec-python*(7), *jailexec-node*(7), *jailexec-ray*(7), *jailexec-install*(7), *jailexec-figures*(7), *jailexec-internals*(7)
