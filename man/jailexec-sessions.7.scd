jailexec-sessions(7)

# NAME

jailexec-sessions - one jail for many commands: a shell that remembers, jobs, and interpreters

# DESCRIPTION

Without a session, each command gets a new jail. In a session the jail stays, and with it the
current folder, the shell's variables, _/tmp_, running servers and an interpreter's data. Each
command is still checked, limited and recorded by itself.

```
jailexec --session work --raw -c 'cd site; export PORT=8000'
jailexec --session work --raw --background -c 'python3 -m http.server $PORT'
jailexec --session work --raw -c 'curl --retry 5 --retry-connrefused localhost:$PORT'
jailexec session stop work
```

The first use of a name starts the session, and later uses join it. *--jsonl* takes *--session* too;
see REQUESTS and OPERATIONS in *jailexec*(1).
*jailexec-agents*(7) describes the sessions of MCP and of the hooks.

There is no daemon. A session is one process of yours, *jailexec-server*, and only your user can
reach it. It ends when you stop it, or after *--idle* with no command and no client. Running jobs do
not keep it alive. However it ends, even by SIGKILL, all its processes end with it.

# COMMANDS

*session list*
	One record for each session that lives.

*session stop* _name_... | *--all*
	End those sessions, and wait until they are gone. Their sandboxes stay.

*session jobs* _name_
	One record for each job: those that run, and the last 32 that have ended.

*session logs* _name_ _job_
	The last 1 MiB of the job's stdout and stderr, as they came.

*session kill* _name_ _job_
	Kill the job, and print its record.

*session publish* _name_ [_hostport_:]_port_
	Reach that port of the jail on your 127.0.0.1 until the session ends. If you name no
	_hostport_ and the same number is taken, you get a free one. The record has it.

A session that another build of jailexec has started is listed, and can be stopped. Any other use of
it is an error that says so.

# WHAT THE FIRST USE FIXES

The first use fixes the jail: the profile, the policy files, the limits, the workspace, the network,
the variables that are passed in, and the agent's id. A later use may repeat those options or leave
them out. A different value is an error that names the option. So is a policy file or a passed
variable whose content has changed since.

These may differ from use to use: the input and output options, *--language*, *--approve*,
*--justification*, *--ledger*, *--start-in*, and a *--timeout* that is lower than the session's.
*--start-in* sets the session's folder at the first use, and after that holds for one command.

With a *cow* workspace, the session's changes go to the sandbox that has its name, or to that of
*--sandbox*. "sandbox diff" and "sandbox apply" work while the session lives; see *jailexec-sandbox*(7).
The profile *auto* and *--apply* cannot be used.

What you change in the workspace meanwhile is there for the next command, and is not blamed on the payload. A new
secret is masked by then too. *jailexec-guards*(7) says what a job that is already running can still do.

"jailexec check --session _name_" judges code from the session's folder, and with its interpreter's
imports. It starts no session. The check does not know the values of the shell's variables, but the exec gate sees them in each program's arguments.

# THE SHELL

Each command is a new bash that starts with the state that the earlier ones left. So a command
cannot break the session, its output has no prompts or markers, and commands can overlap.

[[ *Lasts*
:[ *Does not last*
|  the folder, and the stack of pushd
:  "set" options, such as -e, -x and pipefail
|  variables and arrays, exported or not
:  traps, ulimit, and open descriptors
|  functions, aliases, and "shopt" options
:  $! and %1; keep an id in a variable instead
|  the umask, and $?
:  whatever a *--background* command changes

The state is saved when the command ends, also by "exit", "set -e", a timeout or Ctrl-C. It is not
saved if bash is killed or replaced by "exec", or if "set -e" ends a command that has set its own
trap on EXIT. The state from before that command then stays, and a warning says so. The same holds for a state
of over 4 MiB. A command that exits within a function leaves that function's local variables set, unless they hide others.

Where commands overlap, each passes on only what it has changed, and the one that ends last wins.
Functions count as one thing, and so do aliases.

A program after *--* starts in the same folder, with the exported variables. If the folder has
been removed, the session goes back to the workspace and says so.

# JOBS

A job is something that goes on after its command's result. There are three ways to get one:

- *--background* returns at once, with the status *ok*. The job's stdin is empty.
- A command leaves processes behind, as in "server &".
- Under MCP, a command outlasts its *wait*.

The result then has *job*. What the job prints from then on goes to its log, and never into another
command's result. Its end is a record of type *job*, with its status, files, programs and violations.

A job has no timeout, unless its own command asked for one that is lower than the session's. A session
runs at most 128 commands and jobs at once.

# PYTHON AND NODE

A session keeps one interpreter for each language. The code of one command is a _cell_.

```
$ jailexec --session data --raw --language python -c 'rows = [3, 1, 2]'
$ jailexec --session data --raw --language python -c 'sorted(rows)'
[1, 2, 3]
```

Name the language, as a line such as "rows" is also valid bash.

The result has the last expression as *value*, up to 1 MiB, and *--raw* prints it. Matplotlib's
figures, and objects that can show themselves as a picture, come as *images*. "await" works at the top
level. An error or an "exit" ends only the cell. Modules are not loaded again when their files change,
and there are no IPython magics. In Node, a later cell may declare a name again, and a cell
waits for its timers but not for a server.

The interpreter starts with the shell's exported variables, so activate a venv before the first cell. After
that the two share only the current folder. Cells of one language run one at a time, and while one goes on as a job, the next is refused. A cell with
*--background* or a terminal gets an interpreter of its own, without the variables.

A timeout or Ctrl-C interrupts the cell, and the variables stay. If the cell has not stopped two seconds
later, or the interpreter exits or is killed over a limit, they are lost. A warning in that result, or else
in the next one, says so.

Threads and timers run on between cells. What they print then is in the log of the job *python* or *node*, and
"session kill _name_ python" ends the interpreter. If they use files, programs or the network, that gets a record of type *job*.

# LIMITS

Memory, processes and disk hold for the whole session. When one is passed, the command or job that
uses most of it is killed, with the usual reason, and the session lives on. The timeout and the CPU
time hold for each command. A job's CPU time is bounded only by the cores of *--cpu*, and by the agent's quota.

Quotas, trust and the ledger count each command as one run. A job adds its CPU time to that run, and costs trust
only for a violation or a limit. It does not count against the quota *at-once*.

A session's commands are not protected from each other: they share files, and can signal each other.
Give code that must be kept apart a session of its own.

# WITHOUT NAMESPACES

Sessions work in the mode *landlock* too, with that mode's usual differences; see *jailexec-security*(7).
Use $TMPDIR for _/tmp_. The jail has no network of its own, so a server in it listens on the host's loopback, and
publishing its port changes nothing. With *cow*, "pwd" shows the private copy, while the result's *cwd* has the workspace's path.

A session needs its own seccomp listener, so it cannot start inside a sandbox that has one.

# SEE ALSO

*jailexec*(1), *jailexec-records*(5), *jailexec-agents*(7), *jailexec-sandbox*(7), *jailexec-guards*(7)
