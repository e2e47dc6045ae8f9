jailexec-agents(7)

# NAME

jailexec-agents - the MCP server, tasks and hooks of jailexec

# MCP

*jailexec mcp* [_option_...] serves the Model Context Protocol on stdin and stdout: the
revisions 2024-11-05 to 2025-11-25 after *initialize*, and 2026-07-28. Its options are
the ceiling, and a tool's arguments only tighten it. *--jobs* calls run at once, 32 by
default. *--audit-fd* gets the records.

A message is at most 64 MiB, with 250,000 JSON values and 2,048 levels of nesting. One
that is larger, or cannot be read, gets an error with its id; in a batch, each of the first
1,024 does. That takes an id of at most 8 KiB, in UTF-8. An answer to a question that
cannot be read counts as no.

*execute_os_command*(command, agent_id, justification, timeout = 30, require_approval = true)
	Returns *status*, *stdout*, *stderr*, *exit_code*, *risk_score*, *session_id*, and the rest as
	in a *result* record. A refusal, a kill and a timeout are tool errors, with the hint.
	*agent_id* is a claim.

*execute_code*(code, language), *run_tests*(path)
	The same. *run_tests* picks npm, cargo, go, make, pytest, unittest or "node --test" by
	the files that are there. It needs more than the profile *high* allows.

	The two execute tools also take *cwd*, the folder to start in; *tty*, which gives the
	payload a terminal; and *session_id* and *wait*, for which see *Sessions*.

*read_file*(path, first_line = 1, lines)
	A file of up to 16 MiB, with the payload's view and rights, judged as "cat _path_". Text is
	*data*, at most 1 MiB a call, with *total_lines*. A picture is image content. Anything else is
	*data_base64*, for up to 3 MiB. A failure is a tool error, with *errno*.

*write_file*(path, data or data_base64)
	Creates or replaces a file, and makes its folders. It is judged as "tee _path_".

*check_code*(code, language)
	The *verdict* and the *findings*. Nothing runs.

*execute_task*(task_description, agent, files, timeout = 600, yolo_level = 3, wait = 25)
	Only with *--tasks*; see *TASKS*. Each file has a *path* and a base64 *content*. Returns
	*session_id*, *status* (*running*, *completed*, *failed* or *timeout*), *output*, *files_created*,
	*files_modified*, *files_deleted* and *duration_seconds*. After *wait* seconds it returns *running*.

*get_sandbox_status*(session_id, wait = 0)
	The same again.

*download_files*(session_id, paths, offset)
	Regular files that were created or changed, in base64, with secrets blanked. A call
	gives 3 MiB; then *remaining* and *next_offset* say how to go on.

*cleanup_sandbox*(session_id)
	Ends what runs there, and deletes the sandbox. If it has an apply to undo, that stays.

A result's text is its structured content as JSON, in at most 16 KiB. Past that, or past
100 files, the text has *files_by_folder* in place of the files, the start and the end of long
output, and the first items of other lists; *cut* says which. The structured content is not
shortened with it. The text of *download_files* is always whole.

An *ask* verdict goes to the person through elicitation, with the code. Only a yes to
that very call lets it run. It is refused if the client cannot ask, or if
*require_approval* is false.

A connection has one sandbox, so _/tmp_, the home and the changes to the workspace last
from call to call, and calls that overlap see the same files. The workspace keeps its
profile's mode. When the client goes, all calls and tasks are ended. A sandbox with
changes or an apply to undo then stays, for *jailexec sandbox*, and is named on stderr; the
others are dropped. With *--sandbox* it has your name and always stays. With *--apply* each
successful call is applied, and calls take turns.

## Sessions

In a session, *cd*, variables, servers and the data of Python and Node last from call to
call; see *jailexec-sessions*(7). Each tool that runs, checks, reads or writes takes a
*session_id*. Approval, cancellation and progress work as without one.

*start_session*()
	Returns a *session_id*. A connection can have 8 at once. It is refused under *--apply* and
	*--sandbox*, since a session has a sandbox of its own.

*execute_os_command*(..., session_id, wait), *execute_code*(..., session_id, wait)
	A result also has *cwd*, and for Python and Node the last expression as *value*. With *wait*,
	stdin stays open. A command that outlasts *wait* seconds returns the status *running*, its
	output so far and a *job_id*, and goes on. Only a *timeout* that the call gave still holds
	for it; without one, the wait ends before the operator's timeout would. A command that
	leaves processes behind also returns a *job_id*. While a cell is a job, its interpreter takes
	no other.

*write_stdin*(job_id, data, eof = false, wait = 5)
	Sends input, or without *data* only looks. Returns the new *output*, with stdout and stderr
	together, and *running*; at the job's end also *exit_code* and the rest of its record. It
	returns when the job has ended, when output has come and paused for 0.25 s, or after *wait*
	seconds. "\\u0003" alone is Ctrl-C and "\\u0004" is Ctrl-D, also without a terminal. Input is
	neither checked nor recorded; the jail and the gate hold for what the job does with it.

*stop_job*(job_id)
	Kills the job with all its processes, and returns the same.

*stop_session*(session_id)
	Ends it. *removed* is false if its sandbox stays.

A cell's plots are image content: PNG, JPEG, GIF or WebP, up to 3 MiB in a result. A warning
tells of any that is left out.

A session has its own _/tmp_ and home. With a *cow* workspace it starts from the real folder,
and its changes go to the sandbox that its *session_id* names; other sessions, and calls
without one, do not see them. *get_sandbox_status*, *download_files* and *cleanup_sandbox*
take that id. A sandbox with changes outlasts its session, is named on stderr, and is applied
with "jailexec sandbox apply _session_id_".

*jailexec mcp --session* _name_ runs the calls that name no session in that one, and starts it
unless it lives. The client cannot end it. A client reaches no other session than that and
its own, and only the jobs that it has started. The server ends the sessions that it has
started when it ends, even by SIGKILL. They are never idle before that.

# TASKS

```
export ANTHROPIC_API_KEY=...
jailexec task "summarise this table in summary.txt" sales.csv
```

This copies the files and folders, up to 1 GiB, into a fresh sandbox, and lets an agent's
program work there unattended. It shows what the agent says. What the agent created or
changed goes into a new folder: _results_, _results-2_, or *--output*. Its commits go there as
a git bundle for each repository, and what it deleted is named. Links, unfinished files and
those that your tools would run unasked go to _STATE/set-aside_ instead. Your own files stay
as they are.

A task runs under the profile *task* and the policy files. Of the MCP server's other
options it keeps *--ro*, *--mask*, *--env*, *--secret*, *--credential*, *--allow-http*, *--deny-host*,
*--allow-private*, *--lend-socket*, *--isolation* and *--layer*.

[[ 1
:[ reads the files, and is lent no socket
|  2
:  also writes them
|  3
:  also has the public network, and so can install packages into its home
|  4
:  as 3, with the rules only audited; over MCP it needs *--max-level 4*

At every level the agent reaches its model's host and the policy's allowed hosts, and the
jail holds. The agent has only a stand-in for its key, which the relay replaces in requests to the model's
hosts; see *jailexec-credentials*(7). So it can use the key, but not take it away. For a host that
only the agent's own settings name, add *--credential* _KEY_=_HOST_.

*--secret* _KEY_ hands the key itself over, for an agent that signs with it or puts it in a URL. From level 3
that agent could send it anywhere. The same happens, with a warning, where the relay could not replace a stand-in:

- an endpoint is plain HTTP and not loopback, or is https://localhost;
- the key has no host, or one that is a range or a name without a dot;
- the key is shorter than 8 bytes, or the isolation is *none*.

A key that *--credential* names is never handed over.

An agent is a policy section. *claude-code* and *opencode* are built in, and need a key in
the environment, as your own login is not shown to them. The default is the first that is
installed.

```
[task my-agent]
argv = my-agent --unattended
key = MY_API_KEY api.example.com
endpoint = MY_BASE_URL
```

*argv*
	Words, without quotes. The description goes to stdin, or in place of the word {task}.

*key*
	A variable, and the hosts that it is for; one a line. Each that is set becomes
	a credential for those hosts. At least one must be set. Among the hosts, $_NAME_ is an endpoint for this key alone.

*endpoint*
	Variables that may hold a URL of the model. Each is passed in, and its host gets every key.
	http://localhost is passed in as http://127.0.0.1.

The other keys are those of [agent] in *jailexec-policy*(5), such as *env*, *allow-host* and
*timeout*.

# HOOKS

*jailexec hook* *claude-code*|*codex*|*gemini* [_option_...] is that client's before-tool
hook; *jailexec-recipes*(7) has the settings. It refuses what the policy denies, and
rewrites the rest to run under "jailexec --raw" with the same options. Unless you choose
otherwise, that is the profile *dev*, and the workspace is the
folder that the client was started in.

The hook jails the shell tool, and Claude Code's Monitor. It refuses any other tool whose
input has a *command* or a *cmd*, except Codex's apply_patch and the tools of an MCP server
named jailexec. To let such a tool through, leave it out of the matcher. A matcher that
names only the shell tool leaves Monitor on the host. No hook sees the commands in Claude
Code's skills, so the recipe turns them off with *disableSkillShellExecution*. The client's
own file tools are not jailed.

These clients run the command when a hook fails, so every failure is answered as a
refusal. The "|| exit 2" of the recipes covers a jailexec that is missing or was killed.

Claude Code asks the person about an *ask* verdict. Codex and Gemini get a refusal for
that. Codex skips a hook silently until you trust it with /hooks, and its own sandbox
must be off, so that jailexec can build one. Gemini loads hooks only in a trusted folder.

## Conversations

The commands of one conversation, its subagents' too, share one session; see
*jailexec-sessions*(7). The shell's variables and functions, _/tmp_, the home and processes in
the background last from one command to the next. So a venv stays active, and a server that
one command starts answers the next.

The session ends with the client's SessionEnd event, if the hook is set for that too, and with
Claude Code's process. Otherwise it ends after *--idle*, 30 minutes by default, without a
command. A command that the client runs in the background keeps it from being idle; a process
that was left behind with "&" does not.

When the policy, the hook's options, the set of Claude Code's worktrees or jailexec itself
has changed, the next command starts a new session. What runs in the old one goes on under the
old policy until that session ends. The first command in a new session says on stderr that the
earlier state is not there, as it does after an idle end.

Each command gets a jail of its own:

- with *--no-session*, or if the client sends no *session_id*;
- with the profile *auto*, which chooses for each command;
- with a *cow* workspace, *--sandbox*, *--apply* or *--publish*, as a session would keep the layer or
  the port from the next conversation;
- under Gemini, while a writable folder is on its PATH;
- if the session cannot be started. The command then says why on stderr.

With *--session* _name_, all conversations use that session, and it ends only when it is idle or
stopped. That is the way to have both a session and *--publish* or a *cow* workspace. If the policy
has changed, the session is stopped and started again. One that has another workspace is
left alone, and the command gets a jail of its own.

*Folder*
	Under Claude Code a *cd* lasts if the command succeeds, and the client knows of it. After
	a *cd* out of the workspace, the next command starts at its top. It does not last without a
	session, or if PATH has a relative entry. Codex and Gemini name the folder of each command.

*Timeout*
	A command that the client runs in the background, or for which Claude Code's model has
	set a timeout, is the client's to end; jailexec allows it 24 hours. Codex and the shell
	prefix do not tell, so there every command gets that under the profile *dev*. Other commands
	have the profile's timeout. One that you set, by *--timeout* or in a policy, holds for all.

*The client's files*
	The client's file tools write to the host's _/tmp_, which is not the jail's. When Claude
	Code's Write does so, the hook tells the model that commands cannot read the file. With
	any client, a command that fails for such a file names it in a hint. *--ro* or *--rw* shows a
	folder to both.

## The client's own rules

The hook returns two lines. The shell never gets past the first. The second is there for
the client's deny and ask rules, which go on matching the model's command.

```
exec /usr/bin/jailexec --raw ... -c 'make test' || exit 125
make test
```

Where a *cd* is to last, the first line has no exec, and ends in "; 'exit'; exec false".

Allow rules for single commands do not match this, so a client asks about each command
unless its whole shell tool is allowed. For Claude Code, see *Shell prefix*.

Claude Code matches a rule that spans commands, such as "Bash(curl \* | sh)", only from
the start of the text. The hook therefore applies those itself, from the user's, the
project's and the managed settings files. It does not see such a rule on the client's
command line.

A command is at most 100 KiB. One of more than about 4 KiB is handed over in a file in
the folder _commands_ of the state folder. A later one removes it after a week.

## Guarded settings

A jailed command cannot create, change or redirect what its client reads, in the folder
where the client was started, in those above it, and in the home:

[[ Claude Code
:[ _.claude_, _.mcp.json_, _~/.claude.json_
|  Codex
:  _.codex_
|  Gemini
:  _.gemini_, _.env_

The same goes for jailexec's own program, and for the name _jailexec_, and with Gemini
_bash_, in each writable folder of the client's PATH, such as an active _.venv/bin_. A client
also runs git and other programs from there, so keep such folders off its PATH if you can.
With one on it, Gemini has no session, and cannot start a command while another runs in the background.

Each of these is passed as *--guard*; see *jailexec-guards*(7). While a command or its session lives, an empty
folder holds the place of a missing one, and the folders above it cannot be removed.
Without namespaces a change is undone only when the command ends, and Claude Code can
obey it before that.

The worktrees in _.claude/worktrees_ stay writable, but for their own settings. Only
Claude Code itself can add or remove one.

Settings in other subfolders are not guarded. They take effect if you start a client
there. Claude Code also loads skills from a subfolder's _.claude_ once it reads a file
there, and runs a skill's hooks on the host. It asks before it uses such a skill, unless
you have allowed the Skill tool.

## Shell prefix

*jailexec shell-prefix* [_option_...] *--* _line_ is for Claude Code's
CLAUDE_CODE_SHELL_PREFIX, through the script in *jailexec-recipes*(7). The client first
applies all its rules, allow rules too, to the model's own command. The command then runs
with the defaults, the guards and the session of the hook. Use the hook or the prefix, not both.

It covers Bash, Monitor and the commands in skills. An *ask* verdict is a refusal. Your
aliases and shell functions are not loaded.

Claude Code also starts your hooks and MCP servers through the prefix, and marks them in
the variable AI_AGENT. Those run on the host. Any other line is refused with status 2, so
a version of the client that writes its lines differently runs nothing.

# WHAT WAS TRIED

The tests drive the server with the official clients, @modelcontextprotocol/sdk 1.32 and
@modelcontextprotocol/client 2.6. "make test-agents" runs opencode 1.19 and Claude Code
2.1 as tasks, the hooks in Claude Code 2.1, Codex 0.177 and Gemini CLI 0.72, and the shell
prefix. It compares each client's rules with and without jailexec. All of them run
against a scripted model, and without a terminal, but for Claude Code inside *--tty*. No real model has been tried, and
Claude Code's question to the person only against its documents.

# SEE ALSO

*jailexec*(1), *jailexec-guards*(7), *jailexec-recipes*(7), *jailexec-sandbox*(7)
