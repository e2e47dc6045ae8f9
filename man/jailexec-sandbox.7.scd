jailexec-sandbox(7)

# NAME

jailexec-sandbox - review, apply and undo what a payload changed

# SYNOPSIS

*jailexec* *--sandbox* _name_ [*--apply*] ...++
*jailexec sandbox list*++
*jailexec sandbox diff* _name_ [*--json*] [_path_...]++
*jailexec sandbox apply* _name_ [*--include-hooks*] [_path_...]++
*jailexec sandbox undo* _name_++
*jailexec sandbox drop* _name_

# DESCRIPTION

A named sandbox keeps the copy-on-write layer, _/tmp_ and the home, so that a later
run sees what an earlier one wrote or installed. The workspace itself is untouched
until an apply.

```
jailexec --sandbox fix -c 'sed -i s/old/new/ *.c && make test'
jailexec sandbox diff fix
jailexec sandbox apply fix
jailexec sandbox undo fix
```

A name has up to 100 letters, digits, "\_", "." and "-", and belongs to one
workspace. Commands on one name take turns. *--disk* limits all that it holds.
*--sandbox* and *--apply* turn a profile's *rw* into *cow*.

*--apply* applies a run's changes if its status is *ok*. Without *--sandbox* it makes
one, named in the result, so that it can be undone; drop it when you are content. If
the apply fails, the status is *error*, and the changes stay in the sandbox.

# COMMANDS

They print *sandbox* records, and exit 0, or 125 with a message on stderr. A _path_
starts from the sandbox's workspace.

*list*
	One record for each sandbox.

*diff*
	A patch for "git apply", with binary files as text. Like git, it leaves out _.git_,
	empty folders, and modes other than the executable bit; *--json* lists every change.

*apply*
	Makes the changes in the workspace. If any of those paths has changed there since
	the run that first touched it began, it changes nothing. It follows no link, and
	drops the setuid and setgid bits of files. It skips, with a message, sockets, and
	what the host would run later: git hooks, git settings that name a program, and
	shell start-up files. *--include-hooks* applies those too.

*undo*
	Takes back the latest apply; repeat it to go further back. Content, modes, owners
	and the times of files are restored. If any of those paths has changed since, it
	changes nothing.

*drop*
	Removes the sandbox, and with it the means to undo.

# INTERRUPTIONS

Before apply touches the workspace, a journal and all that it will replace are on
disk. If it is killed or runs out of space, it is rolled back, at the latest by the
next command on that name; an interrupted undo is finished. A file that you changed in
between is left alone. A run's own writes are not synced: after a power cut, a file that
one of the last runs touched can be short or empty, so read the diff before you apply. What
a run sees of changes that the host makes to the workspace meanwhile is undefined.

# THE LAYER

*cow* is an overlay mount, which costs the same for a workspace of any size. It has two
faults, which the result explains when they bite: renaming a folder that was already
there fails with EXDEV, and files of another owner or group cannot be changed.

A private copy has neither, but takes time, counts toward *--disk*, and does not show
what the host changes later. It is used if the workspace has a mount inside it; or if
another owner or group shows among its first 64 entries, and it takes at most half of
*--disk*. The policy key *layer* forces either. Where tmpfs lacks user xattrs (before
Linux 6.6), the layer is kept on disk.

# FILES

_STATE/sandboxes/NAME_
	The first line of its file _about_ gives the layout's version, which is 1. A newer
	one is refused, and left as it is.

# SEE ALSO

*jailexec*(1), *jailexec-security*(7)
