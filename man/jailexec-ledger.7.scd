jailexec-ledger(7)

# NAME

jailexec-ledger - the audit trail, trust, quotas and alerts of jailexec

# DESCRIPTION

With *--agent-id* or *--ledger*, records also go to _ledger.db_ in the state folder: an
SQLite database that only its owner can read. It holds code and output. *output* and
*sample* records are not stored. Without either flag jailexec keeps nothing.

A record is stored before it is printed. If the *check* cannot be stored, the code does
not run. If the *result* cannot, it is printed without its *ledger* key, and never as a
success. A run whose jailexec died gets the status *interrupted* from the next
command that opens the ledger.

A crash or SIGKILL loses no record that was printed. After a power cut the ledger is
whole and verifies, but may lack what the kernel had not yet written: with Linux's
defaults, up to the last 35 s. With *sync*, it lacks nothing that was printed, and each
run waits for the disk twice. To copy a ledger, copy _ledger.db-wal_ with it, or use
*log*.

A ledger on a network file system, such as NFS or SMB, is refused. So is one on FUSE, but
for disk drivers, fuse-overlayfs, bindfs, mergerfs, gocryptfs, EncFS and CryFS. Name a
local folder with *--state*, and use *log import* to join several machines' records.

SQLite before 3.51.3 can lose a commit that coincides with a checkpoint of its log.
jailexec keeps the two apart with a lock on _ledger.locks_. Other programs do not take
that lock, so they must not write to a ledger that is in use, or checkpoint it.

The schema has the version 1. An older one is migrated when it is opened. A newer one
is refused, untouched.

Each key below is a setting of *jailexec-policy*(5), with its default.

*[ledger]*
	*enabled* (no): as *--ledger*. *sync* (no). *keep* (30d): for *log prune*.

# COMMANDS

*log*
	Print the stored records, as they were printed then. *--agent-id*, *--status*, *--rule*
	(or a family, or an alert) and *--file* (or a folder) choose whole requests. *--since*
	and *--type* choose single records. A time is a date, an RFC 3339 time, or a time ago
	such as 2h or 7d. *log export*, *report* and *policy suggest* take the same filters, but
	for *--type*.

*log verify* [*--head* _checkpoint_]
	Name the first record that was changed, removed or reordered, and then exit 1.

*log head*
	Print a checkpoint. Keep it where the agent's account cannot write. With it, *verify*
	also catches a chain that was cut short or hashed anew.

*log prune* [*--older-than* _when_] [*--sandboxes* [*--force*]]
	Remove old records, and note that in the chain, which still verifies. It refuses a
	broken chain. A checkpoint from before the last record that was pruned proves
	nothing, and fails. *--sandboxes* also drops, and names, those unused for as long.
	One with unapplied or kept work stays. So does one that holds what an apply replaced,
	unless *--force* is given.

*log import* [_file_...]
	Merge other machines' records: the output of their *log*, or of their runs with
	*--ledger*, byte for byte and in any order. Each keeps its chain; doubles, and what was
	pruned here, are passed over. They count toward no trust, quota or metric. A state
	folder that was copied and used twice has forked its chain, and is refused. A line is
	at most 256 MiB, with 500,000 JSON values.

*log export --format cypher*
	One statement a line, for cypher-shell, that builds
	(Agent)-[RAN]->(Command)-[PRODUCED]->(Result) and (Command)-[CHANGED]->(File). It only
	merges, so a second load changes nothing. It passes Neo4j's checker
	(@neo4j-cypher/language-support), but has not been loaded into a real Neo4j.

*agent list*, *agent show* _id_, *agent release* _id_
	Trust, quarantine and the quota used. A release is recorded in the chain.

*metrics*
	Counters and gauges in Prometheus' text format, as for node_exporter's textfile
	collector. No prune resets them. _scripts/prometheus/rules.yml_ has example alert rules.

*report* [_file_]
	One HTML page that needs no other file: runs, refusals by rule, trust, CPU time and
	memory, and a searchable table of the latest 2,000 requests.

*policy suggest*
	A policy that would have let the runs under *--audit-only* through: their hosts, their
	rules as notes, and higher limits where one ended a run. What is dangerous to allow
	stays a comment. Give it the *--policy* files of the audit, and lay it over them.

# THE CHAIN

A stored line ends with:

```
,"ledger":{"chain":"NAME","seq":8,"run":7,"prev":"HASH","hash":"HASH"}}
```

*run* is the *seq* of the request's first record. *hash* is the SHA-256 of the line's bytes
before ,"hash" and *prev* is that of the record before, or zeros. The chain covers
the records, and not the agents' present trust, quarantine and quotas.

# TRUST

Trust, quotas and quarantine are for agents that the operator identified. A request's
claim has none. To require an id or a justification, set *action = deny* on the rule
*request.anonymous* or *request.unjustified*.

*[trust]*
	*start* (0.5), *success* (0.05), *penalty* (0.1), *failure-penalty* (0): trust goes from 0
	to 1. A run costs the penalty once for a refusal, a violation, a kill or a timeout. The
	payload's own failure, a quota, a quarantine and what *--audit-only* let through cost
	nothing.

	*low-from* (0.8), *medium-from* (0.5), *auto-ceiling* (medium): what *--profile auto* picks.
	Trust is cheap to earn with trivial runs, hence the ceiling. From a risk score of
	*high-risk* (0.7) the next stricter profile is used.

	*severe-risk* (0.8), *quarantine-after* (3), *quarantine-window* (1d): a run is a severe
	violation if a rule of that risk denied it or stopped a program in it. In quarantine
	every run is refused until *agent release*. Where *quarantine-after* is *unlimited*, as
	on *dev*, no run counts toward one; a quarantine that began elsewhere still holds.

# QUOTAS

*[quota]*
	*runs* and *cpu-time* of each agent, by the profile; *overall-runs* (1000) and *at-once*
	(50) of all together; all in a sliding *window* (1h, at most 7d).

Only runs that start count. The counts are exact across processes. CPU time is reported
twice a second, and an agent's runs are ended when together they have used it up. A
refusal has the reason *rate*, and says when to retry.

# ALERTS

An alert is a record in the run that trips it. Its cause alerts again only after it has
been absent for a whole *window* (1h). Callers without an id count as one agent.

[[ *Rule*
:[ *When*
:[ *Keys of [alerts]*
|  repeated_failures
:  the same command fails again
:  repeated-failures (3)
|  privilege_escalation
:  a privilege.\* rule matches
:  none
|  failure_rate
:  over that share of runs fail
:  failure-rate (0.5), failure-rate-runs (20)
|  execution_rate
:  over that many requests
:  execution-rate (100)
|  resource_pressure
:  a run passes that share of a limit
:  resource-pressure (0.9)
|  unusual_program
:  an agent with a long history starts a new program that is listed or refused, or in a risky run
:  history-runs (100), risky-programs, unusual-risk (0.5)
|  quarantine
:  one begins
:  none

*silence* lists rules to leave out. *command* is a shell command that gets each alert on
its stdin. It runs detached, in the state folder, for at most *command-timeout* (30s).
Its output and failures go to _alerts.log_ there.

```
[alerts]
command = mail -s 'jailexec alert' ops@example.com
```

# SEE ALSO

*jailexec*(1), *jailexec-policy*(5), *jailexec-records*(5)
