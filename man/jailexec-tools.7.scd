jailexec-tools(7)

# NAME

jailexec-tools - real programs that behave differently in the jail, and the way round

# DESCRIPTION

Look here when a program works outside the jail and fails inside it. For example, Chromium
builds a sandbox of its own, which the jail forbids. Turn that one off, and the jail takes its place:

```
$ jailexec --raw --profile build -- chromium --headless --no-sandbox \\
      --dump-dom 'data:text/html,42' 2>/dev/null
<html><head></head><body>42</body></html>
```

The table lists every difference that a test finds among the programs under *PROGRAMS*. It runs
each one bare and in three jails:

*build*, *medium*
	Those profiles, in mode *namespaces*.

*landlock*
	The profile *build* in mode *landlock*, which jailexec uses where user namespaces are denied.
	"jailexec doctor" says how to allow them; *--isolation namespaces* needs that.

# WHAT DIFFERS

[[ *Program*
:[ *Where*
:< *What, and why*
:< *Way round*
|  bubblewrap
:  all
:  Fails. The jail forbids new namespaces.
:  Run it outside. *--isolation none* keeps the check, the limits and the records, but is no jail.
|  jailexec
:  all
:  Fails, for the same reason.
:  Run the code with *bash* or its interpreter. It is in a jail already.
|  chromium-sandbox
:  all
:  Fails, for the same reason.
:  *--no-sandbox*
|  gdb
:  all
:  Works, but warns that it cannot open _/proc/PID/mem_. Nothing in _/proc_ can be written.
:  Ignore it, or add *2>/dev/null*.
|  git
:  medium
:  Commits under another name, and says so. The profile carries none of your settings in.
:  *--caller-settings yes*
|  git-lfs
:  medium
:  Commits the file itself, not a pointer, for the same reason. It says so too.
:  *--caller-settings yes*
|  cmake
:  medium
:  FetchContent works, with that same warning about git.
:  *--caller-settings yes*
|  java
:  landlock
:  Cannot make temporary files. It ignores $TMPDIR, and _/tmp_ is the host's.
:  *-Djava.io.tmpdir=$TMPDIR*
|  php
:  landlock
:  Its web server fails. OPcache makes a lock file in _/tmp_.
:  *-d opcache.lockfile_path=$TMPDIR*
|  tmux
:  landlock
:  Fails. Its socket is in _/tmp_.
:  *export TMUX_TMPDIR=$TMPDIR;* and then tmux
|  xvfb
:  landlock
:  Fails. An X server's lock and socket are in _/tmp_.
:  *--rw /tmp*, which shows all of the host's _/tmp_
|  dbus
:  landlock
:  Fails. The session bus has its socket in _/tmp_, and watches its settings.
:  *--rw /tmp --ro /etc/dbus-1*
|  libreoffice
:  landlock
:  Fails without a word. It makes a socket in _/tmp_.
:  *--isolation namespaces*
|  fakeroot
:  landlock
:  Fails. System V IPC would be the host's, so there is none.
:  *fakeroot-tcp*
|  postgresql
:  landlock
:  The server fails. It needs System V memory.
:  *--isolation namespaces*
|  ssh-keygen
:  landlock
:  "ssh-agent _command_" fails. The agent hides its memory, so the gate cannot read what it starts.
:  *eval "$(ssh-agent)" >/dev/null;* and then the command
|  gpg
:  landlock
:  Works, but for that reason its agent cannot start helpers, such as that for smart cards.
:  *echo disable-scdaemon >$GNUPGHOME/gpg-agent.conf;* or allow namespaces
|  mke2fs
:  landlock
:  Fails. Its settings are not shown, and read as empty.
:  *--ro /etc/mke2fs.conf*
|  setfattr
:  landlock
:  Fails. Landlock does not guard extended attributes, so there are none.
:  *--isolation namespaces*
|  ip
:  landlock
:  Fails, as does Node's os.networkInterfaces(). Netlink would show the host's network.
:  *--isolation namespaces*
|  ping
:  landlock
:  Fails. Only TCP can be kept to the jail.
:  *--isolation namespaces*

Two differences hold for every program, and are not listed. *medium* drops the changes to the
workspace, and says so; *--apply* keeps them. Python writes no _\_\_pycache\_\__ when jailexec is given
code rather than a program.

The jobs are small. Larger ones outgrow the memory and the processes of *medium*, and the result
then names the limit.

# PROGRAMS

Those that the table does not name behave the same in all three jails.

*Compilers and build systems*
	gcc (with make and ccache), clang, gfortran, cmake (FetchContent, Ninja, CTest), meson, autotools,
	cargo, go (go test -race), maven, dpkg-deb, fakeroot

*Runtimes*
	java, node (with npm), pip, multiprocessing, jupyter, ruby, perl, php, lua, erlang, sbcl, R

*Tests, linters and debuggers*
	pytest, bats, shellcheck, mypy, asan (AddressSanitizer), gdb, strace, valgrind, faketime

*Version control*
	git, git-lfs, mercurial, subversion

*Archives, files and keys*
	tar (with xz, zstd and zip), rsync, mke2fs, setfattr, inotifywait, gpg, ssh-keygen (with ssh-agent)

*Databases and servers*
	sqlite, postgresql, mariadb, redis, nginx (with curl and openssl), dbus

*Documents and media*
	chromium, libreoffice, matplotlib, graphviz (with GraphicsMagick), sox, groff, xvfb

*Editors, terminals and the system*
	vim, emacs, tmux, expect, parallel, ps (with lsof), ip, ping

*Programs that build namespaces*
	chromium-sandbox, bubblewrap, jailexec

# THE TEST

```
make test-tools
make test-tools ONLY='gdb or tmux' CALLER=root
```

It needs Debian 12 and user namespaces, and is not part of "make test". It installs the packages that
are missing, with sudo, and starts no service: PostgreSQL and nginx are only unpacked, into _build/servers_.

_tests/tools/tools.toml_ gives each program a job, and the output that proves that the job worked. A jailed
run must match the bare one in its exit status, its stdout, its stderr apart from numbers, and the names that
it leaves at the top of the workspace. An unlisted difference fails the test. So does a listed one that is
gone or looks different, and a way round that does not work.

Each run has its own home, _/tmp_ and _/run_, and a network with only loopback. The caller is an ordinary
user, unless *CALLER* is root; then the jobs that cannot run as root are skipped. The table holds for an
ordinary user, so as root a few cases fail. dbus prints something else on stderr on *build* and *medium*.
In mode *landlock*, ping does not start at all, and *--rw /tmp* is not enough for xvfb.

Without *ONLY*, it then compares CPython's own tests; see *jailexec-figures*(7).

# SEE ALSO

*jailexec*(1), *jailexec-security*(7), *jailexec-syscalls*(7), *jailexec-figures*(7)
