jailexec-agents(7)

# NAME

jailexec-agents - connect an AI agent to jailexec: the MCP server, hooks and tasks

# DESCRIPTION

jailexec can serve an agent as an MCP server, jail the shell commands of a coding agent through a hook, or run a whole
agent in the jail as a task. For example, these settings give an MCP client tools that run code in a jail:

```
{"mcpServers": {
  "jailexec": {"command": "jailexec", "args": ["mcp"]}
}}
```

[[ *Command*
:< *Use it when*
|  jailexec mcp
:  any MCP client needs tools that run code and read or write files
|  jailexec hook
:  you work with Claude Code, Codex or Gemini CLI, and want its shell commands jailed
|  jailexec shell-prefix
:  you want the same for Claude Code, and rely on its allow rules
|  jailexec task
:  an agent should do one job unattended, on copies of your files

*jailexec-recipes*(7) has the settings for each client. On this page, the _operator_ is you, who starts jailexec, and
the _payload_ is the code that runs in the jail.

# THE MCP SERVER

*jailexec mcp* [_option_...] serves the Model Context Protocol on stdin and stdout. The options and the policy set the
most that a call may do; a tool's arguments can only ask for less. *--jobs* sets how many calls run at once, 32 by
default. The audit records go to the descriptor of *--audit-fd*.

## Tools

*execute_os_command*(command, agent_id, justification, timeout = 30, require_approval = true)
	Runs a shell command. Returns *status*, *stdout*, *stderr*, *exit_code*, *risk_score*, *session_id*, and the other
	keys of a *result* record; see *jailexec-records*(5). A refusal, a kill and a timeout are tool errors, which include
	the hint. *agent_id* is recorded as the client's claim, and selects no policy.

*execute_code*(code, language, justification, timeout)
	Runs bash, Python or Node code, and returns the same keys.

	Both execute tools also take *cwd*, the folder to start in, and *tty*, which gives the payload a terminal. For their
	arguments *session_id* and *wait*, see *Sessions*.

*run_tests*(path, justification, timeout)
	Runs a project's tests, and returns the same keys. It chooses npm, cargo, go, make, pytest, unittest or
	"node --test" from the files that it finds. It does not work on the profile *high*.

*read_file*(path, first_line = 1, lines)
	Reads a file of up to 16 MiB, with the payload's view and rights. The policy judges the call as "cat _path_". Text
	comes as *data*, at most 1 MiB a call, with *total_lines*. A picture comes as image content. Any other file comes as
	*data_base64*, up to 3 MiB. A failure is a tool error, with *errno*.

*write_file*(path, data or data_base64)
	Creates or replaces a file, and creates its folders. The policy judges the call as "tee _path_".

*check_code*(code, language)
	Returns the *verdict* and the *findings*, and runs nothing.

*execute_task*(task_description, agent, files, timeout = 600, yolo_level = 3, wait = 25)
	Runs a whole agent; see *TASKS*. The server offers this tool only with *--tasks*. Each file has a *path* and a
	base64 *content*. Returns *session_id*, *status* (*running*, *completed*, *failed* or *timeout*), *output*,
	*files_created*, *files_modified*, *files_deleted* and *duration_seconds*. If the task takes longer than *wait*
	seconds, the call returns *running* and the task goes on.

*get_sandbox_status*(session_id, wait = 0)
	Returns the same keys as *execute_task*, as they are now.

*download_files*(session_id, paths, offset)
	Returns the regular files that were created or changed, in base64, with secrets blanked. One call gives at most 3
	MiB; *remaining* and *next_offset* say how to fetch the rest.

*cleanup_sandbox*(session_id)
	Ends whatever runs in that sandbox, and deletes the sandbox. An apply that can still be undone is kept.

## Approval

When the policy's verdict is *ask*, the server shows the code to the person through MCP elicitation. The call runs only
if the person says yes to that very call. It is refused if the client cannot ask, if its answer cannot be read, or if
*require_approval* is false.

## What lasts between calls

Each connection has one sandbox (see *jailexec-sandbox*(7)). So _/tmp_, the home and the changes to the workspace last
from call to call, and overlapping calls see the same files. The workspace keeps the mode of its profile.

When the client disconnects, all calls and tasks are ended. A sandbox stays if it holds changes or an apply that can be
undone, and its name is printed on stderr. Other sandboxes are dropped.

With *--sandbox*, you name the connection's sandbox, and it always stays. With *--apply*, each successful call is
applied to the workspace, and calls run one at a time.

## Sessions

In a session, the current folder, variables, servers and the data of Python and Node also last from call to call; see
*jailexec-sessions*(7). Every tool that runs, checks, reads or writes takes a *session_id*. Approval, cancellation and
progress work as they do outside a session.

*start_session*()
	Returns a *session_id*. A connection can have 8 sessions at once. The call is refused under *--apply* and
	*--sandbox*, because each session needs a sandbox of its own.

*execute_os_command*(..., session_id, wait), *execute_code*(..., session_id, wait)
	The result also has *cwd*. For Python and Node it has the last expression as *value*, and plots as image content:
	PNG, JPEG, GIF or WebP, up to 3 MiB in all. A warning reports any plot that is left out.

	With *wait*, stdin stays open. A command that runs longer than *wait* seconds goes on as a _job_, and the call
	returns the status *running*, the output so far and a *job_id*. The job has a timeout only if the call gave one.
	If the call gave none, the wait is cut short so that the operator's timeout does not end the command first.

	A command that leaves processes behind also returns a *job_id*. While Python or Node code runs as a job, that
	interpreter accepts no other code.

*write_stdin*(job_id, data, eof = false, wait = 5)
	Sends input to a job, or without *data* only polls it. Returns *running* and the new *output*, with stdout and
	stderr together. Once the job has ended, it also returns *exit_code* and the rest of the job's record. The call
	returns when the job ends, when output has come and paused for 0.25 s, or after *wait* seconds.

	"\\u0003" alone is Ctrl-C and "\\u0004" is Ctrl-D, even without a terminal. Input is neither checked nor recorded,
	but the job stays in the jail, and each program that it starts is still judged.

*stop_job*(job_id)
	Kills the job with all its processes, and returns the same keys as *write_stdin*.

*stop_session*(session_id)
	Ends the session. *removed* is false if its sandbox stays.

Each session has its own _/tmp_ and home. With a copy-on-write (*cow*) workspace, it starts from the real folder, and
its changes go to a sandbox that is named after its *session_id*. Other sessions, and calls outside a session, do not
see those changes. *get_sandbox_status*, *download_files* and *cleanup_sandbox* take the same id. A sandbox with changes
outlasts its session and is named on stderr; apply it with "jailexec sandbox apply _session_id_".

With *jailexec mcp --session* _name_, calls that name no session run in the session _name_. The server starts that
session if it is not running, and the client cannot end it.

A client can reach only that session, the sessions that it has started, and the jobs that it has started. Sessions that
the server has started never end for being idle. They end when the server ends, even by SIGKILL.

## Protocol and size limits

The server speaks the revisions 2024-11-05 to 2025-11-25 after *initialize*, and the revision 2026-07-28.

A message may have 64 MiB, 250,000 JSON values and 2,048 levels of nesting. A larger or unreadable message gets an
error with its id, provided that the id is UTF-8 of at most 8 KiB. In such a batch, each of the first 1,024 messages
gets an error.

A result's text is its structured content as JSON, limited to 16 KiB. If it would be longer, or would list more than 100
files, the text is shortened: *files_by_folder* replaces the files, long output keeps its start and end, and other lists
keep their first items. The key *cut* says what was shortened. The structured content itself is not shortened, and
neither is the text of *download_files*.

# HOOKS

*jailexec hook* *claude-code*|*codex*|*gemini* [_option_...] is a hook that the client calls before it uses a tool. The
hook refuses a command that the policy denies, and rewrites any other command to run under "jailexec --raw" with the
hook's options. By default the profile is *dev*, and the workspace is the folder in which the client was started.

[[ *Client*
:[ *An ask verdict*
:< *Before it works*
|  Claude Code
:  asks the person
:  Set *disableSkillShellExecution*, because no hook sees the commands in skills.
|  Codex
:  is a refusal
:  Trust the hook with /hooks, or Codex silently skips it. Turn Codex's own sandbox off, so that jailexec can build one.
|  Gemini
:  is a refusal
:  Trust the folder, or Gemini loads no hooks.

The hook jails the client's shell tool, and Claude Code's Monitor. It does not jail the client's own file tools.

The hook refuses any other tool whose input has a *command* or a *cmd*, except Codex's apply_patch and the tools of an
MCP server named jailexec. To let such a tool through, leave it out of the hook's matcher. Beware that a matcher that
names only the shell tool leaves Monitor running on the host.

These clients run the command if a hook fails, so the hook answers every failure of its own as a refusal. The "|| exit
2" in the recipes does the same when jailexec is missing or is killed.

## Conversations

All commands of one conversation, including those of its subagents, share one session; see *jailexec-sessions*(7). Shell
variables and functions, _/tmp_, the home and background processes last from one command to the next. So a venv stays
active, and a server that one command starts can answer the next command.

The session ends:

- at the client's SessionEnd event, if you have set the hook for that event too;
- when Claude Code's process ends;
- after *--idle* without a command, which is 30 minutes by default. A command that the client runs in the background
  keeps the session alive, but a process that was left behind with "&" does not.

The next command starts a new session if the policy, the hook's options, the set of Claude Code's worktrees or jailexec
itself has changed. Whatever runs in the old session goes on under the old policy until that session ends. After such a
change, and after an idle end, the first command says on stderr that the earlier state is gone.

There is no session, and each command gets a jail of its own:

- with *--no-session*, or if the client sends no *session_id*;
- with the profile *auto*, which chooses a profile for each command;
- with a *cow* workspace, *--sandbox*, *--apply* or *--publish*, because one conversation's session would hold the
  sandbox or the port, and block the next conversation;
- under Gemini, while a writable folder is on its PATH;
- if the session cannot be started. The command then says why on stderr.

To have a session together with *--publish* or a *cow* workspace, give the hook *--session* _name_. All conversations
then share that session, which ends only when it is idle or you stop it. If the policy has changed, the session is
restarted. If the session belongs to another workspace, it is left alone, and the command gets a jail of its own.

## The current folder

Under Claude Code, a *cd* lasts if the command succeeds, and the client learns the new folder. After a *cd* out of the
workspace, the next command starts at the top of the workspace. A *cd* does not last without a session, or if PATH has a
relative entry. Codex and Gemini name the folder for each command.

## Timeouts

A timeout that you set, with *--timeout* or in a policy, holds for every command. Otherwise a command gets the profile's
timeout, except in these cases, where jailexec allows 24 hours and leaves it to the client to end the command:

- the client runs the command in the background;
- Claude Code's model has set a timeout for the command;
- the profile is *dev*, and the command comes from Codex or the shell prefix, which do not say how it is run.

## The client's files in /tmp

The client's file tools write to the host's _/tmp_, and the jail has its own. When Claude Code's Write tool writes
there, the hook tells the model that commands cannot read the file. With any client, a command that fails for lack of
such a file gets a hint that names the file. To share a folder between the tools and the commands, use *--ro* or *--rw*.

## The client's own rules

The rewritten command has two lines. The shell never gets past the first line. The second line repeats the model's
command, so that the client's deny and ask rules still match it.

```
exec /usr/bin/jailexec --raw ... -c 'make test' || exit 125
make test
```

When a *cd* must last, the first line has no exec, and ends in "; 'exit'; exec false".

The client's allow rules for single commands do not match this text. So the client asks about each command, unless you
allow its whole shell tool. For Claude Code, *THE SHELL PREFIX* avoids that.

Claude Code matches a rule that spans several commands, such as "Bash(curl \* | sh)", only at the start of the text. The
hook therefore applies such rules itself. It reads them from the user's, the project's and the managed settings files,
and cannot see a rule on the client's command line.

A command may have up to 100 KiB. A command of more than about 4 KiB is passed in a file, in the folder _commands_ of
the state folder. The hook removes such files after a week.

## Guarded settings

A command that could change the client's settings could turn the hook off. So a jailed command cannot create, change or
redirect these paths in the client's start folder, in the folders above it, or in the home:

[[ Claude Code
:< _.claude_, _.mcp.json_, _~/.claude.json_
|  Codex
:  _.codex_
|  Gemini
:  _.gemini_, _.env_

jailexec's own binary is guarded too. So is the name _jailexec_, and under Gemini the name _bash_, in each writable
folder on the client's PATH, such as an active _.venv/bin_. The client also runs git and other programs from its PATH,
and those are not guarded, so keep writable folders off its PATH if you can. With such a folder on its PATH, Gemini has
no session, and cannot start a command while another runs in the background.

The hook passes each of these paths as *--guard*; see *jailexec-guards*(7). While a command or its session lives, an
empty folder holds the place of a missing path, and the folders above it cannot be removed. Without namespaces, a change
is taken back only when the command ends, and Claude Code may obey the changed setting before then.

The worktrees in _.claude/worktrees_ stay writable, except for their own settings. Only Claude Code itself can add or
remove a worktree.

Settings in other subfolders are not guarded, and take effect if you start a client there. Claude Code also loads skills
from a subfolder's _.claude_ once it reads a file in that subfolder, and runs a skill's hooks on the host. It asks
before it uses such a skill, unless you have allowed the Skill tool.

# THE SHELL PREFIX

The shell prefix is an alternative to the hook for Claude Code; use only one of them. Claude Code first applies all its
rules, including allow rules, to the model's own command. It then passes the command to
*jailexec shell-prefix* [_option_...] *--* _line_, which uses the hook's defaults, guards and session. Set it up with
CLAUDE_CODE_SHELL_PREFIX and the script in *jailexec-recipes*(7).

- It covers Bash, Monitor and the commands in skills.
- An *ask* verdict is a refusal.
- Your aliases and shell functions are not loaded.
- Claude Code also starts your hooks and MCP servers through the prefix, and marks them in the variable AI_AGENT. Those
  run on the host.
- A line of any other form is refused with status 2. So if a new version of the client writes its lines differently,
  nothing runs.

# TASKS

*jailexec task* copies files and folders, up to 1 GiB, into a fresh sandbox, and lets an agent work on them unattended.
It shows what the agent says. Your own files are never changed.

```
export ANTHROPIC_API_KEY=...
jailexec task "summarise this table in summary.txt" sales.csv
```

The files that the agent created or changed go into a new folder: _results_, _results-2_ and so on, or the folder of
*--output*. The agent's commits go there too, as one git bundle for each repository, and deleted files are listed.
Links, unfinished files, and files that your tools would run unasked go to _set-aside_ in the state folder instead.

A task runs under the profile *task* and your policy files. Over MCP, a task inherits only these other options of the
server: *--ro*, *--mask*, *--env*, *--secret*, *--credential*, *--allow-http*, *--deny-host*, *--allow-private*,
*--lend-socket*, *--isolation*, *--layer*, *--image* and *--root*.

## Levels

*--level*, or *yolo_level* over MCP, says how much the agent may do. At every level the agent stays in the jail, and can
reach its model's host and the hosts that the policy allows.

[[ *Level*
:< *The agent*
|  1
:  reads the files; *--lend-socket* has no effect
|  2
:  also writes the files
|  3
:  also has the public network, and so can install packages into its home; this is the default
|  4
:  as 3, but the policy's rules only report; over MCP this needs *--max-level 4*

## The model's key

The agent gets only a stand-in for its API key, and jailexec puts the real key into requests to the model's hosts; see
*jailexec-credentials*(7). So the agent can use the key, but cannot take it away. If the agent's own settings name
another host for the model, add *--credential* _KEY_=_HOST_.

*--secret* _KEY_ gives the agent the real key, which it needs if it signs requests or puts the key in a URL. From level
3 on, it could then send the key anywhere. The agent also gets the real key, with a warning, when a stand-in cannot
work:

- an endpoint is plain HTTP and not loopback, or is https://localhost;
- the key has no host, or its host is a range or a name without a dot;
- the key is shorter than 8 bytes, or the isolation mode is *none*.

The agent never gets the real value of a key that *--credential* names.

## Choosing an agent

The agents *claude-code* and *opencode* are built in. The default is the first of them that is installed, and *--agent*
chooses by name. They need an API key in the environment, because the jail does not show them your own login.

To add another agent, describe it in a policy file:

```
[task my-agent]
argv = my-agent --unattended
key = MY_API_KEY api.example.com
endpoint = MY_BASE_URL
```

*argv*
	The command, as words without quotes. The task's description replaces the word {task}, or else goes to stdin.

*key*
	A variable that holds a key, and the hosts that the key is for. Repeat the line for more keys. Each variable that is
	set becomes a credential, and at least one must be set. A host that is written $_NAME_ is the URL in that variable,
	and gets only this key.

*endpoint*
	Variables that may hold a URL of the model. Each is passed in, and its host gets every key. http://localhost is
	passed in as http://127.0.0.1.

The section also takes the keys of [agent] in *jailexec-policy*(5), such as *env*, *allow-host* and *timeout*.

# WHAT IS TESTED

The tests drive the MCP server with the official clients, @modelcontextprotocol/sdk 1.32 and
@modelcontextprotocol/client 2.6. "make test-agents" runs:

- opencode 1.19 and Claude Code 2.1 as tasks;
- the hooks in Claude Code 2.1, Codex 0.177 and Gemini CLI 0.72, and the shell prefix;
- each client's own rules, with and without jailexec, to compare them.

These tests use a scripted model; no real model has been tried. They run without a terminal, except for one that runs
Claude Code inside *--tty*. Claude Code's question to the person has been checked only against its documentation.

# SEE ALSO

*jailexec*(1), *jailexec-guards*(7), *jailexec-recipes*(7), *jailexec-sandbox*(7), *jailexec-sessions*(7)
