jailexec-ray(7)

# NAME

jailexec-ray - run untrusted code on a Ray cluster, with one ledger for all of it

# DESCRIPTION

The module *jailexec.ray* spreads jails over the machines of a Ray cluster, for instance to grade thousands of a model's
programs. A batch runs as tasks, and a session as an actor. Ray does all the scheduling.

```
import ray
import jailexec.ray

ray.init()
programs = [f"print({n} * {n})" for n in range(4)]
batch = jailexec.ray.run_batch(programs, language="python", profile="high")
assert [result.stdout for result in batch.results] == ["0\\n", "1\\n", "4\\n", "9\\n"]
```

Install Ray and jailexec's wheel on every node, and on the machine that runs your program; see *jailexec-python*(7).
The module is tested with Ray 2.54.

# BATCHES

*run_batch*(_requests_, ...) runs each request in a jail of its own. A request is code, or a dict with the keys of
REQUESTS in *jailexec*(1). Its keywords are these, and the flags of *jailexec*(1) as in *jailexec-python*(7).

*retries*
	How often a request is run again if its worker, its node or its jailexec dies. The default is 2.

*merge_into*
	The state folder on your machine whose ledger gets the records. The default is your usual one.

*ray_options*
	A dict of Ray's own options for the tasks, such as *resources* or *scheduling_strategy*.

It returns a *Batch*. Its *results* has exactly one result for each request, in their order. *attempts* says how often
each was given to Ray, and *retried* counts those that were given more than once.

A bad option raises *jailexec.Error* before anything runs. A request that cannot be sent, such as one with NaN or a bad
*id*, raises *TypeError* or *ValueError* before anything runs. Any other bad request gets a result with the status *error*. A request
whose attempts are used up gets one with the status *lost*, and the last cause in its *reason*. A refusal, a timeout or a failure of the
code is never retried.

*A retry may run the code twice*, as a worker can die after the code has done its work. If the code can change anything
outside its jail, through the network or a writable folder, and must not do so twice, pass retries=0.

Paths in options, and the default workspace, are those of the worker's machine. Nothing is copied there. Pass data as
*stdin*, and workspace_mode="none" if the code needs no files.

# SESSIONS

```
import ray
import jailexec.ray

ray.init()
with jailexec.ray.Session(profile="medium", workspace_mode="none") as session:
    session.write_file("/tmp/numbers.txt", "3 1 2")
    session.run("rows = open('/tmp/numbers.txt').read().split()", language="python")
    assert session.run("len(rows)", language="python").value == "3"
```

*Session* takes the same keywords, but for *retries*. It has the methods *run*, *read_file*, *write_file*, *list_files*, *jobs*, *logs*, *kill* and
*close* of *jailexec-python*(7). Its calls run one at a time. Ctrl-C during a call ends the whole session.

If the actor or its node dies, *the session is lost* with its variables, its jobs and its scratch files. It is not restarted, and no
call is retried. The call that was running, which may or may not have done its work, raises *SessionLost*, and so does each later one.

# RESOURCES

Each task or actor declares its jail's limits to Ray: *--cpu* as *num_cpus*, rounded up if it is over 1, and *--memory* as
*memory*. They come from the plan of "jailexec --dry-run" on one worker, so policy files count. *resources*(...) returns them.

```
import ray
import jailexec.ray

ray.init()
assert jailexec.ray.resources(profile="high") == {"num_cpus": 0.25, "memory": 128 << 20}
```

If no node has that much, Ray warns and waits until one joins. To declare other amounts, put them in *ray_options*; the jail's
limits stay as they are.

# THE LEDGER

Each worker stores its records in its node's own ledger, and sends them back together with the result. So you have the records of
every result, even if the node dies later with its ledger. They are merged into your ledger with "jailexec log import", and that is
checked with "jailexec log verify". A batch does both at its end. A session merges after each call, and verifies when it is closed.

If either fails, *LedgerError* is raised. After a batch, its *batch* has the results.

- An attempt that was lost is recorded only in the ledger of its node. A *lost* result is in no ledger, as no jailexec made it.
- The merged ledger has stretches of each node's chain, with gaps where records were not sent back. If the node still has its
  ledger, importing its "jailexec log" fills them, and a retried request then shows each attempt under the same id.
- Quotas and trust are counted on each node by itself.
- Nodes must not start from copies of a state folder that already has a ledger, as their chains would clash.

# TESTS

"make test-ray" installs Ray from conda-forge into _build/ray_, for which it needs micromamba. It starts two nodes on loopback,
in a network namespace with no route out, and kills one during a batch and deletes its ledger. PROGRAMS=_file_ names the batch's
requests, one JSON object a line with *id*, *code* and *language*; otherwise they are generated.

# SEE ALSO

*jailexec-python*(7), *jailexec-ledger*(7), *jailexec*(1)
