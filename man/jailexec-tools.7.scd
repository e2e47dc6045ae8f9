jailexec-tools(7)

# NAME

jailexec-tools - real programs that behave differently in the jail, and the way round

# DESCRIPTION

Look here when a program works outside the jail and fails inside it. For example, Chromium builds a sandbox of its own,
which the jail forbids. Turn Chromium's sandbox off, and the jail does that job instead:

```
$ jailexec --raw --profile build -- chromium --headless \\
      --no-sandbox --dump-dom 'data:text/html,42' 2>/dev/null
<html><head></head><body>42</body></html>
```

A test runs each program under *PROGRAMS* without a jail and in three kinds of jail. The table below lists every
difference that the test finds, and its column _Where_ names the jail:

*build*, *medium*
	That profile, in the usual isolation mode, *namespaces*.

*landlock*
	The profile *build* in the weaker mode *landlock*, which jailexec uses where user namespaces are denied. If the way
	round is *--isolation namespaces*, you must first allow user namespaces; "jailexec doctor" says how.

*all*
	All three.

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
:  Fails. The jail forbids new namespaces.
:  Run the code with *bash* or its interpreter. It is in a jail already.
|  chromium-sandbox
:  all
:  Chromium's own sandbox fails. The jail forbids new namespaces.
:  *--no-sandbox*
|  gdb
:  all
:  Works, but warns that it cannot open _/proc/PID/mem_. Nothing in _/proc_ can be written.
:  Ignore it, or add *2>/dev/null*.
|  git
:  medium
:  Commits under another name, with a warning. The profile does not carry your git settings in.
:  *--caller-settings yes*
|  git-lfs
:  medium
:  Commits the file itself and not a pointer, with a warning. Your git settings are not carried in.
:  *--caller-settings yes*
|  cmake
:  medium
:  FetchContent works, with a warning that git lacks your settings.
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
:  *--rw /tmp*, which shows all of the host's _/tmp_. Root also needs *--rw /var/lib/xkb*.
|  dbus
:  landlock
:  Fails. The session bus has its socket in _/tmp_, and watches its settings.
:  *--rw /tmp --ro /etc/dbus-1*
|  libreoffice
:  landlock
:  Fails with no message. It makes a socket in _/tmp_.
:  *--isolation namespaces*
|  fakeroot
:  landlock
:  Fails. System V IPC would be the host's, so the jail forbids it.
:  *fakeroot-tcp*
|  postgresql
:  landlock
:  The server fails. It needs System V memory.
:  *--isolation namespaces*
|  ssh-keygen
:  landlock
:  "ssh-agent _command_" fails. The agent hides its memory, so jailexec cannot check the command that it starts.
:  *eval "$(ssh-agent)" >/dev/null;* and then the command
|  gpg
:  landlock
:  Works, but its agent also hides its memory, and so cannot start helpers such as scdaemon.
:  *echo disable-scdaemon >$GNUPGHOME/gpg-agent.conf;* or allow namespaces
|  mke2fs
:  landlock
:  Fails. Its settings are not shown, and read as empty.
:  *--ro /etc/mke2fs.conf*
|  setfattr
:  landlock
:  Fails. Landlock does not guard extended attributes, so the jail forbids them.
:  *--isolation namespaces*
|  ip
:  landlock
:  Fails, as does Node's os.networkInterfaces(). Netlink would show the host's network.
:  *--isolation namespaces*
|  ping
:  landlock
:  Fails. This mode can confine only TCP, so it forbids other protocols.
:  *--isolation namespaces*

The table leaves out three general differences:

- *medium* drops the changes to the workspace, and says so. *--apply* keeps them.
- Python writes no _\_\_pycache\_\__ when you give jailexec code, rather than a program after *--*.
- The test's jobs are small. A larger job can pass the limits of *medium* on memory or processes, and the result then
  names the limit.

# PROGRAMS

These programs are tested. A program that is not in the table behaves in all three jails as it does outside.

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

The test needs Debian 12 and user namespaces, and is not part of "make test". It installs missing packages with sudo. It
starts no system service: PostgreSQL and nginx are only unpacked, into _build/servers_.

_tests/tools/tools.toml_ gives each program a job, and the output that proves that the job worked. A jailed run
must match the run without a jail in its exit status, its stdout, its stderr apart from numbers, and the names that it
leaves at the top of the workspace. The test fails on a difference that is not listed, on a listed difference that has
gone or changed, and on a way round that does not work.

Each run has its own home, _/tmp_ and _/run_, and a network with only loopback. Without *ONLY*, the test ends by
comparing CPython's own tests inside and outside the jail; see *jailexec-figures*(7).

The test runs as an ordinary user. With *CALLER=root* it runs as root, and skips the jobs that refuse root.

# SEE ALSO

*jailexec*(1), *jailexec-security*(7), *jailexec-syscalls*(7), *jailexec-figures*(7)
