jailexec-policy(5)

# NAME

jailexec-policy - policy files of jailexec

# DESCRIPTION

A policy says what code may do: how much time and memory it gets, which files and hosts it reaches, and which
commands are refused. jailexec starts from a built-in profile, and a policy file changes that profile. Write one to keep
settings that you would otherwise repeat as flags, to add a rule of your own, or to set limits for a whole team.

This file raises the memory limit, adds a rule, softens a built-in rule, and gives one agent a stricter profile:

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

Save it as _~/.config/jailexec/policy.ini_, or name it with *--policy*. *jailexec policy lint* tests it.
*jailexec policy show* prints the policy in force, with the built-in rules, in the form of a policy file.

# WHERE A POLICY COMES FROM

The policy is built in layers. Each layer overrides those before it, unless a value is locked (see *TEAMS*).

. The profile.
. The system's file, _/etc/jailexec/policy.ini_, if it exists.
. Your own file, _$XDG_CONFIG_HOME/jailexec/policy.ini_, if it exists. Unless that variable holds an absolute path, the
  folder is _~/.config_.
. The file that *JAILEXEC_POLICY* names, and then each *--policy* file.
. The [agent] sections, from all of these files, for the agent that is asking.
. The flags.

A request can only tighten the result. No file is ever picked up from the workspace.

The system's file and your own apply to every way in: runs, *check*, *--jsonl*, the MCP server, tasks and hooks. If one
exists but cannot be read, or has a mistake, nothing runs, and the error names the file and the line. A link that leads
nowhere counts as such a file. *jailexec doctor* says which of the two it found.

Files are read when jailexec starts, so restart an MCP server or a *--jsonl* process after you change one. A session
keeps the policy of its first use. Once the system's file or your own has changed, a later use is refused until you stop
the session. A hook moves its conversation to a new session by itself.

# SYNTAX

A policy file is INI text in UTF-8, of at most 1 MiB. A line can have up to 8,191 bytes.

- Indentation does not matter, nor does the letter case of sections and keys.
- A comment starts with ; or #, and stands on a line of its own.
- Values are written without quotes.
- Repeating the key of a list adds to the list, and an empty value empties it. Only *deny* cannot be emptied.
- A relative path starts from the current folder, and not from the folder of the file.
- An unknown key or a bad value is an error, which names the file and the line.

# SECTIONS

Many keys do the same as a flag. *jailexec*(1) describes those flags.

## [profile]

*name*
	The profile to start from, or *auto*. A flag or *JAILEXEC_PROFILE* overrides it.

## [limits]

*timeout*, *memory*, *cpu*, *processes*, *disk*, *max-output*
	The same as the flags.

*total-output*
	A run ends when it has printed this much. It is at least twice *max-output*.

*violations*
	A run ends after this many violations.

*ports*
	How many different addresses the payload may try to connect to. Allowed names do not count.

*connections*, *upload*
	How many connections it may make to the outside, and how many bytes it may send on them.

*memory* and *cpu* may be percentages, here and in flags and requests. 100% of memory is all that the machine has, and
100% of CPU is every core in the caller's affinity mask. If the caller's cgroup, or one above it, has a lower limit, then
100% is that limit.

*violations*, *connections*, the quotas and *quarantine-after* may be *unlimited*.

## [workspace]

*path*, *mode*
	The same as *--workspace* and *--workspace-mode*.

*ro*, *rw*, *mask*, *guard*
	The same as the flags. Write one path on each line.

*secret-files*
	Files are masked if they have one of these names, or if their path ends with one. See *jailexec-guards*(7).

*dependency-folders*
	The search for secrets skips folders with these names.

*mask-budget*
	How many entries that search looks at in each folder that the jail shows.

*show-history*
	Whether git may read a repository that lies outside the workspace.

*layer*
	How the mode *cow* keeps changes: *auto*, *overlay* or *copy*. See *jailexec-sandbox*(7).

## [network]

*mode*
	The same as *--network*.

*allow*, *allow-private*, *publish*
	The same as *--allow-host*, *--allow-private* and *--publish*.

*deny*
	The same as *--deny-host*. The denials of all layers hold together.

*lend-socket*
	The same as the flag. Write one path on each line.

*credential*, *allow-http*
	The same as the flags. Write one on each line, without quotes. They need a network that leads outside, so a later
	layer that sets *mode* to *none* or *loopback* must also empty them. A request that gives up the network runs without
	them, and without their variables.

## [environment]

*env*, *secret*, *caller-settings*
	The same as the flags. Write one variable on each line.

*inherit*
	The names of variables that are passed in if the caller has them. An image's own variables win over these.

## [jail]

*isolation*, *watch-files*, *image*, *root*
	The same as the flags. For the last two, see *jailexec-images*(7).

*user*
	The user id and the group id inside the jail.

*system*
	Paths of the host that are shown whole and read-only, if they exist. The last part of a path may hold wildcards.
	The payload reads them without root's rights, but with the groups of an ordinary caller. In mode *landlock*, a payload
	that root started can read root's private files there.

*public-folders*
	Folders of which the jail shows only what every user may read, whoever the caller is. They are walked for each run.
	The profile *dev* has _/etc_ here.

*system-secrets*
	Whole paths that are left out of the public folders, in addition to *secret-files*. Here "\*" also matches "/".

*scratch-exec*
	Whether programs in the scratch space can run.

*scratch-folder*
	The folder that holds a scratch space of over 256m. Without namespaces, it holds every scratch space.

*extra-calls*
	Whether tracing, routing netlink, ping, and System V semaphores and queues work, and whether the limit on open files
	can be raised. See *jailexec-syscalls*(7).

*path-hints*
	Whether a hint may say that a path exists on the host. The profile *high* says no.

*require-namespaces*
	If *yes*, jailexec refuses to run in a weaker mode.

*require-gate*
	If *yes*, jailexec refuses to run where the exec gate, which checks each program as it starts, cannot work.

## [session]

*idle*
	The same as the flag.

## [ledger], [trust], [quota], [alerts]

*jailexec-ledger*(7) describes these.

## [agent ID]

This section applies only to the agent with that id, and overrides all other sections. Its keys are *profile*, the names
of the flags for limits and for the jail, and the keys of [trust] and [quota].

## [task NAME]

This section says how *jailexec task* starts an agent's program. See *jailexec-agents*(7).

## [rule FAMILY.NAME]

This section adds a rule, or changes the built-in rule that has this id.

# RULES

Before code runs, the check works out its actions: the programs that it starts, the files that it touches and the
modules that it imports. Every rule is tried on each action. The strictest rule that matches wins, so their order does
not matter.

The items of a list are separated by spaces or commas, and may hold shell wildcards.

## What a rule matches

*program*
	Names of programs. A name with a "/" is a pattern for the program's path.

*args*
	Narrows *program*: every word of the line must be among the arguments. If there are several lines, one must match.
	"a|b" matches either word, and "!a" means that the word must be absent. -f also matches within -rf, and --force
	also matches its abbreviations.

*command*
	A program, its first operand, and further words as in *args*. Operands must come in the order given. An example is
	"git push -f|--force !--dry-run". Write one pattern on each line.

*mentions*
	Words that match anywhere in a program's command line.

*path*
	Patterns for files. A pattern that starts with "/", "~" or "." starts at the root, the home or the workspace. Any
	other matches at any depth. \*\* stands for any number of folders.

*operation*
	Narrows *path* to what is done with the file: *read*, *write*, *delete*, *delete-tree*, *change* (its mode or owner),
	*move*, *list*, or *use* (it is given to a program that the check does not know).

*place*
	Narrows *path* by where the file is. *outside* means outside the workspace, _/tmp_ and the *--rw* paths. *escaped* means
	that the path leaves the workspace through "../..".

*python-import*, *node-import*
	Modules, with their submodules.

*python-call*, *node-call*
	Dotted names, such as os.system or builtins.eval, wherever the code mentions them. A name that ends in "()" matches
	only where it is called.

*shape*
	Things that the check recognises by itself. In code, these are *syntax-error*, *nested-syntax-error*, *loosening*,
	*fork-bomb*, *endless-copy*, *foreign-code*, *unknown-program*, *unknown-code*, *unknown-target*, *unknown-option* and
	*database-wipe*. A request can also be *anonymous* or *unjustified*.

## What a rule leaves alone

*except*
	Programs, paths, modules or names that pass. A bare program name means the installed program, and not a file of that
	name in the workspace.

*except-command*
	Commands that pass, written as in *command*.

*except-for-root*
	Names of programs that pass under *--root*, where the system is the payload's own.

*network*, *workspace-mode*
	The rule is in force only in these modes.

*allow-loopback*
	If *yes*, a client passes if it is aimed only at literal loopback addresses. This does not apply when the network or
	the isolation is *none*.

*allow-own*
	If *yes*, a path that is the payload's own passes. See *jailexec-check*(7).

*allow-git*
	If *yes*, an ssh that only carries git's protocol passes. See *jailexec-network*(7).

*allow-new-repository*
	If *yes*, a git or an rm that a script starts passes if it acts only on a repository that this run made, in a folder
	that is written directly. A push does not pass if the network leads anywhere. Only the exec gate can know this, so the
	check before the run makes no such exception.

## What a rule does

*action*
	*deny* refuses the code, and is the default. *ask* needs a person's approval, *note* only records the finding, and *off*
	turns the rule off. The rules *syntax* and *request.loosens* cannot be relaxed.

*fatal*
	If *yes*, a match at the exec gate ends the run.

*risk*
	How much a match adds to the risk score, from 0 to 1. The default is 0.5.

*message*, *hint*
	Why the code was stopped, and what to do instead. {} stands for what matched.

*example*, *counterexample*
	Code that the rule must match, and code that it must not match. Write one on each line. It is bash, unless it starts
	with "python:" or "node:". *jailexec policy lint* tests them. It also tests that the policy allows the command that a
	hint recommends, either in backticks or as "run ... instead".

## Allowing only some programs

The built-in rule *program.unlisted* matches every program. Switch it on, and list the programs that may run as its
exceptions. *module.unlisted* does the same for imports. The profile *high* has both on, and there *except* adds to
their lists.

```
[rule program.unlisted]
action = deny
except = git make cc ./scripts/*
```

# TEAMS

To give everyone on a machine the same policy, install it as _/etc/jailexec/policy.ini_. The file and its folder must
belong to root, and neither may be writable by its group or by others. Every user must be able to read the file.
Otherwise nothing runs.

Its values are defaults, which each user can override. Add *locked = yes* to a section, and later layers can only tighten
that section:

```
[limits]
memory = 2g
locked = yes

[network]
allow = *.example.com
locked = yes

[rule git.discard]
action = deny
locked = yes
```

An attempt to loosen a locked value is an error, and nothing runs:

```
$ jailexec --raw --memory 4g -c make
jailexec: --memory: [limits] memory is locked by /etc/jailexec/policy.ini:3, and must be at most 2g, not 4g
```

A built-in profile that is looser than a locked value simply gets that value. So if *public-folders* is locked, *dev*
shows _/etc_ only if the system's file lists it, or names that profile. *jailexec policy show* marks what is locked
with comments. *locked* is an error in any other file, so run *jailexec policy lint* after you have installed this one. It also
reports each [agent] or [task] section that breaks a lock.

A lock holds against agents and against mistakes. It does not hold against a user who wants to get around it: they can
run another build of jailexec, or run the code without jailexec.

## What tighter means

- Limits, quotas and modes may go down, and so may a switch that permits something. The isolations go from
  *namespaces*, the tightest, through *auto* and *landlock* to *none*.
- What is required or recorded may go up: *require-gate*, *watch-files*, the ledger's *keep*, or a rule's *action* and *risk*.
- A list that allows something, such as *allow*, *rw* or *except*, may lose items. A list that forbids or hides something,
  such as *deny*, *mask* or *program*, may gain items.
- *ro* and *allow-http* both give and take, so they keep their items, and gain none that gives more. *env* keeps its
  items too, and may gain only new names with a value of their own.
- A host may be added if the locked policy reaches it anyway, as a.example.com under \*.example.com. So may the first
  *allow-http* rules for such a host, and a credential for it unless the section lists credentials. A single address
  must be listed itself, as it can open a private address that a range leaves closed.
- The workspace's *path* may be a folder inside the locked one.
- *image*, *user*, *layer*, *scratch-folder*, and the *command* and *window* of [alerts], must stay as they are. A rule's message,
  hint and examples are free.

## What a lock holds

A lock holds the keys that its section sets, and the other ways to the same thing. Every lock also refuses the isolation
*none*, unless the system's file chooses it. Likewise, no lock refuses *--root* if that file sets *root = yes* in [jail].
These sections hold more than their own keys:

*[profile]*
	Only that profile or a stricter one can be chosen, on the scale *low*, *medium*, *high*. If it is *dev*, any can. The
	profile's limits, quotas, trust settings, modes, switches and rules are locked too. Paths, hosts and variables are
	not, so lock their sections as well. Tasks need the profile *task*, and so run only if that or *dev* is the locked one.
	*--root* is refused, as some of the rules spare root.

*[limits]*
	If *violations* or *ports* is locked, *--audit-only* is refused. *--cgroup* stays free, as the limits hold without a cgroup too.
	*total-output* locks *max-output*, which would otherwise raise it.

	There are two exceptions. A session's background jobs have no timeout, so they outlive a locked *timeout*. Neither their
	output nor that of *--raw* counts toward *total-output*.

*[network]*
	All of its lists are locked, even those that it does not set: allowed and denied hosts, private ranges, published
	ports, credentials, HTTP rules and lent sockets. *mode* is locked if the section sets *mode* or *allow*. A task
	reaches its model only if the section allows that host. The lock is on the jail's network, and not on *image pull*.

*[workspace]*
	All of its lists and *mask-budget* are locked, and so are *system*, *public-folders* and *system-secrets* of [jail].
	*--include-hooks* is refused, also for *sandbox apply*. With the mode *cow*, changes can still be applied.

*[jail]*, *[environment]*
	*system*, *public-folders* and *system-secrets* are locked together. So are *env*, *secret* and *inherit*.
	If *user* is locked, *--root* is refused.

*[ledger]*
	All three keys are locked, and *log prune* refuses to remove records that are younger than *keep*. The ledger is still
	the user's own file, in the state folder that they choose.

*[quota]*, *[trust]*, *[alerts]*
	A quota locks the *window*. *quarantine-after* locks *quarantine-window* and *severe-risk*. An alert's *command* locks
	*command-timeout* and *silence*.

*[rule]*
	The whole rule is locked, as the system's file leaves it on the profile that this file names, or else on *medium*.
	*--audit-only* and a task's level 4 are refused if the rule asks or denies. A rule that asks can still be approved,
	but *--approve* of one that denies is an error. *--root* is refused if the rule has *allow-own*, as the whole
	image is root's own. It is also refused if the rule has built-in exceptions for root, unless the section sets
	*except-for-root* itself.

*[agent]*, *[task]*
	Its keys are locked as above, for that agent or task alone. A task's *argv*, *key* and *endpoint* cannot be changed. The
	caller chooses the agent's id and the task's name, so put what must hold for everyone in the other sections.

## A payload cannot change these files

Jailed code can neither make nor change the system's file or your own. That is so even if the file is missing, and your
home or _/etc_ is writable in the jail. Their folders are guarded as with *--guard*, along with the links that lead there,
and *--include-hooks* does not lift this. *sandbox apply* skips changes to them. The place in _~/.config_ is guarded even
while *XDG_CONFIG_HOME* names another. Both files are also masked, like other policy files.

Without namespaces, a guard takes a change back when the command ends, so another jailexec that starts meanwhile can read
it. With the isolation *none*, do not rely on any of this. See *jailexec-guards*(7).

Under a hook, only shell commands are jailed. The client's own file tools, such as Claude Code's Write and Edit, run with
your rights. They can change your own file if the client permits it, so deny _~/.config/jailexec_ in the client's
settings. They cannot change the system's file unless you are root, and your file cannot loosen a lock.

## Which policy judged a request

Each *check* record has *policy_sha256*. Equal policies have the same hash, whatever the order, the units and the files or
flags that they were written in. Paths count as they are written, and percentages as what they come to on the machine.
Limits that a single request lowers, and locks, do not count. A new release changes the hash if it changes the profile.

To compute it, give *policy show* the options of the run, drop the comments, hash each section, and hash the list of
those hashes:

```
jailexec policy show | grep -v '^#' |
    awk -v RS= '{ print | "sha256sum"; close("sha256sum") }' | sha256sum
```

If *--sandbox* or *--apply* has turned the workspace mode *rw* into *cow*, add *--workspace-mode cow*.

# SEE ALSO

*jailexec*(1), *jailexec-check*(7), *jailexec-guards*(7), *jailexec-ledger*(7)
