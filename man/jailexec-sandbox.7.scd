jailexec-sandbox(7)

# NAME

jailexec-sandbox - review, apply and undo what a jailed command changed

# SYNOPSIS

*jailexec* *--sandbox* _name_ [*--apply*] ...++
*jailexec sandbox list*++
*jailexec sandbox diff* _name_ [*--json*|*--stat*] [*--skip-ignored*] [_path_...]++
*jailexec sandbox apply* _name_ [*--force*] [*--skip-ignored*] [*--include-hooks*] [_path_...]++
*jailexec sandbox undo* _name_ [*--force*] [_path_...]++
*jailexec sandbox fork* _name_ _new_++
*jailexec sandbox drop* _name_ [_path_...]

# DESCRIPTION

A _sandbox_ is a named store for the files that jailed commands change. Your project folder, the _workspace_, stays
untouched until you have read the changes and applied them. An apply can be undone.

```
$ echo old > a.txt
$ jailexec --raw --sandbox fix -c 'sed -i s/old/new/ a.txt'
$ jailexec sandbox diff fix | tail -2
-old
+new
$ jailexec sandbox apply fix >/dev/null; cat a.txt
new
$ jailexec sandbox undo fix >/dev/null; cat a.txt
old
```

A sandbox also keeps the jail's _/tmp_ and home, and what *--root* changes in an image. A later run with the same name
therefore sees what an earlier run wrote or installed. Only the changes to the workspace are ever applied.

For each changed path, a sandbox keeps the new version and the _base_, which is what the workspace held there before
the first change. The change is _pending_ until you apply it or drop it, or a run restores the base. At every other
path, a run sees what the workspace holds now.

*--sandbox* _name_
	Use this sandbox, and create it if it is new. A name has up to 100 letters, digits, "\_", "." and "-".

*--apply*
	Apply and list all pending changes if the run's status is *ok*. If the apply fails, the status is *error* and the
	changes stay pending. Without *--sandbox*, jailexec creates a sandbox so that you can undo the apply, and names it
	in the result. Drop that sandbox when you no longer need the undo.

Both options turn a profile's workspace mode *rw* (write directly) into *cow* (copy-on-write).

A sandbox belongs to one workspace. After you rename the workspace, run the next command from inside it, or give the
new path with *--workspace*.

Only one command uses a sandbox at a time. A second command says that it is waiting, and gives up after its
*--timeout*.

# COMMANDS

The commands print records of type *sandbox*; see *jailexec-records*(5). They exit 0, or 125 with a message on stderr.
A _path_ is relative to the sandbox's workspace.

*list*
	Prints a record for each sandbox, with the number of *pending* changes, its *bytes* on disk, and when it was last
	*used*. If a session has the sandbox open, the record says *busy* and names the *session*. With
	*--format table*, it prints columns for people instead.

*diff*
	Prints the pending changes as a patch for "git apply", with binary files encoded as text. Paths in the patch start
	at the top of the repository. Like git, it leaves out _.git_, empty folders, and modes other than the executable
	bit. *--json* lists every change instead, and *--stat* prints a line for each file, and totals.

	The value of a run's *--secret* is blanked only if that variable is also set when you run *diff*.

*apply*
	Makes the pending changes in the workspace. It follows no symbolic link, and drops the setuid and setgid bits of
	files. It keeps holes, and hard links among the changed files. A new hard link to an unchanged file becomes a copy,
	because the link could be a way to write to a guarded file. It skips these, with a message:

	- sockets;
	- files that the host would run later, such as git hooks, unless you give *--include-hooks*; see
	  *jailexec-guards*(7);
	- git's lock files, and files that a process was still writing when it was killed at the end of the run, unless you
	  give *--force*.

*undo*
	Takes back the latest apply, or the latest apply of the given paths, and makes the changes pending again. Repeat it
	to go further back. It restores content, modes, owners, extended attributes and hard links. If the state folder
	(*--state*) is on another file system, a hard link is restored only if the file's other name is in the workspace.

*fork*
	Copies a sandbox, with its _/tmp_, its home and its changes to an image, as a checkpoint or for a second attempt.
	Earlier applies can be undone only in the original.

*drop*
	Discards the changes at the given paths. Without a path it deletes the whole sandbox, after which its applies
	cannot be undone. It lists what it dropped. No other command destroys a sandbox's work.

With *--skip-ignored*, *diff* and *apply* leave out the files that git ignores, and those changes stay pending.
jailexec asks git, in a jail, with the sandbox's _.gitignore_ files and your own ignore rules. A tracked file is never
ignored.

# CONFLICTS

A path is in conflict if:

- for *apply*, the workspace no longer holds the base;
- for *undo*, the workspace no longer holds what was applied;
- a program has the file open for writing, or git has locked it.

The command then names the conflicts and changes nothing. Each file is checked once more at the moment when it is
replaced. If a conflict appears that late, an apply is rolled back, while an undo skips that path and goes on.

There are four ways to resolve a conflict:

- Apply only the other paths, by naming them.
- Merge with "jailexec sandbox diff _name_ _path_ | git apply", and then drop that path.
- Drop that path, to keep your own version.
- Give *--force*. *undo* brings back what a forced apply replaced. A forced undo moves what it replaces to _kept/_ in
  the sandbox's folder, and prints the place.

## Missing bases

A sandbox lacks the content of a base if:

- its stored bases have reached the size of *--disk*;
- the host changed the file after the run began, but before the run first wrote to it;
- the file is over 4 MiB, and the host changed it at any time during that run;
- the run could not read the file.

If the workspace no longer holds that content either, *diff* says so and prints the sandbox's whole file. Git refuses
to apply such a patch over your version.

# GIT AND MAKE

- Git's index, split or not, counts as changed only if the staged content differs. So "git status" causes no conflict,
  in the sandbox or on the host.
- Neither *apply* nor *undo* removes a git object, because a newer branch may need it. "git gc" removes unused objects.
- Commits to the same branch in the sandbox and on the host are a conflict. *--force* takes the sandbox's branch, and
  leaves your commits unreferenced until you undo.
- If git has packed a branch since the apply, *undo* may be unable to move that branch back, and then says so.
- *apply* and *undo* give the present time to each file whose content they change, and keep the order of those files'
  times. So make rebuilds what it must, and no more.

# SANDBOXES AND SESSIONS

A session (see *jailexec-sessions*(7)) with a *cow* workspace keeps its changes in the sandbox that has the session's
name, unless *--sandbox* names another. While the session runs:

- *list*, *diff*, *apply*, and *drop* with paths all work, and disturb neither the session's jobs nor its shell. *apply*
  skips a file that a process of the session has open for writing, unless you give *--force*.
- *undo*, *fork*, *drop* of the whole sandbox, and runs outside the session are refused at once. Use *jailexec session
  stop* first. A session that is stopped or killed keeps its changes, and its applies can still be undone.

Your own edits to the workspace are copied into the session before its next command, or at the next *sandbox* command.
Its jobs see the edits from then on. In these cases an edit is not copied, and the next result warns:

- The session has changed the same path. It keeps its own version, and the path is in conflict. Drop the path to give
  the session your version.
- The file is new, and has the name of a secret. With an overlay (see *OVERLAY OR COPY*), a running job may read the
  file until the next command. Without namespaces the file cannot be hidden at all, so commands are refused until you
  move it away or stop the session.
- With an overlay, you removed or replaced a folder that a job or an interpreter is in. The session sees an empty
  folder until that process ends or leaves it.
- The copy fails, for example because the files that you changed take more than half of *--disk*.

The session learns of your edits through *inotify*(7). It watches up to 20,000 folders, and warns if it cannot watch
them all. It misses edits that another machine makes on a shared file system; if the session then changes such a file,
the path is in conflict. A job that watches files in an overlay gets no event for most of your edits, so set it to poll.

# DISK SPACE

*--disk* limits a sandbox's changed files, _/tmp_ and home together. A sandbox over the limit still allows a run that
adds less than 64 KiB, so you can delete files in it. The bases can take as much space again, and each apply keeps
both versions of what it changed. *jailexec log prune --sandboxes* drops old sandboxes that hold no work.

A sandbox reserves 256 KiB, so that it can be read and applied when the disk is full. *diff* works even if the reserve
is not enough. If a run nests folders too deep for any path to name, they are moved to the sandbox's _/tmp_.

# CRASHES AND POWER CUTS

Before *apply* touches the workspace, it saves a journal and every file that it will replace. An apply that is killed or
runs out of space is rolled back, at the latest by the next command on that sandbox. An interrupted undo is finished in
the same way. A file that you have changed in the meantime is left alone. While such a repair cannot be done, *drop*
refuses to delete the sandbox unless you give *--force*.

A run's own writes are not synced to disk. After a power cut, a file from one of the last runs can be short or empty,
so read the diff before you apply.

# OVERLAY OR COPY

jailexec has two ways to make a workspace copy-on-write. It chooses by itself, unless you give *--layer overlay* or
*--layer copy*. With either, a command may or may not see an edit that the host makes while the command runs.

## Overlay

An overlay mount is the usual way. Each run writes to an empty folder, the _layer_, which is then merged into the
sandbox. The time that this takes depends only on what the run changed, and on the size of _/tmp_ and the home, which
are measured on every run. Before Linux 6.6, tmpfs lacks the extended attributes that a layer needs, so the layer is
kept on disk.

An overlay has four limits. The result explains the first three when a run meets them.

- A file is copied whole when it is opened for writing. Databases open their files that way even to read.
- A folder that existed before the run is copied whole when it is renamed. A process that has the folder open, or is in
  it, sees it as deleted. The rename fails with EXDEV if the folder holds a hidden secret.
- Files of another owner or group cannot be changed.
- If a file had several hard links before the run, a write through one name does not show under the other names.

## Private copy

A private copy of the workspace is free of the first three limits. But it counts toward *--disk*, and each run compares
all of it with the workspace. A sandbox that has become a copy stays a copy. jailexec chooses a copy if:

- namespaces are not available;
- the workspace has a mount inside it;
- the state folder cannot hold a layer, as when it lies on an overlay or on NFS;
- one of the workspace's first 64 entries has another owner or group, and the workspace fits in half of *--disk*.

Without namespaces, a run sees the copy at the copy's own path. A Python virtual environment or a "git worktree add"
records that absolute path, and still names the copy after an apply. Create those again in the workspace.

# SECURITY

A sandbox's files come from untrusted code, so a confined process, *jailexec-files*, lists, merges, compares and applies
them. It can write to the workspace only during an apply or an undo. A session has a second such process, which copies
your edits in. If *jailexec-files* dies, the command fails, or the run ends with the reason *host*. The next command on
that sandbox finishes or rolls back the work. *jailexec-security*(7) lists the process's rights.

# FILES

_STATE_ is the state folder, by default _~/.local/state/jailexec_.

_STATE/sandboxes/NAME_
	The sandbox. The first line of its file _about_ gives the version of the layout, which is 2. A newer layout is
	refused and left as it is. The first command that opens a sandbox of layout 1 migrates it, and an older jailexec
	refuses it from then on. Layout 1 did not store the content of bases, so the migration takes each base from the
	workspace if it is still there.

_STATE/sandboxes/.NAME.applying_
	Marks an apply or an undo that may have been interrupted. While it exists, any command on the sandbox may write to
	the workspace to repair it.

_STATE/sandboxes/.NAME.session_
	Names the session that has the sandbox open. A stale file from a killed session does no harm.

# SEE ALSO

*jailexec*(1), *jailexec-guards*(7), *jailexec-images*(7), *jailexec-sessions*(7), *jailexec-security*(7)
