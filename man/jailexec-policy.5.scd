jailexec-policy(5)

# NAME

jailexec-policy - policy files of jailexec

# DESCRIPTION

A policy file is UTF-8 INI text of at most 1 MiB, laid over a profile.
*jailexec policy show* prints the result, built-in rules included.

```
[limits]
memory = 512m

[rule terraform.destroy]
program = terraform
args = destroy
action = ask
message = this deletes infrastructure
hint = run terraform plan -destroy instead
example = terraform -chdir=prod destroy

[rule git.discard]
action = note

[agent reviewer]
profile = high
```

Letter case in sections and keys, and indentation, do not matter. A comment
starts with ; or # on a line of its own. Values take no quotes. A line is at most
8,191 bytes. A repeated list key adds to the list, and an empty value empties it. Only *deny* cannot be emptied.
Relative paths start from the current folder. An unknown key or a bad value is an
error with file and line.

# SECTIONS

*[profile]*
	*name*: the profile or *auto*, unless a flag or the environment names one.

*[limits]*
	*timeout*, *memory*, *cpu*, *processes*, *disk*, *max-output*: as the flags.++
*total-output*: the output that ends a run; at least twice *max-output*.++
*violations*: the count of violations that ends a run.++
*ports*: how many different addresses the payload may try to connect to, but for
	allowed names.++
*connections*, *upload*: the connections to the outside, and the bytes sent on them.

	*memory* and *cpu* may be a percentage, here and in flags and requests. 100% of
	memory is the machine's, and 100% of CPU is every core in the caller's affinity
	mask; or, if it is lower, the limit of the caller's cgroup or of one above it.
	*violations*, *connections*, the quotas and *quarantine-after* may be *unlimited*.

*[workspace]*
	*path* and *mode*: as *--workspace* and *--workspace-mode*.++
*ro*, *rw*, *mask*, *guard*: as the flags, one path a line.++
*secret-files*: names, and ends of paths, that are masked; see *jailexec-guards*(7).++
*dependency-folders*: names of folders in which no secrets are looked for.++
*mask-budget*: how many entries of each shown folder that search looks at.++
*show-history*: whether git may read a repository that lies outside the workspace.++
*layer*: how *cow* is done: *auto*, *overlay* or *copy*. See *jailexec-sandbox*(7).

*[network]*
	*mode*: as *--network*.++
*deny*: as *--deny-host*. The denials of all layers hold together.++
*lend-socket*: as the flag, one path a line.++
*allow*, *allow-private*, *publish*: as *--allow-host*, *--allow-private* and *--publish*.++
*credential*, *allow-http*: as the flags, one a line, without quotes. They need a way out, so a
	later layer that sets *mode* to *none* or *loopback* must also empty them. A request that gives
	up the network runs without them, and without their variables.

*[environment]*
	*env*, *secret*: as the flags, one variable a line.++
*caller-settings*: as the flag.++
*inherit*: names of variables that are passed in if the caller has them.

*[jail]*
	*user*: the user and group id inside.++
*image*, *root*: as *--image* and *--root*; see *jailexec-images*(7).++
*system*: paths that are shown read-only and whole, if they exist. The last component
	may hold wildcards. The payload reads them without root's rights, but with an ordinary caller's groups.
	In mode *landlock*, root's payload can read root's private files there.++
*public-folders*: folders that are shown as far as the modes let any user read them, whoever
	the caller is. They are walked for each run. *dev* has _/etc_.++
*system-secrets*: what those leave out as well, beside *secret-files*: whole paths, in
	which "\*" also matches "/".++
*scratch-exec*: whether programs in the scratch space can run.++
*extra-calls*: whether tracing, routing netlink, ping and System V semaphores and queues
	work, and the limit on open files can be raised. See *jailexec-syscalls*(7).++
*scratch-folder*: where a scratch space of over 256m is kept, and any without
	namespaces.++
*isolation*, *watch-files*: as the flags.++
*path-hints*: whether a hint may say that a path exists on the host. No on *high*.++
*require-namespaces*: refuse to run in a weaker mode.++
*require-gate*: refuse to run where the exec gate cannot work.

*[session]*
	*idle*, as the flag.

*[ledger]*, *[trust]*, *[quota]*, *[alerts]*
	See *jailexec-ledger*(7).

*[agent* _id_*]*
	Applies to that agent, over all other sections. Its keys are *profile*, the
	names of the flags for limits and for the jail, and those of [trust] and [quota].

*[task* _name_*]*
	An agent's program for tasks. See *jailexec-agents*(7).

*[rule* _family_._name_*]*
	A new rule, or changes to the built-in rule of that id.

# RULES

The check turns code into actions, and every rule is tried on each. The strictest
match wins, in any order. Lists are separated by spaces or commas, and their items
are shell wildcards.

## What a rule matches

*program*
	Names of programs. One with a "/" is a path pattern.

*args*
	Narrows *program*: every word of the line must be among the arguments. With
	several lines, any line will do. "a|b" is either, and "!a" must be absent. -f
	also matches in -rf, and --force its abbreviations.

*command*
	A program, its first operand, and further words as in *args*, with operands in
	order: "git push -f|--force !--dry-run". One pattern a line.

*mentions*
	Any word of a program's argv.

*path*
	Files. A pattern starts with "/", "~" or "." (the workspace), or else it
	matches at any depth. \*\* is any number of folders.

*operation*
	Narrows *path* to *read*, *write*, *delete*, *delete-tree*, *change* (of mode or
	owner), *move*, *list*, or *use* (by a program that the check does not know).

*place*
	Narrows *path* to those *outside* the workspace, _/tmp_ and the *--rw* paths, or
	to those that *escaped* the workspace through "../..".

*python-import*, *node-import*
	Modules, with their submodules.

*python-call*, *node-call*
	Dotted names, such as os.system or builtins.eval, wherever they are mentioned.
	With "()" at the end, only where they are called.

*shape*
	What the check recognises by itself: *syntax-error*, *nested-syntax-error*,
	*loosening*, *fork-bomb*, *endless-copy*, *foreign-code*, *unknown-program*,
	*unknown-code*, *unknown-target*, *unknown-option*, *database-wipe*; and of the request, *anonymous* and *unjustified*.

*except*
	Programs, paths, modules or names that the rule leaves alone. A bare program
	name means the installed program, not a file of that name in the workspace.

*except-command*
	Commands that the rule leaves alone, written as in *command*.

*network*, *workspace-mode*
	The rule is in force only in these modes.

*allow-loopback*
	If *yes*, a client aimed only at literal loopback addresses passes, unless the
	network or the isolation is *none*.

*allow-own*
	If *yes*, a path that is the payload's own passes; see *jailexec-check*(7).

*except-for-root*
	Names of programs that pass under *--root*, where the system is the payload's own.

*allow-git*
	If *yes*, an ssh that only carries git's protocol passes; see *jailexec-network*(7).

*allow-new-repository*
	If *yes*, a git or an rm that a script starts passes if it acts only on a repository that
	this run made, in a folder that is written directly. A push does not, if the network leads
	anywhere. The check before the run cannot know this, and spares nothing.

## What it does

*action*
	*deny* (the default), *ask*, *note* or *off*. The rules *syntax* and
	*request.loosens* cannot be relaxed.

*fatal*
	If *yes*, a match at the exec gate ends the run.

*risk*
	From 0 to 1; the default is 0.5.

*message*, *hint*
	Why, and what to do instead. {} stands for what matched.

*example*, *counterexample*
	Code that the rule must match, and must not: one a line, in bash unless it
	starts with "python:" or "node:". *jailexec policy lint* tests them. It also
	tests that the policy allows what a hint recommends, in backticks or as "run
	... instead".

# ALLOWLISTS

To allow only some programs, switch on the built-in rule that matches them all.
*module.unlisted* does the same for imports. On *high* both are on, and *except*
adds to their lists.

```
[rule program.unlisted]
action = deny
except = git make cc ./scripts/*
```

# SEE ALSO

*jailexec*(1), *jailexec-check*(7)
