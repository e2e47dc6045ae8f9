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

The figures in this section and the next four are from one "make bench", as root, on a 2-core x86-64 virtual machine with Linux 7.3.
The benchmark then repeats everything as an ordinary user, which is not shown here. Competitors take turns, in one small
environment, and each figure is a ratio of medians. Absolute times on that machine vary twofold from one hour to the next,
and most ratios by 10%. Unless the text says otherwise, runs are on *medium*, in a nearly empty folder.

## Starting a command

[[ *Work*
:[ *Measured*
:[ *Target*
|  "-c true", to bubblewrap
:  1.30 x
:  1.0, missed
|  A waiting --jsonl, to bash
:  1.79 x
:  1.5, missed
|  A waiting MCP server, to bash
:  4.6 x
:  1.5, missed
|  --jobs 2, to bubblewrap's rate
:  0.70 x
:  1.5, missed
|  "check -c", to bash
:  1.30 x
:  0.8, missed
|  In a session by --jsonl, to bash
:  2.14 x
:  1.4, missed
|  In a session by MCP, to bash
:  2.34 x
:  1.4, missed
|  In a session by a new process, to bash
:  2.72 x
:  2, missed
|  A Python statement, to starting Python
:  0.063 x
:  0.1
|  With --image, to a run without
:  0.94 x
:  1.1
|  With --image, to crun
:  0.89 x
:  1
|  With a ledger of 1,000 records
:  +2.3 ms
:  2, missed
|  With a ledger of 1,000,000
:  +2.5 ms
:  2, missed

Bubblewrap runs "bash -c true" with --unshare-all, read-only _/usr_ and _/etc_, _/proc_, _/dev_ and a tmpfs _/tmp_. It took
7.8 ms, and bare bash 2.1 ms. A command in a session takes 0.66 to 0.84 times as long as one in bubblewrap. Waiting requests,
and the bash that they are compared to, come after pauses of 30 ms. A run with a ledger takes 1.2 times as long as one without.

The image holds only bash and its libraries, and *--root* gives the same ratios. crun runs rootless on the same root, with
no cgroup. It refuses a machine that has both versions of cgroups, so the benchmark ran in a mount namespace without the second.

## Work inside the jail

[[ *Work*
:[ *Measured*
:[ *Target*
|  A compile, to bare
:  1.01 x
:  1.05
|  A pandas job, to bare
:  1.04 x
:  1.05
|  10,000 files, raw, to bare
:  0.97 x
:  1.15
|  The same, with records
:  2.55 x
:  2, missed
|  500 starts of one command, to bare
:  1.44 x
:  1.3, missed
|  500 starts, all different
:  1.61 x
:  1.3, missed
|  Printing from Python, to bare
:  1.06 x
:  1.5
|  1 GiB raw, to cat's rate
:  0.63 x
:  0.5

The files, the starts and the printing are on *build*: tar unpacks 10,000 files of 1,000 bytes and "rm -r" deletes them, bash
starts _/bin/true_, and Python prints 500,000 lines. A figure below 1 x is the machine's noise.

# MEMORY AND IDLE COST

[[ *Work*
:[ *Measured*
:[ *Target*
|  The stripped binary
:  12.0 MiB
:  13 MB
|  Resident, 100,000 requests
:  15.8 to 15.9 MiB
:  8, missed; flat
|  CPU while the payload sleeps
:  0.44%
:  1%
|  An idle session, after bash
:  7.5 MB, 0.00%
:  10 MB, 0.1%
|  The same, after Python
:  8.7 MB, 0.55%
:  10 MB; 0.1%, missed
|  Past the memory limit, 1 core
:  12 MiB
:  64
|  The same, 2 cores
:  18 MiB
:  64

The 100,000 requests go to one *--jsonl*. Half of them run, and the rest are refused or malformed. The figure adds up
jailexec and its worker, and so counts the pages that they share twice. The figures for the memory limit are the worst of 20
runs that fill huge pages.

# THE NETWORK

[[ *Work*
:[ *Measured*
:[ *Target*
|  A network that is not used, to loopback
:  0.99 x
:  none
|  2 GiB through the relay, to the direct rate
:  0.71 x
:  none
|  A request with a credential
:  +0.09 ms
:  1
|  1 GiB with a credential, to direct TLS
:  0.39 x
:  0.5, missed
|  The same, of base64
:  0.46 x
:  0.5, missed

The servers are on loopback, and the request goes over a connection that is already open.

# THE CHECK, THE LEDGER AND IMAGES

[[ *Work*
:[ *Measured*
|  "check --jsonl" on one core
:  14,000 commands a second
|  A check of 8 MiB, to one of 1 MiB
:  7.4 to 10.3 x, or 7 to 8 s
|  Refusing 8 MiB of open brackets
:  0.5 s
|  Finding an agent's 1,000 records in 1,000,000
:  12 ms
|  Importing a plain tar, to "tar -x"
:  1.47 x
|  The same, with gzip; with zstd
:  0.78 x; 1.43 x
|  An OCI layout; docker save's archive
:  0.84 x; 1.47 x

The check's rate is for the agents' commands above, given with "make bench COMMANDS=FILE". The image has 202 MiB in 6,471
entries, and the target for an import is 1.5 x. For docker save's archive, tar unpacks first the archive and then its layer.

# LARGE WORKSPACES AND SANDBOXES

[[ *Work*
:[ *Measured*
:[ *Target*
|  2,000 files, 200 folders
:  1.4 x
:  none
|  20,000 files, 2,000 folders
:  3.3 x
:  none
|  300,000 files, 300 folders
:  2.2 x
:  none
|  50,000 pending changes
:  1.08 x
:  10
|  The same, once applied
:  1.22 x
:  10
|  A diff of 1 GiB, resident
:  21 MiB
:  200 MB

The first three rows compare "echo hi" in such a workspace to the same in an empty one. The cost is the search for secrets,
which grows mostly with the folders, and stops at *mask-budget*. The next two rows compare "true" in a sandbox to the same in
an empty sandbox, with the files in _node_modules_ and an overlay. The run that makes those files takes 4.7 times as long as
"cp -a" of them, their apply 5.2 times, and its undo 7.3 times. The diff is of short lines, once with every 1,000th line
changed and once with all of them new.

A sandbox that is a private copy misses the target of 10, and so does one whose home has as many files. Timed singly on
Linux 6.18, "true" takes 1.5 s and 0.2 s there, against 0.01 s.

# WHERE THE TIME GOES

*Start-up*
	Bubblewrap has no filter, no check and fewer mounts. jailexec also starts its own binary again for the gate (the process
	that watches system calls) and for the checker, so that neither holds anything of the caller's. Each of those starts costs
	as much as "jailexec --version", which is 0.46 x bash. jailexec builds the jail on two cores, and waits until the jail is
	gone, so as to leave no orphan.

	Each of the host's settings that is shown is a mount, and together they are about 5% of a run on *medium*. A writable
	workspace adds the guards, and *dev* adds a walk of _/etc_. So a run takes about 1.7 times as long on *build* as on
	*medium*, and 2.6 times as long on *dev*.

*Sessions*
	Each command is a new bash, which restores the shell's state and saves it again. That alone takes 1.4 times as long as
	bare bash.

*Credentials*
	The relay decrypts each byte, searches it for the value, and encrypts it again. On two cores it competes for time with
	the client and the server.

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
