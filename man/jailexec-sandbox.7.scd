jailexec-sandbox(7)

# NAME

jailexec-sandbox - review, apply and undo what a payload changed

# SYNOPSIS

*jailexec* *--sandbox* _name_ [*--apply*] ...++
*jailexec sandbox list*++
*jailexec sandbox diff* _name_ [*--json*|*--stat*] [*--skip-ignored*] [_path_...]++
*jailexec sandbox apply* _name_ [*--force*] [*--skip-ignored*] [*--include-hooks*] [_path_...]++
*jailexec sandbox undo* _name_ [*--force*] [_path_...]++
*jailexec sandbox fork* _name_ _new_++
*jailexec sandbox drop* _name_ [_path_...]

# DESCRIPTION

A named sandbox keeps the changes to the workspace, _/tmp_ and the home, so that a later
run sees what an earlier one wrote or installed. The workspace itself is untouched
until an apply.

```
jailexec --sandbox fix -c 'sed -i s/old/new/ *.c && make test'
jailexec sandbox diff fix --stat --skip-ignored
jailexec sandbox apply fix --skip-ignored
jailexec sandbox undo fix
```

For each path that its runs have changed, a sandbox keeps its own version and the _base_:
what the workspace had there when a run first changed it. A change lasts until it is
applied, dropped, or put back to its base by a run. At every other path, a run sees what
the workspace has now.

A name has up to 100 letters, digits, "\_", "." and "-", and belongs to one workspace. If
you rename the workspace, give the next command in it, or with *--workspace*. Commands on
one name take turns. One that must wait says so, and gives up after its *--timeout*.
*--sandbox* and *--apply* turn a profile's *rw* into *cow*.

*--apply* applies all of the sandbox's changes if the run's status is *ok*, and lists them.
Without *--sandbox* it makes one, named in the result, so that it can be undone; drop it
when you are content. If the apply fails, the status is *error*, and the changes stay.

# COMMANDS

They print *sandbox* records, and exit 0, or 125 with a message on stderr. A _path_
starts from the sandbox's workspace.

*list*
	One record for each sandbox, with its count of *pending* changes, its *bytes* on disk,
	and when it was last *used*. One that a session has open is *busy*, and names the *session*.

*diff*
	A patch from the bases to the sandbox's versions, for "git apply", with binary files as
	text. Its paths start from the top of the repository. Like git, it leaves out _.git_,
	empty folders, and modes other than the executable bit; *--json* lists every change.
	*--stat* prints a line for each file, and totals. The values of *--secret* are blanked
	if those variables are set for *diff* too.

*apply*
	Makes the changes in the workspace. It follows no link, drops the setuid and setgid
	bits of files, and keeps holes, and hard links among the changed files. A new name for
	an unchanged file becomes a copy, as a link could be a way to write to a guarded one.
	It skips, with a message:

	- sockets;
	- what the host would run later, unless *--include-hooks* is given; see
	  *jailexec-guards*(7);
	- git's lock files, and files that a process was still writing when the run's end
	  killed it, unless *--force* is given.

*undo*
	Takes back the latest apply, or the latest at those paths; repeat it to go further back.
	Content, modes, owners, extended attributes and hard links are restored. The changes
	are pending again. If the state folder is on another file system, a link is restored only
	to a name in the workspace.

*fork*
	Makes an independent copy of the changes, _/tmp_, the home and what *--root* has changed in an image: a checkpoint, or a second
	attempt. The means to undo stay with the original.

*drop*
	Drops the changes at those paths; without any, the sandbox and the means to undo. It
	says what it dropped. No other command destroys a sandbox's work.

*--skip-ignored* leaves out what git ignores, which stays pending. It asks git, in a jail,
with the sandbox's _.gitignore_ files and your own rules. A tracked file is never ignored.

# CONFLICTS

A path is in conflict if the workspace no longer has its base, or for *undo* what was
applied. So is a file that a program has open for writing, or that git has locked. Each file
is checked again as it is replaced. A conflict is named, and an apply then changes nothing.
Nor does an undo, unless the conflict arises while it runs; then it leaves that path alone.
There are four ways out:

- Name the other paths.
- Merge: "jailexec sandbox diff _name_ _path_ | git apply", and then drop that path.
- Drop that path.
- Give *--force*. What an apply replaces comes back with *undo*. What an undo replaces is
  moved to _kept/_ in the sandbox's folder, and a message says where.

Bases are stored up to the size of *--disk*. A base is not known if the host changes a file
of over 4 MiB during the same run, or changes any file between the run's start and its first
write to it. Nor is the content of a file that the run could not read. Where a base is
neither stored nor still in the workspace, *diff* says so and gives the sandbox's whole file,
which git refuses to apply over yours.

# BESIDE GIT AND MAKE

Git's index counts as changed only if what is staged differs, so "git status" is no conflict
on either side, even if the index is split. Neither apply nor undo removes an object of git's, as a newer branch may need
it; "git gc" does. Commits on both sides are a conflict: *--force* takes the sandbox's
branch, and leaves yours unreferenced until an undo. A branch that git has packed since the
apply may stay where it is in an undo, which says so.

A file whose content changes gets the present time, in an apply and in an undo. Among
themselves the files keep their order in time, so make rebuilds what it must, and no more.

# WHILE A SESSION LIVES

A session's *cow* workspace is the sandbox of the session's name, or of *--sandbox*. *list*,
*diff*, *apply*, and *drop* with paths work beside the session, and leave its jobs and its
shell as they are. An apply skips a file that a process of the session has open for writing,
unless *--force* is given. *undo*, *fork*, *drop* of the whole sandbox, and a run outside the
session are refused at once. They work after *jailexec session stop*, which keeps the changes
and the means to undo. So does a session that is killed.

What you change in the workspace is shown to the session before its next command or the next
*sandbox* command, and to its jobs from then on. The next result has a warning for what is not shown:

- A path that the session has changed too keeps the session's version, and is in conflict.
  Dropping that path gives the session yours.
- A file that would be masked as a secret is left out, if it comes after the session began.
  A job may read it through an overlay until the next command. Without namespaces the original
  cannot be hidden any more, so commands are refused until you move it away or stop the session.
- With an overlay, a folder that you remove or replace while a job or an interpreter is in it
  is listed as empty until that has ended or left.
- A file that cannot be copied in, as when the files of one step take over half of *--disk*.

The session learns of your changes from *inotify*(7), for up to 20,000 folders, and warns if it
cannot watch them all. It cannot know of those that another machine makes to a shared file
system. Where it has missed your change, its own change to that file is a conflict. A job that
watches files in an overlay gets no event for most of your changes; let it poll.

# SPACE

*--disk* limits a sandbox's own versions, _/tmp_ and the home together. A sandbox that is
over it still allows runs that grow it by less than 64 KiB, such as one that deletes. The bases take up to
as much again, and each apply keeps both versions of what it changed. *log prune --sandboxes*
drops old sandboxes that hold no work.

A sandbox holds 256 KiB in reserve, so that it can be read and applied when its disk is full.
If that is not enough, *diff* still works. Folders that a run nests too deep for any path to
name are moved to the sandbox's _/tmp_.

# INTERRUPTIONS

Before apply touches the workspace, a journal and all that it will replace are on
disk. If it is killed or runs out of space, it is rolled back, at the latest by the
next command on that name; an interrupted undo is finished. A file that you changed in
between is left alone. *drop* refuses while that cannot be done, unless *--force* is given.

A run's own writes are not synced: after a power cut, a file that
one of the last runs touched can be short or empty, so read the diff before you apply. What
a run, or a session's command, sees of changes that the host makes meanwhile is undefined.

# THE LAYER

*cow* is an overlay mount. Each run writes to an empty layer, which is then merged into the
sandbox's changes, so a run costs what it changes. Only _/tmp_ and the home are measured anew
on every run. An overlay has these limits, which the result explains when they bite:

- A file is copied whole when it is opened for writing, as databases do even to read.
- A folder that was there before the run is copied whole when it is renamed. That fails with
  EXDEV if it holds a masked path. A process that has it open, or is in it, sees it deleted.
- Files of another owner or group cannot be changed.

A write through one name of a file that had several before the run does not show in the
others, and the result does not say so.

A private copy has none of the three limits, but counts toward *--disk*, and each run compares
all of it with the workspace. It is used without namespaces; if the workspace has a mount
inside it; if the state folder cannot hold a layer, as on an overlay or NFS; or if another
owner or group shows among the workspace's first 64 entries, and it takes at most half of
*--disk*. *--layer* forces either. A sandbox that has become a copy stays one. Where tmpfs
lacks user xattrs (before Linux 6.6), the layer is kept on disk.

Without namespaces a run works in the copy under the copy's own path. What records an absolute
path, such as a Python virtual environment or "git worktree add", still names the copy after
an apply; make those again in the workspace.

# WHO READS THE FILES

A sandbox's files are listed, merged, compared and applied by a confined process,
*jailexec-files*. It can write to the sandbox, and to the workspace only for an apply or an
undo. A session keeps a second one, which copies your changes in. If it dies, the command fails, a run ends with the reason *host*, and the next
command on that name finishes or rolls back what was left. *jailexec-security*(7) has its rights.

# FILES

_STATE/sandboxes/NAME_
	The first line of its file _about_ gives the layout's version, which is 2. A newer one is
	refused, and left as it is. Layout 1 is migrated by the first command that opens it, and
	an older jailexec then refuses it. Layout 1 stored no content of bases, so they are taken
	from the workspace where it still has them.

_STATE/sandboxes/.NAME.applying_
	An apply or an undo may have been interrupted, so the next command may write to the
	workspace to mend that. Without this file only *apply* and *undo* do so.

_STATE/sandboxes/.NAME.session_
	Names the session that has the sandbox open. One that a killed session has left does no harm.

# SEE ALSO

*jailexec*(1), *jailexec-guards*(7), *jailexec-security*(7)
