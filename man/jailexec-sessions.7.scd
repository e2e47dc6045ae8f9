jailexec-sessions(7)

# NAME

jailexec-sessions - one jail for many commands: a shell that remembers, jobs, and interpreters

# DESCRIPTION

Normally each command gets a new jail. A _session_ keeps one jail for many commands, so the current folder, shell
variables, _/tmp_, running servers and an interpreter's data last from one command to the next. Each command is still
checked, limited and recorded by itself.

```
$ jailexec --session work --raw -c 'cd /tmp; echo hello > page'
$ jailexec --session work --raw --background \\
      -c 'python3 -m http.server 8000'
jailexec: started the job j1; 'jailexec session logs work j1' has ...
$ jailexec --session work --raw \\
      -c 'curl -s --retry 5 --retry-connrefused localhost:8000/page'
hello
$ jailexec session stop work >/dev/null
```

The first command that uses a name starts the session, and later commands join it. For sessions under *--jsonl*, see
REQUESTS and OPERATIONS in *jailexec*(1). For those of MCP and of the hooks, see *jailexec-agents*(7).

There is no system daemon. Each session has its own process, *jailexec-server*, which only your user can reach. The
session ends when you stop it, or when it has had no command and no client for the time of *--idle* (30 minutes by
default). Background jobs do not keep it alive. However a session ends, even by SIGKILL, all its processes end too.

# COMMANDS

*session list*
	Prints a record for each running session. Here and for *session jobs*, *--format table* prints columns instead.

*session stop* _name_... | *--all*
	Ends the sessions, and waits until they are gone. Their sandboxes stay.

*session jobs* _name_
	Prints a record for each running job, and for the last 32 jobs that have ended.

*session logs* _name_ _job_
	Prints the last 1 MiB of the job's stdout and stderr, in the order of arrival.

*session kill* _name_ _job_
	Kills the job, and prints its record.

*session publish* _name_ [_hostport_:]_port_
	Makes that port of the jail reachable on your 127.0.0.1 until the session ends. Without _hostport_, you get the
	same number if it is free, and otherwise another free port. The record gives it as *host_port*.

After an upgrade of jailexec, you can list and stop the sessions that the earlier build started. Any other use of them
is an error that says so.

# OPTIONS IN A SESSION

The first command decides how the jail is built: the profile, the policy files, the limits, the workspace, the network,
the image, the variables that are passed in, and the agent's id. A later command may repeat those options or leave them
out. It fails, and names the option, if it gives a different value, or if the content of a policy file or of a passed
variable has changed.

These may differ from command to command:

- the input and output options, *--language*, *--approve*, *--justification* and *--ledger*;
- *--timeout*, if it is lower than the session's;
- *--start-in*. On the first command it sets the session's folder. On a later command it holds for that command only.

A session cannot use *--apply* or the profile *auto*.

"jailexec check --session _name_" judges code as if it ran in the session: from its current folder, and with the modules
that its interpreter has imported. It starts no session. The check does not know the values of the session's shell
variables, but each program is judged again with its real arguments when it starts; see *jailexec-check*(7).

# THE WORKSPACE

If the workspace is copy-on-write (*cow*), the session's changes go to the sandbox that has the session's name, unless
*--sandbox* names another. You can use "sandbox diff" and "sandbox apply" while the session runs; see
*jailexec-sandbox*(7).

You can also edit the workspace while the session runs. The next command sees your edits, and they are not reported as
its changes. A new secret, such as a _.env_ file, is hidden before the next command starts. *jailexec-guards*(7) says
what a job that is already running can still read.

# THE SHELL

Each command runs in a new bash, which starts with the state that earlier commands saved. So a command cannot break the
session, its output has no prompts or markers, and several commands can run at once.

[[ *Lasts*
:[ *Does not last*
|  the folder, and the stack of pushd
:  "set" options, such as -e, -x and pipefail
|  variables and arrays, exported or not
:  traps, ulimit, and open descriptors
|  functions, aliases, and "shopt" options
:  $! and %1; keep an id in a variable instead
|  the umask, and $?
:  whatever a command changes that runs on as a job

The state is saved when the command ends, also if it ends by "exit", "set -e", a timeout or Ctrl-C. If a command exits
inside a function, the function's local variables stay set, except those that hide an outer variable.

In these cases the state is not saved, the session keeps the earlier state, and the result warns:

- bash is killed, or replaced by "exec";
- "set -e", a timeout or Ctrl-C ends a command that has set its own trap on EXIT;
- the state is over 4 MiB.

When commands overlap, each saves only what it has changed. If two change the same variable, the command that ends last
wins. All functions are saved as one unit, and so are all aliases. A session's first command saves the umask, the
"shopt" options and bash's own variables even if it has not changed them.

A script that you name as _FILE_ changes the state too, as if it were sourced. To keep it apart, run "bash _FILE_".

Each connection and each refused host name goes into the record of the command that caused it. The exception is a
program built on musl, which asks for names without connecting its socket. Its refused names are in no record.

A program that you name after *--* starts in the session's folder, with the exported variables. If that folder has been
removed, the session goes back to the workspace and says so.

# JOBS

A _job_ is a process that keeps running after its command has returned a result. A job begins when:

- you give *--background*. The command returns at once with the status *ok*, and the job's stdin is empty;
- a command leaves processes behind, as in "server &";
- under MCP, a command runs for longer than its *wait* argument.

The result gives the job's id as *job*. From then on the job's output goes to its log, and never into another command's
result. When the job ends, a record of type *job* gives its status, files, programs and violations.

A job has no timeout, unless its own command asked for a timeout below the session's. A session runs at most 128
commands and jobs at once.

# PYTHON AND NODE

A session keeps one interpreter for each language, as a notebook does. The code of one command is a _cell_. Name the
language, because a line such as "rows" is also valid bash.

```
$ jailexec --session data --raw --language python -c 'rows = [3, 1]'
$ jailexec --session data --raw --language python -c 'sorted(rows)'
[1, 3]
```

*Values and pictures*
	The result gives the cell's last expression as *value*, up to 1 MiB, and *--raw* prints it. Matplotlib's figures,
	and objects that can show themselves as a picture, come as *images*.

*The language*
	"await" works at the top level. An error or an "exit" ends only the cell. Modules are not reloaded when their files
	change, and there are no IPython magics. In Node, a later cell may declare a name again, and a cell waits for its
	timers but not for a server that it started.

*The shell's variables*
	The interpreter starts with the shell's exported variables, so activate a venv before the first cell. After that,
	the shell and the interpreter share only the current folder.

*One cell at a time*
	The cells of one language run in turn. While a cell is running on as a job, the next cell is refused. A cell with
	*--background* or a terminal gets a new interpreter of its own, which lacks the earlier cells' variables.

*Interruptions*
	A timeout or Ctrl-C interrupts the cell, and the interpreter keeps its variables. The variables are lost if the cell
	has not stopped two seconds later, if the interpreter exits, or if it is killed for passing a limit. That result or
	the next then has a warning.

*Between cells*
	Threads and timers keep running. Their output goes to the log of a job named *python* or *node*, and any use of
	files, programs or the network gets a record of type *job*. "session kill _name_ python" ends the interpreter.

# LIMITS

The limits on memory, processes and disk hold for the session as a whole. When the session passes one of them, jailexec
kills the command or job that uses the most of that resource, and the session goes on. For the disk, that is the one which
has written the most of late, to files or to anything else.

The timeout and the limit on CPU time hold for each command. A job's CPU time is bounded only by the cores of *--cpu*
and by the agent's quota.

For quotas, trust and the ledger, each command is one run; see *jailexec-ledger*(7). A job's CPU time is added to the
run that started it. A job lowers trust only by a violation or by passing a limit, and does not count toward the quota
*at-once*.

A session's commands are not protected from each other: they share files, and can signal each other. If code must be
kept apart, give it a session of its own.

A session needs a seccomp listener of its own, so it cannot start inside another sandboxing tool that has one.

# WITHOUT NAMESPACES

Sessions also work where user namespaces are denied, in the isolation mode *landlock*. The usual differences of that
mode apply; see *jailexec-security*(7). In particular:

- Use $TMPDIR in place of _/tmp_.
- A server in the session listens on the host's loopback, whether or not you publish its port.
- With a *cow* workspace, "pwd" shows the path of a private copy, while the result's *cwd* has the workspace's path.
  A request's *cwd* and a file operation take either. In a command, the workspace's path leads to the host's files, without
  the session's changes, so use relative paths there.

# SEE ALSO

*jailexec*(1), *jailexec-records*(5), *jailexec-agents*(7), *jailexec-sandbox*(7), *jailexec-guards*(7)
