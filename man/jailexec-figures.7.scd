jailexec-figures(7)

# NAME

jailexec-figures - measured accuracy and speed of jailexec

# REFUSALS OF REAL CODE

Each entry went through "jailexec check --jsonl", in a workspace below the home. A
refusal is a verdict of *deny* or *ask*. None was unparsed. The sets are public code
under the MIT licence, and are not part of this repository; the tests that use them are
skipped where they are absent.

[[ *Set*
:] *Entries*
:] *On low*
:] *On medium*
|  Commands of coding agents
:  5,327
:  1.30%
:  1.05%
|  Python written by models, and MBPP
:  3,376
:  0%
:  0.80%
|  HumanEval
:  164
:  0%
:  0.61%
|  NL2Bash one-liners
:  5,249
:  7.22%
:  7.32%

The agents' commands are from mini-swe-agent, entireio/cli, InterCode, pi-mono, SWE-smith
and SWE-agent; the Python from mini-swe-agent, Reflexion and InterCode. NL2Bash is
largely system administration. The rules were tuned with these sets in view.

The 69 refusals of agents' commands on *low* were read and model-labelled. 47 delete
trees outside the workspace, 17 destroy work in git, 3 use sudo, and 1 passes Python
code that does not parse. One is wrong: it only lists services. Four of those in git
work in throw-away repositories below _/tmp_; counting them too, 0.09% of the set is
wrongly refused.

# VERDICTS

_tests/cases_ holds model-labelled code with the verdict that it must get, and all of it
does. 429 of those cases were written from the interface alone, without sight of the
checker, and all were right when first scored.

The bash reader agrees with "bash -n" on both sets of commands and on 1,000 damaged
scripts. It finds every command that shfmt 3.6 finds in those sets, and every command
that bash starts in 300 generated scripts.

# SPEED

From "make bench" on a 2-core x86-64 virtual machine with Linux 7.3.
Within a row, competitors take turns, and the figures are ratios of medians; absolute times on that
machine vary by half from one run to the next.

[[ *Work*
:[ *Result*
|  "jailexec -c true", as root
:  0.96 x bubblewrap
|  The same, as an ordinary user
:  0.85 x bubblewrap
|  "echo hi" among 300,000 files
:  1.07 x an empty workspace
|  A network that is not used
:  1.004 x loopback, or 0.04 ms
|  A download of 2 GiB through the relay
:  0.62 x the direct loopback rate
|  A run with a ledger of 1,000 records
:  1.22 x one without, or 2.8 ms more
|  The same, with 1,000,000
:  1.25 x, or 3.1 ms more
|  An agent's 1,000 records among 1,000,000
:  1.3 x a run, or 15 ms
|  "check --jsonl" on one core
:  18,000 commands a second
|  A check of 8 MiB against one of 1 MiB
:  7.3 to 8.6 x, or 8 to 9 s
|  Refusing 8 MiB of open brackets
:  0.3 s

Start-up is on *medium*, in a nearly empty folder; one of 64 entries or more adds the 7%
above. Bubblewrap runs "bash -c true" with --unshare-all, read-only _/usr_ and _/etc_,
_/proc_, _/dev_ and a tmpfs _/tmp_. jailexec builds its jail on two cores at once, so it is
slower where it has only one. The rate is for the agents' commands above, given with
"make bench COMMANDS=FILE".

# SEE ALSO

*jailexec*(1), *jailexec-check*(7)
