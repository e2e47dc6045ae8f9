jailexec-figures(7)

# NAME

jailexec-figures - measured accuracy and speed of jailexec

# DESCRIPTION

This page has every figure that the project has measured, each with its method: how often the check refuses honest
code, and what the jail costs in time and memory. You can measure the speed on your own machine, in whole or in part:

```
make bench
make bench ONLY='start_up session_commands'
```

# REFUSALS OF REAL CODE

Each entry went through "jailexec check --jsonl", in a workspace below the home. A
refusal is a verdict of *deny* or *ask*. None was unparsed. The sets are public code
under the MIT licence, and are not part of this repository; the tests that use them are
skipped where they are absent.

[[ *Set*
:] *Entries*
:] *On dev*
:] *On low*
:] *On medium*
|  Commands of coding agents
:  5,327
:  1.28%
:  1.28%
:  1.03%
|  Python written by models, and MBPP
:  3,376
:  0%
:  0%
:  0.80%
|  HumanEval
:  164
:  0%
:  0%
:  0.61%
|  NL2Bash one-liners
:  5,249
:  7.13%
:  7.13%
:  7.22%

The agents' commands are from mini-swe-agent, entireio/cli, InterCode, pi-mono, SWE-smith
and SWE-agent; the Python from mini-swe-agent, Reflexion and InterCode. NL2Bash is
largely system administration. The rules were tuned with these sets in view.

The same 68 commands of agents are refused on *dev* and *low*; none wipes a database. They
were read and model-labelled. 46 delete
trees outside the workspace, 17 destroy work in git, 3 use sudo, and 1 passes Python
code that does not parse. One is wrong: it only lists services. Four of those in git
work in throw-away repositories below _/tmp_; counting them too, 0.09% of the set is
wrongly refused.

# VERDICTS

_tests/cases_ holds model-labelled code with the verdict that it must get, and all of it
does. 429 of those cases were written from the interface alone, without sight of the
checker, and all were right when first scored. Those of _honest-work.jsonl_ were written
with the checker in view, so they guard against regressions and measure nothing.

The bash reader agrees with "bash -n" on both sets of commands and on 1,000 damaged
scripts. It finds every command that shfmt 3.6 finds in those sets, and every command
that bash starts in 300 generated scripts.

# LANGUAGE DETECTION

The same sets went through "jailexec check --jsonl" without their language, and so did the
JavaScript examples in Node's API documentation. The detector was tuned with them in view.

[[ *Set*
:] *Entries*
:] *Detected*
|  Commands of coding agents, and NL2Bash
:  10,576
:  100%
|  Python written by models, MBPP and HumanEval
:  3,540
:  99.9%
|  Node's documentation
:  2,061
:  98.0%

Most misses are one line that is valid in two languages, such as "x = 1" or "a.sort()". Of 50
one-liners of Python and Node that a model wrote, many of them bare expressions, 39 were detected.

# GIT'S OWN TESTS

The sample is from git 2.39.5, built without curl: every 45th script below t9000 from the
seventh on, and t0001, t1700, t2400 and t7406. An ordinary user runs them in one command, on
*build* with a longer *--timeout*. Of the 662 tests, 654 pass, 7 skip and 1 is a known breakage:
the same ones bare, with *--raw* and with records. The run has no violation.

# CPYTHON'S OWN TESTS

_tests/cpython.py_, which "make test-tools" calls, runs Python 3.11's tests of os, posix, shutil, tempfile,
pathlib, pty, fcntl, mmap, resource, subprocess and socket, bare and on *build*. A test is lost if it
passes bare, and fails or skips itself in the jail. On Linux 7.3 an ordinary user loses 7 of 1,803, and root 14 of 1,812.

[[ *Lost*
:[ *Why*
|  mmap: four of large files
:  no file may be larger than *--disk*
|  resource: fsize_ismax, setrusage_refcount
:  the limits on a file's size and on CPU time cannot be raised
|  posix: sched_setaffinity
:  the set of cores is a limit, and the call does nothing
|  seven more, for root
:  the payload is not root: owners, groups, trusted xattrs, the host's name

The tests of VSOCK are left out, as no network namespace confines it. A kernel that has UDP-Lite, SCTP or
other such protocols passes more tests bare, and the jail loses those too.

# SPEED

From "make bench" on a 2-core x86-64 virtual machine; ONLY=NAME runs one part. The sandboxes
and the large workspaces were measured on Linux 6.18, and the rest on 7.3.
Competitors take turns, in one small environment, and the figures are ratios of medians.
Absolute times on that machine vary by half from one run to the next, and most ratios by 5%.

[[ *Work*
:[ *Root*
:[ *A user*
:[ *Target*
|  "-c true", to bubblewrap
:  1.27 x
:  1.25 x
:  1.0, missed
|  A waiting --jsonl, to bash
:  1.70 x
:  1.72 x
:  1.5, missed
|  A waiting MCP server, to bash
:  4.2 x
:  4.2 x
:  1.5, missed
|  --jobs 2, to bubblewrap's rate
:  0.67 x
:  0.67 x
:  1.5, missed
|  "check -c", to bash
:  1.11 x
:  1.18 x
:  0.8, missed
|  10,000 files, raw, to bare
:  1.10 x
:  1.10 x
:  1.15
|  The same, with records
:  2.33 x
:  2.26 x
:  2, missed
|  500 starts of one command, to bare
:  1.29 x
:  1.30 x
:  1.3
|  500 starts, all different
:  1.47 x
:  1.41 x
:  1.3, missed
|  Printing from Python, to bare
:  1.15 x
:  1.15 x
:  1.5
|  A compile, to bare
:  1.01 x
:  0.85 x
:  1.05
|  A pandas job, to bare
:  1.01 x
:  0.92 x
:  1.05
|  1 GiB raw, to cat's rate
:  0.64 x
:  0.57 x
:  0.5
|  Resident, 100,000 requests
:  5.2 MiB
:  5.2 MiB
:  8, flat
|  CPU while the payload sleeps
:  0.4%
:  0.4%
:  1%
|  The stripped binary
:  6.9 MiB
:  6.9 MiB
:  8
|  Past the memory limit, 1 core
:  8 MiB
:  14 MiB
:  64
|  The same, 2 cores
:  50 MiB
:  56 MiB
:  64
|  A ledger of 1,000 records
:  +1.6 ms
:  +1.6 ms
:  2
|  The same, of 1,000,000
:  +1.8 ms
:  +1.7 ms
:  2
|  An agent's 1,000 among those
:  11 ms
:  11 ms
:  100

Runs are on *medium*, in a nearly empty folder. The files, the starts and the printing are on *build*:
tar unpacks 10,000 files of 1,000 bytes and "rm -r" deletes them, bash starts _/bin/true_, and
Python prints 500,000 lines.
Bubblewrap runs "bash -c true" with --unshare-all, read-only _/usr_ and _/etc_, _/proc_, _/dev_
and a tmpfs _/tmp_. Waiting requests, and the bash that they are compared to, come after
pauses of 30 ms. A workload below 1 x is the machine's noise. Half of the 100,000 requests
run, and the rest are refused or malformed; the front ends no larger than it began.
The memory figures are the worst of 20 runs that fill huge pages. The ledger is 1.22 to
1.24 x a run without; its mean is 1.9 to 2.2 ms, as it waits for the disk now and then.

[[ *As root*
:[ *Result*
|  A network that is not used
:  0.995 x loopback
|  A download of 2 GiB through the relay
:  0.62 x the direct loopback rate
|  "check --jsonl" on one core
:  19,000 commands a second
|  A check of 8 MiB against one of 1 MiB
:  7.6 to 8.2 x, or 4 to 6 s
|  Refusing 8 MiB of open brackets
:  0.3 s

The rate is for the agents' commands above, given with "make bench COMMANDS=FILE".

# LARGE WORKSPACES AND SANDBOXES

[[ *Work*
:[ *Root*
:[ *A user*
:[ *Target*
|  2,000 files, 200 folders
:  1.4 x
:  1.4 x
:  none
|  20,000 files, 2,000 folders
:  5.6 x
:  5.6 x
:  none
|  300,000 files, 300 folders
:  3.2 x
:  3.3 x
:  none
|  50,000 pending changes
:  1.08 x
:  1.07 x
:  10
|  The same, once applied
:  1.10 x
:  1.01 x
:  10
|  A diff of 1 GiB, resident
:  23 MiB
:  22 MiB
:  200 MB

The first three rows are "echo hi" in such a workspace, to an empty one. The cost is the search
for secrets, which grows mostly with the folders, and stops at *mask-budget*. The next two are
"true" in a sandbox, to an empty one, with the files in _node_modules_ and an overlay. The run that
makes those files takes 5.6 times as long as "cp -a" of them, their apply 4.9 and its undo 7.8.
The diff is of short lines, once with every 1,000th changed and once all new.

A private copy misses that target, and so does a home with as many files. Timed singly, "true"
takes 1.5 s and 0.2 s there, to 0.01 s.

# WHERE THE TIME GOES

*Start-up*
	Bubblewrap has no filter, no check and fewer mounts. jailexec also starts its binary again for
	the gate and for the checker, so that neither holds anything of the caller's; each start costs as
	much as "jailexec --version", which is 0.4 x bash. It builds the jail on two cores, and waits
	until the jail is gone, so as to leave no orphan. Each of the host's settings that is shown is a mount:
	together they are about 5% of a run on *medium*. A writable workspace adds the guards, and *dev* the walk
	of _/etc_, so a run takes about 1.7 times as long on *build* as on *medium*, and 2.6 times on *dev*.

*--jobs*
	With both cores busy, the rate follows CPU time, and nothing is gained by working on two cores at once.

*MCP*
	Each call runs in a sandbox on disk. The run is marked there, and the layer is mounted, measured
	and unmounted before the answer.

*check*
	It starts two processes: the front and the confined checker. *--jsonl* pays for both once.

*Files, with records*
	Each call that makes or deletes a file waits for the gate, which reads its path.
	*--watch-files never* avoids that, and the result then lists no files.

*Program starts*
	A start that the gate has not seen before goes to the front and on to the checker, and back.

# SEE ALSO

*jailexec*(1), *jailexec-check*(7)
