jailexec-guards(7)

# NAME

jailexec-guards - how jailexec hides secrets, and protects what the host runs later

# DESCRIPTION

A workspace holds two kinds of file that a payload should not have. *Masks* keep it
from reading secrets. *Guards* keep it from leaving something that your own shell, git
or agent would run after the jail has gone.

```
$ jailexec --raw --profile build -c 'git config core.pager ./x'
jailexec: stopped /src/app/.git/config: the git setting core.pager is not known
to be harmless; the run's version is set aside as ...; --include-hooks lets
such a change stay
```

*jailexec-security*(7) lists what neither of them covers.

# WHAT IS GUARDED

In the workspace, and in each *--rw* folder:

*Start-up files and agents' settings*
	At the top of the folder: the files of bash, zsh and fish, _.envrc_, _.mcp.json_, the
	settings and hooks of Claude Code, Codex, Gemini, Cursor and opencode, and
	_.vscode/tasks.json_. If your home lies in the folder, or links into it, its start-up
	files count too, with autostart entries and systemd's user units.

*Git's hooks and settings*
	Those of the folder's repository, its submodules and its linked work trees. That takes
	in included files, *core.hooksPath*, and a repository in the folder that a remote names.
	Any folder that the index lists as a submodule counts, as "git status" runs git there.
	So does a link in _.git_, because git writes its logs and messages through it.

*Other repositories that were there*
	The same, for a repository in any folder that was there, and not empty, before the
	run, if the search for secrets reached that folder. A repository in a folder that the
	run made is the payload's own.

*--guard* _path_
	That path and all below it, even if it is missing. *--include-hooks* does not lift
	this. A *--rw* path below it stays writable.

Links are followed: each link on the way is guarded, and so is the file that it leads to.

# HOW

In a folder that is written directly, the start-up files, settings and _.git/hooks_ that
exist are read-only mounts. A missing *--guard* path is an empty, read-only folder for as
long as the command runs.

The rest cannot be a mount: a file that is not there yet, or settings that git replaces
whenever it adds a remote. These are compared when the command ends. What may not stay
is moved to _STATE/set-aside_, or renamed in place if that is another file system, and the
earlier version is put back. Each such file is a violation in the result, which says where
it went. The exit status stays the payload's. Without namespaces there are no mounts, and
everything is handled this way.

A confined process, *jailexec-clean*, does the comparing, even if jailexec is killed. If
that process dies, another takes its place, and the run ends with the reason *host*.

If a run leaves too much to compare, about half a million paths, it fails and says so.
No later run writes to that folder without *--include-hooks* until you have cleared it.

jailexec cannot tell who changed a file. If you add an unusual git setting while a jailed
command runs in that folder, it is set aside too. A session can mostly tell; see below.

In a sandbox, the payload may write anything. *sandbox diff* names each guarded change
on stderr, and *apply* skips it.

*--include-hooks* turns all of this off, but for *--guard*.

# GIT'S SETTINGS

The file is read by git's own syntax. A change passes only if each key that it touches is
known to be harmless: names and addresses, branches, remotes, submodules, colours, line
ends, how to pull and push, and aliases for plain commands such as "status -sb". A remote's
address must be http, https, ssh, git or a path, and a path passes only in a repository's
own settings. *core.worktree* must name the folder that the submodule is in. The full list is in the source's
src/store/git/harmless.c. When other keys are set aside, the run's harmless changes stay.

# MASKS

A masked file or folder cannot be read, changed or moved. Masked are:

- the names in the policy key *secret-files*, such as _.env_ (but not _.env.example_), _.ssh_
  and the credentials of clouds and package managers;
- each *--mask* path, the policy files, and the state folder;
- a folder that cannot be listed, as it may hold any of these.

Secrets are looked for in all of the workspace and of each *--ro* and *--rw* folder, nearest
the top first. The search leaves out _.git_ and the policy's *dependency-folders*, such as
_node_modules_. It stops after *mask-budget* entries, 30,000 by default, or after 1,000
secrets, and then the result warns. Secrets that were found before a payload could write to
the folder stay masked even then. *--ro* _file_ shows a secret on purpose.

A _.env_ is not masked while it has the exact content of the _.env.example_ beside it.

Git in the jail ignores masked paths. A tracked file is not masked while git has its exact
content, or a payload wrote that content. Once you edit it, it is masked, and the result says
so. Where files are not watched, an edit of yours while a payload can read the file counts as
the payload's. The untracked files beside it are always masked.

# IN A SESSION

A session is guarded and masked command by command, so you can use your editor and git beside it.
It learns of changes through inotify, and looks at nothing while there are none.

*What a command plants*
	is set aside before its result is written, with the same violation. What a job plants is set
	aside as soon as the job pauses, or when any command ends. The job's record has the
	violation, and the next result warns. Where commands overlap, each one that was changing files
	has it.

*What you change*
	stays, and is guarded from then on; a new clone from the next command on. The session
	knows a change for yours if no command or job was creating, opening for writing, renaming or
	removing any file within about a tenth of a second, and none has a guarded file open for writing.
	A job that only serves or waits is therefore not in your way.

	Otherwise an unusual git setting or a new start-up file of yours is set aside, as during a single
	run. That is so beside a build, beside a job that keeps computing after it has opened a file,
	after a running command has used git, and beside any job with *--watch-files never*.

*Masks and read-only files*
	are put in place again before each command: on a file that you have replaced, as many editors
	do, and on a secret that is new, even one that an earlier command made. If that fails, the
	command is refused. A mask stays until the session ends or you replace the file.

	Without namespaces a new secret in a writable folder is masked against accidents, like the others
	there. In any other folder it cannot be hidden, so commands are refused until you move it away or
	stop the session.

*A missing --guard path*
	is an empty folder only while a command, a job or an interpreter runs, and for one second more.
	To make a file there meanwhile, remove the folder with *rmdir*.

A job or a command that is running already can still:

- read a new secret until the next command starts, and without namespaces for as long as it runs;
- read a secret that you have replaced, or write such a read-only file, until the mount is back.
  That takes about a tenth of a second, or until the next command if the job is changing files. A result
  warns if it may have written the file;
- keep reading a file that it has open;
- change the mode of a guarded file that is not read-only, which passes for your change.

A session whose cleaner dies ends. What was planted just before may stay, and the result says where to
look. Where inotify's limits are reached, a result warns, and all is looked at for each command.

# TOOLCHAINS

A folder on your *PATH* is shown read-only. If it belongs to a venv, conda, a JDK, Go,
rustup or a version manager such as pyenv, so is that installation. Otherwise only _lib_,
_lib64_, _libexec_, _include_ and _share_ beside it are, and nothing if it lies directly in
your home. Secrets are looked for four levels deep in these folders, but not among headers,
documents, packages and installed versions.

The same program runs as outside. Where another would take its place, a warning names
both, and the flag that shows the right one.

*Links*
	The links on the way to a folder on *PATH*, to *JAVA_HOME* and to *GOROOT* are there too.
	A link in such a folder brings its program: with the installation if that lies in a _bin_ or
	in _node_modules_, and else alone. A link that a payload could have made shows nothing. That is
	one in the workspace, in a *--rw* folder, or in a folder of programs in another repository.
	An entry of *PATH* that leaves the workspace through a link is dropped, with a warning.

*Version managers*
	asdf, goenv, jenv, mise, nodenv, pyenv, rbenv, rustup, uv and Volta are told where your
	installations are, and get the variables that choose a version. They cannot install more
	unless *--rw* opens that folder. The files that choose, such as _.tool-versions_, are copied in
	from your home and from the folders above the workspace. Of mise's, only the choice of tools
	is: variables and tasks stay out. In the jail, mise trusts every file.

*A project's venvs*
	The Python that a venv in the workspace rests on is shown, if it is a real installation of
	Python. If it is not, or the venv is a link to a hidden place, the venv is read-only and the
	result warns: uv would delete it. A workspace that is itself a venv stays writable. Venvs are found by the search for secrets.

*pnpm*
	gets an empty store at the path of yours, so that _node_modules_ stays valid on both sides.
	*--rw* _store_ shares yours, and without namespaces only that works.

# A REPOSITORY OUTSIDE THE WORKSPACE

If the workspace is a subfolder of a repository, a linked work tree or a submodule, git can read
but not write. That holds on *dev*, *build* and *low*; the policy key *show-history* decides.

The jail gets the objects and the branches, and so everything that was ever committed or staged.
It gets no other file of the work tree, no hook and no reflog, and of the repository's settings
only the harmless ones, less the credentials in addresses. "git status" reports on the
workspace alone, and passes over submodules. A repository that holds your home is not shown, nor
one that the workspace's _.git_ names and that does not name the workspace in return.

When git fails for this reason, the hint names the flags that let it write: *--rw* with the top
of the work tree, and for a linked one its main _.git_.

Without namespaces, git cannot list the folders above the workspace, so it finds untracked files
only when given a path, as in "git status .". In a *cow* copy of a subfolder it finds no repository.

# LINKED PATHS

If you reach the workspace through a link, by *PWD*, *HOME* or *--workspace*, the jail has that
link too. Both spellings work, and the check reads them alike.

# FILES

_STATE/set-aside_
	What was set aside, a folder for each run. A file is named by a number and its path, as
	in _1-.git\_config_. Nothing removes it.

_STATE/masks_
	The paths of secrets that were found, and hashes of tracked ones that a payload edited.

# SEE ALSO

*jailexec*(1), *jailexec-sandbox*(7), *jailexec-security*(7)
