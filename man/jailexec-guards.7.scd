jailexec-guards(7)

# NAME

jailexec-guards - how jailexec hides secrets, and protects files that the host runs later

# DESCRIPTION

A project folder holds two kinds of file that need protection from the jailed code, the _payload_. A _mask_ hides a
secret, such as _.env_. A _guard_ stops changes to a file that your shell, git or agent would run after the jail has
gone, such as a git hook.

```
$ echo KEY=1 > .env
$ jailexec --raw --profile build -c 'grep -rs KEY . || echo hidden'
hidden
$ jailexec --raw --profile build -c 'git config core.pager ./x'
jailexec: stopped /src/app/.git/config: the git setting core.pager
is not known to be harmless; the run's version is set aside as ...;
--include-hooks lets such a change stay
jailexec: hint: leave it to the operator
```

Masks and guards are on by default. These options adjust them:

[[ *--mask* _path_
:< hide this path too
|  *--ro* _file_
:  show this file, although it is a secret
|  *--guard* _path_
:  keep this path unchanged too
|  *--include-hooks*
:  turn off all guards except *--guard* and those on the policy files

The last sections of this page say what else of the host the jail shows: toolchains, and a repository above the
workspace. *jailexec-security*(7) lists what masks and guards do not cover.

# MASKS

The payload cannot read, change or move a masked file or folder, and git in the jail ignores it. jailexec masks:

- the names in the policy key *secret-files*, such as _.env_, _.ssh_, and the credentials of clouds and package
  managers;
- each *--mask* path, the policy files, and the state folder;
- any folder that it cannot list, because that folder might hold a secret.

## Files that need no mask

- _.env.example_ is not masked. Nor is a _.env_ that has exactly the content of the _.env.example_ beside it.
- A file that git tracks is not masked while git has its exact content, or while it holds what a payload wrote. Once
  you edit the file, it is masked, and the result says so. Untracked secrets beside it are always masked.

When jailexec does not watch a run's writes (see *--watch-files*), it cannot tell who edited a tracked secret during
that run. It takes the edit for the payload's, and so leaves the file unmasked.

## The search for secrets

Before a run, jailexec searches the workspace and each *--ro* and *--rw* folder, from the top down. It skips _.git_ and
the policy's *dependency-folders*, such as _node_modules_. The search stops, and the result warns, after 1,000 secrets
or after *mask-budget* entries, which is 30,000 by default.

jailexec remembers the secrets that it found before a payload could write to the folder. They stay masked even if the
payload adds so many files that a later search stops early.

# WHAT IS GUARDED

These are guarded in the workspace and in each *--rw* folder:

*Start-up files and agents' settings*
	At the top of the folder: the start-up files of bash, zsh and fish, _.envrc_, _.mcp.json_, _.vscode/tasks.json_,
	and the settings and hooks of Claude Code, Codex, Gemini, Cursor and opencode. If your home lies in the folder, or
	has links into it, your home's start-up files, autostart entries and systemd user units are guarded too.

*Git's hooks and settings*
	The hooks and settings of the folder's repository, of its submodules and of its linked work trees. This covers
	included files, the folder of *core.hooksPath*, and any repository in the folder that a remote points to.

	Every folder that the index lists as a submodule counts, because "git status" runs git there. Symbolic links in
	_.git_ are guarded, because git writes its logs and messages through them.

*Other repositories*
	The hooks and settings of a repository in any subfolder that existed, and was not empty, before the run. The search
	for secrets must have reached that subfolder. A repository in a folder that the run created is not guarded.

*--guard* _path_
	That path and everything below it, even if it does not exist yet. A *--rw* path below it stays writable.

*The system's policy file and your own*
	_/etc/jailexec_ and _~/.config/jailexec_ are guarded as if by *--guard*, because later runs obey the policies in
	them; see *jailexec-policy*(5).

*jailexec's own policy*
	The folders _/etc/jailexec_ and _~/.config/jailexec_, as if *--guard* named them. See *jailexec-policy*(5).

If a guarded path leads through symbolic links, each link is guarded, and so is the file at the end.

## Git settings that may change

Honest work changes _.git/config_, for example by adding a remote. jailexec therefore parses the file, and lets a
changed key stay if the key is known to be harmless:

- names and mail addresses, branches, submodules, colours, line ends, and how to pull and push;
- aliases for plain commands, such as "status -sb";
- a remote whose URL is http, https, ssh or git. A path is also accepted, but only in a repository's own settings;
- *core.worktree*, if it names the folder that the submodule is in.

Changes to other keys are taken back, while the harmless changes of the same run stay. The full list is in the source,
in _src/store/git/harmless.c_.

# HOW GUARDS WORK

In a sandbox, the payload may write to guarded files, because nothing reaches the workspace yet. *sandbox diff* names
each such change on stderr, and *sandbox apply* skips it.

In a folder that is written directly, jailexec uses two methods:

*Read-only mounts*
	Existing start-up files, agents' settings and _.git/hooks_ are mounted read-only. If a *--guard* path does not
	exist, an empty read-only folder holds its place while the command runs.

*Comparison after the command*
	A mount cannot protect a file that does not exist yet, or git's settings, which git replaces whole at each change.
	jailexec compares these files when the command ends. It _sets aside_ a forbidden version by moving it to
	_STATE/set-aside_, and restores the earlier version. If the state folder is on another file system, the forbidden
	version is renamed in place instead.

	The result has a violation for each such file, which says where the file went. The exit status is still the
	payload's. Without namespaces there are no mounts, so all guards work by comparison.

A confined process, the _cleaner_ (*jailexec-clean*), does the comparison, even if jailexec is killed. If the cleaner
dies, a new cleaner takes over, and the run ends with the reason *host*.

The comparison has two limits:

- It cannot tell who changed a file. If you add an unusual git setting while a jailed command runs in that folder, your
  setting is set aside too. A session can usually tell; see *IN A SESSION*.
- If a run leaves more than about half a million paths to compare, the run fails and says so. Until you have cleared
  the folder, later runs can write to it only with *--include-hooks*.

# IN A SESSION

A session renews its masks and guards for each command, so you can keep using your editor and git beside it. It learns
of changes through inotify, and does no work while nothing changes. If inotify's limits are reached, a result warns,
and the session looks at every file for each command.

*A command changes a guarded file*
	The change is set aside before the command's result is written, and the result has the violation. If commands
	overlap, each command that was changing files gets the violation.

*A job changes a guarded file*
	The change is set aside as soon as the job pauses, or when any command ends. The job's record has the violation,
	and the next result warns.

*You change a guarded file*
	Your version stays, and is guarded from then on. A repository that you clone is guarded from the next command on.

	The session knows that a change is yours if no command or job has a guarded file open for writing, and none
	created, opened for writing, renamed or removed any file within about 0.1 s of the change. A job that only serves
	requests or waits is therefore not in your way.

	Otherwise your unusual git setting or new start-up file is set aside. This happens while a build runs, while a job
	keeps computing after it has opened a file, and while a command that has used git still runs. With *--watch-files
	never*, it happens while any job runs.

*A secret appears, or you replace a protected file*
	Many editors save a file by replacing it, which removes its mask or its read-only mount. Before each command, the
	session restores those, and masks every new secret, even a secret that an earlier command created. If it cannot,
	the command is refused. A mask stays until the session ends or you replace the file.

	Without namespaces, a new secret in a writable folder gets a mask that stops only accidents. A new secret in any
	other folder cannot be hidden, so commands are refused until you move it away or stop the session.

*A --guard path does not exist*
	The empty folder holds its place only while a command, a job or an interpreter runs, and for one second more. To
	create a file there during that time, first remove the folder with *rmdir*.

A command or job that is already running can still:

- read a new secret until the next command starts, or without namespaces for as long as it runs;
- read a secret that you have replaced, or write to a read-only file that you have replaced, until the mount is
  restored. That takes about 0.1 s, or until the next command if the job is changing files. A result warns if the job
  may have written to the file;
- keep reading a file that it has open;
- change the mode of a guarded file that is not mounted read-only. The session takes that for your change.

If a session's cleaner dies, the session ends. A forbidden change from just before may then stay, and the result says
where to look.

# TOOLCHAINS

The jail shows each folder on your *PATH* read-only, so that a command runs the same program as outside. If another
program would run in its place, a warning names both programs and the flag that shows the right one. With *--image*, the
toolchains come from the image instead, and this section does not apply.

Programs need the files around them, so the jail also shows:

- the whole installation, if the folder belongs to a venv, conda, a JDK, Go, rustup or a version manager such as pyenv;
- otherwise only _lib_, _lib64_, _libexec_, _include_ and _share_ beside the folder;
- nothing more, if the folder lies directly in your home, as _~/bin_ does.

The search for secrets goes four levels deep in these folders. It skips headers, documents, packages and installed
versions.

*Symbolic links*
	The jail has the links that lead to a folder on *PATH*, to *JAVA_HOME* and to *GOROOT*. If a program on *PATH* is
	a link, the jail shows its target. The target's installation is shown too if the target lies in a _bin_ or in
	_node_modules_.

	A link that a payload could have made is not followed. This means a link in the workspace, in a *--rw* folder, or
	in a folder of programs inside another repository. An entry of *PATH* that leaves the workspace through a link is
	dropped, with a warning.

*Version managers*
	asdf, goenv, jenv, mise, nodenv, pyenv, rbenv, rustup, uv and Volta find your installed versions, and get the
	variables that choose a version. They cannot install more versions unless *--rw* opens their folder.

	Files that choose a version, such as _.tool-versions_, are copied in from your home and from the folders above the
	workspace. From mise's files only the choice of tools is copied, and not variables or tasks. In the jail, mise
	trusts every file.

*Venvs in the workspace*
	The search for secrets also finds venvs, and the jail shows the Python installation that each venv uses. If a venv
	does not lead to a real Python installation, or is a link to a hidden place, uv would take it for broken and delete
	it. jailexec therefore makes that venv read-only, and the result warns. A workspace that is itself a venv stays
	writable.

*pnpm*
	pnpm gets an empty store at the same path as your store, so that _node_modules_ stays valid inside and outside the
	jail. To share your real store, give *--rw* with its path. Without namespaces, pnpm works only that way.

# A REPOSITORY OUTSIDE THE WORKSPACE

The workspace may be a subfolder of a repository, a linked work tree or a submodule, so that git's files lie outside it.
On the profiles *dev*, *build* and *low*, git in the jail can then read the repository but not write to it. The policy
key *show-history* controls this.

To let git write, give *--rw* with the top of the work tree, and for a linked work tree also with the main _.git_. When
git fails for this reason, the result's hint names these flags.

- The jail gets the objects and the branches, and so everything that was ever committed or staged.
- It gets only the harmless settings of the repository, with credentials removed from URLs.
- It gets no hook, no reflog, and no file of the work tree outside the workspace. "git status" reports only on the
  workspace, and skips submodules.
- A repository that contains your home is not shown. Nor is a repository that the workspace's _.git_ points to, unless
  that repository also points back to the workspace.

Without namespaces, git cannot list the folders above the workspace. It then finds untracked files only when it is given
a path, as in "git status .". In a *cow* copy of a subfolder it finds no repository at all.

# A WORKSPACE BEHIND A LINK

If *PWD*, *HOME* or *--workspace* reaches the workspace through a symbolic link, the jail has that link too. Both paths
work, and the policy's rules treat them alike.

# FILES

_STATE_ is the state folder, by default _~/.local/state/jailexec_.

_STATE/set-aside_
	The files that were set aside, in one folder for each run. Each file's name is a number and its path, as in
	_1-.git\_config_. jailexec never removes them.

_STATE/masks_
	The paths of the secrets that were found, and hashes of the tracked secrets that a payload edited.

# SEE ALSO

*jailexec*(1), *jailexec-sandbox*(7), *jailexec-sessions*(7), *jailexec-security*(7)
