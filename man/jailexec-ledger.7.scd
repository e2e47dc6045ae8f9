jailexec-ledger(7)

# NAME

jailexec-ledger - the audit trail, trust, quotas and alerts of jailexec

# DESCRIPTION

The _ledger_ stores the audit records of your runs, so that you can search them later and detect tampering. From the
ledger, jailexec also keeps a trust score and quotas for each agent, and raises alerts.

```
$ jailexec --agent-id ann -c 'sudo true' >/dev/null
$ jailexec log --agent-id ann --status denied --type result |
      jq -r .reason.message
sudo raises privileges
$ jailexec log verify | jq -r .status
ok
```

A run is stored only if it has *--agent-id* or *--ledger*, or the policy enables the ledger. The ledger is the SQLite
database _ledger.db_ in the state folder. It holds code and output, so only its owner can read it. Records of the types
*output* and *sample* are not stored.

The settings on this page are keys of a policy file; see *jailexec-policy*(5). The section *[ledger]* has these:

[[ *Key*
:[ *Default*
:< *Meaning*
|  enabled
:  no
:  store every run, as *--ledger* does
|  sync
:  no
:  wait for the disk; see *STORAGE*
|  keep
:  30d
:  how old a record must be for *log prune* to remove it

# COMMANDS

*log*
	Prints the stored records exactly as they were first printed. These filters choose whole requests:

	- *--agent-id*, *--session* and *--status*;
	- *--rule*, with a rule, a family of rules such as *privilege*, or an alert;
	- *--file*, with a changed file or a folder.

	*--since*, *--until* and *--type* choose single records. A time is a date, an RFC 3339 time, or an age such as 2h or
	7d. *log export*, *report* and *policy suggest* take the same filters, except *--type*.

	*--format table* prints columns for people in place of JSON, here and for *agent*.

*log verify* [*--head* _checkpoint_]
	Checks the hash chain; see *THE CHAIN*. If a record was changed, removed or reordered, it names the first such
	record and exits 1.

*log head*
	Prints a checkpoint of the chain. Keep the checkpoint where the agent's account cannot write. Given that checkpoint,
	*log verify* also detects a chain that was cut short, or rewritten with new hashes.

*log prune* [*--older-than* _when_] [*--sandboxes* [*--force*]]
	Removes old records, and notes the removal in the chain, so that the chain still verifies. It refuses to prune a
	broken chain. A checkpoint that is older than the last pruned record can no longer be verified, and fails.

	*--sandboxes* also drops and lists the sandboxes that have been unused for as long. A sandbox stays if it has
	unapplied changes, or files that a forced undo kept. Unless you give *--force*, it also stays if it can undo an apply
	that replaced or deleted a file. One whose applies only created files is dropped, and those can then no longer be undone.

*log import* [_file_...]
	Merges records from other machines. Give it the unchanged output of their *log*, or of their runs with *--ledger*,
	in any order. Each machine's records keep their own chain. Duplicates, and records that were pruned here, are
	skipped. Imported records do not affect trust, quotas or metrics.

	If a state folder was copied and both copies were used, its chain has forked, and the import is refused. A line may
	have 256 MiB and 500,000 JSON values.

*log export --format cypher*
	Prints statements for Neo4j's cypher-shell, one a line. They build the graph
	(Agent)-[RAN]->(Command)-[PRODUCED]->(Result) and (Command)-[CHANGED]->(File). Loading them twice changes nothing.
	They pass Neo4j's checker (@neo4j-cypher/language-support), but have not been loaded into a real Neo4j.

*agent list*, *agent show* _id_
	Print each agent's trust, quarantine and use of its quota.

*agent release* _id_
	Ends an agent's quarantine, and records that in the chain.

*metrics*
	Prints counters and gauges in Prometheus' text format, for example for node_exporter's textfile collector. Pruning
	does not reset them. _scripts/prometheus/rules.yml_ has example alert rules.

*report* [_file_]
	Writes one self-contained HTML page with runs, refusals by rule, trust, CPU time and memory, and a searchable table
	of the latest 2,000 requests.

*policy suggest*
	Prints a policy that would have allowed the stored *--audit-only* runs. It allows their hosts, turns the rules that
	they matched into notes, and raises any limit that ended a run. Whatever is dangerous to allow is printed as a
	comment. Give it the same *--policy* files as those runs had, and use its output as a further *--policy* after them.

# TRUST

Each agent has a trust score from 0 to 1, from which *--profile auto* chooses a profile. Trust, quarantine and an
agent's quotas apply only if you have identified the agent, with *--agent-id* or *--trust-request-ids*. An id that a
request merely claims has none of them. To require an id or a justification, set *action = deny* on the rule
*request.anonymous* or *request.unjustified*.

[[ *Key of [trust]*
:[ *Default*
:< *Meaning*
|  start
:  0.5
:  a new agent's trust
|  success
:  0.05
:  gained by a successful run
|  penalty
:  0.1
:  lost, once a run, for a refusal, a violation, a kill or a timeout
|  failure-penalty
:  0
:  lost when the code itself fails
|  low-from
:  0.8
:  *auto* picks *low* from this trust on
|  medium-from
:  0.5
:  *auto* picks *medium* from this trust on, and *high* below it
|  auto-ceiling
:  medium
:  the mildest profile that *auto* may pick, because trust is cheap to earn with trivial runs
|  high-risk
:  0.7
:  from this risk score on, *auto* picks the next stricter profile

A refusal for a quota or a quarantine costs no trust. Nor does anything that *--audit-only* let through.

## Quarantine

An agent that keeps trying dangerous things is put in _quarantine_, where every run is refused until you give *agent
release*. A run is a _severe violation_ if a rule with a risk of at least *severe-risk* (0.8) refused the run or stopped
one of its programs. Quarantine begins after *quarantine-after* (3) severe violations within *quarantine-window* (1d).
These are keys of *[trust]* too.

If *quarantine-after* is *unlimited*, as on the profile *dev*, those runs never count toward a quarantine. A quarantine
that began under another profile still holds.

# QUOTAS

[[ *Key of [quota]*
:[ *Default*
:< *Limits*
|  runs
:  by profile
:  each agent's runs in the window
|  cpu-time
:  by profile
:  each agent's CPU time in the window
|  overall-runs
:  1000
:  all agents' runs in the window
|  at-once
:  50
:  all agents' runs at the same time
|  window
:  1h
:  the length of the sliding window, at most 7d

Only runs that start are counted, and the counts are exact even across several jailexec processes. Each run reports its
CPU time twice a second, and an agent's runs are all ended when together they have used up its quota. A run that a quota
refuses has the reason *rate*, and its result says when to retry.

# ALERTS

An alert is a record of type *alert* in the run that triggers it. The same cause alerts again only after it has been
absent for a whole *window* (1h). All callers without an id count as one agent.

These are the alert rules, with their keys in *[alerts]* and the defaults. Counts are for one agent, in the window.

*repeated_failures*
	The same command has failed *repeated-failures* (3) times.

*privilege_escalation*
	A rule of the family *privilege* matches.

*failure_rate*
	There are at least *failure-rate-runs* (20) runs, and more than the share *failure-rate* (0.5) of them failed.

*execution_rate*
	There are more than *execution-rate* (100) requests.

*resource_pressure*
	A run uses more than the share *resource-pressure* (0.9) of a limit.

*unusual_program*
	An agent with *history-runs* (100) runs behind it starts a program that it has not used before. The program must
	also be listed in *risky-programs*, be refused, or be part of a run whose risk score reaches *unusual-risk* (0.5).

*quarantine*
	A quarantine begins.

To turn alerts off, list their rules in the key *silence*. To be notified, set *command* to a shell command, which gets
each alert on its stdin:

```
[alerts]
command = mail -s 'jailexec alert' ops@example.com
```

The command runs detached, in the state folder, for at most *command-timeout* (30s). Its output and its failures go to
_alerts.log_ in that folder.

# THE CHAIN

Each stored record holds the hash of the record before it, so a change to one record breaks the chain. A stored line
ends as follows, but with no line break:

```
,"ledger":{"chain":"NAME","seq":8,"run":7,
"prev":"HASH","hash":"HASH"}}
```

[[ seq
:< the record's number in the chain
|  run
:  the *seq* of the request's first record
|  prev
:  the *hash* of the record before, or zeros for the first record
|  hash
:  the SHA-256 of the line's bytes before ,"hash"

The chain covers the records. It does not cover the agents' current trust, quarantine and quotas.

# STORAGE

*When a record cannot be stored*
	A record is stored before it is printed. If the *check* record cannot be stored, the code does not run. If the
	*result* cannot be stored, it is printed without its *ledger* key, and never as a success.

*Crashes*
	A crash or SIGKILL loses no record that was printed. If jailexec dies during a run, the next command that opens the
	ledger gives that run the status *interrupted*.

*Power cuts*
	After a power cut the ledger is intact and verifies, but it may lack what the kernel had not yet written. With
	Linux's defaults, that is up to the last 35 s. With *sync = yes* it lacks nothing that was printed, and each run
	waits for the disk twice.

*Copies*
	To copy a ledger, copy _ledger.db-wal_ together with _ledger.db_, or save the output of *log*.

*File systems*
	A ledger on a network file system, such as NFS or SMB, is refused. So is a ledger on FUSE, except for disk drivers,
	fuse-overlayfs, bindfs, mergerfs, gocryptfs, EncFS and CryFS. Name a local folder with *--state*, and use *log
	import* to join the records of several machines.

*Other programs*
	No other program may write to a ledger that is in use, or checkpoint its write-ahead log. SQLite before 3.51.3 can
	lose a commit that coincides with such a checkpoint. jailexec keeps the two apart with a lock on _ledger.locks_,
	which other programs do not take.

*Upgrades*
	The schema's version is 1. An older ledger is migrated when it is opened. A newer ledger is refused and left as it
	is.

# SEE ALSO

*jailexec*(1), *jailexec-policy*(5), *jailexec-records*(5)
