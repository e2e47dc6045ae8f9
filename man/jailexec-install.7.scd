jailexec-install(7)

# NAME

jailexec-install - build, install, package and test jailexec

# DESCRIPTION

jailexec is one static binary, which needs no daemon, no setuid bit and no other file. This page says how to build and
install it, and how to package it for others. On Debian 12, from the top of the source:

```
scripts/bootstrap demo    # install build tools, build, try it
make installable          # the manual and the completions
sudo make install         # into /usr/local
jailexec doctor           # test the jail on this machine
```

jailexec needs Linux 5.19 or later, with Landlock. *jailexec doctor* tries each part of the jail, and prints a cure for
any part that is missing. It exits 1 if no jail can be built. On Ubuntu 24.04, also read *APPARMOR*.

# BUILDING

"make" builds _build/jailexec_. It needs gcc, npm to fetch the grammars, the source of llhttp (Debian's node-llhttp),
and the static libraries of c-ares, inih, jansson, libarchive, libcap-ng, libmd, libseccomp, libsodium, OpenSSL, SQLite,
utf8proc, zlib and zstd. On Debian 12, "scripts/bootstrap demo" installs them all.

# INSTALLING

Copying the binary is enough. Only *jailexec image pull* needs another program, skopeo. To install the manual and the
other files too, use one of these:

```
make installable && sudo make install      # into /usr/local
make install PREFIX=/usr DESTDIR=/tmp/stage
make deb && sudo apt install ./build/jailexec_*.deb
```

These commands need scdoc and Python 3, and "make deb" also needs dpkg-dev. The make variable MAINTAINER sets the deb's
Maintainer field.

"make wheel" and "make npm" pack the binary with a client, for pip and for npm; see *jailexec-python*(7) and
*jailexec-node*(7).

[[ *Below PREFIX*
:< *What*
|  bin/jailexec
:  the binary, with its symbols; the deb's is stripped
|  share/man
:  the manual
|  share/bash-completion, share/zsh
:  shell completions
|  share/jailexec/apparmor
:  the AppArmor profile
|  share/jailexec/prometheus
:  example alert rules
|  share/doc/jailexec/licences
:  the licences of jailexec and of its libraries; the deb joins them in its copyright file

"make wheel" packs the stripped binary, its licences and the Python client for pip; see *jailexec-python*(7). It needs no
network and no Python package, and CROSS works as for the deb.

# APPARMOR

Ubuntu 24.04 allows usable user namespaces only to programs that have an AppArmor profile which says so. Without such a
profile, jailexec warns and uses a weaker jail. The profile that comes with jailexec grants user namespaces to the
installed binary, and restricts nothing. Load it after "make install":

```
sudo cp /usr/local/share/jailexec/apparmor/jailexec /etc/apparmor.d/
sudo apparmor_parser --replace /etc/apparmor.d/jailexec
```

The grant belongs to the binary's path, so anyone who can write to that path can use it. Programs that jailexec starts
inherit the grant, but in the jail seccomp refuses new namespaces.

The deb copies the profile to _/etc/apparmor.d/jailexec_ and loads it, but only if the system's parser accepts it.
AppArmor 3 does not, so the deb tries again whenever AppArmor changes. It never replaces or removes a copy that you have
edited.

# LICENCES

jailexec is under the MIT licence, in _LICENSE_.

The binary also contains glibc, libcap-ng and libseccomp, which are under the LGPL 2.1. Section 6 of that licence gives
users the right to relink a static binary with another version of those libraries. So if you pass on the binary or the
deb, keep the licence notices with it, and supply these with it or from the same place:

- the source archive that "make dist" writes;
- the source of the three libraries. The file _NOTICE_ has the "apt-get source" command for the versions that were
  linked.

To relink, put your own _libc.a_, _libcap-ng.a_ or _libseccomp.a_ in a folder, unpack the source archive, and build it
with "make LDFLAGS=-L/that/folder".

The build collects the notices by itself. It asks the linker which libraries it used, and copies their licences from
Debian's packages and from the grammars. If dpkg does not know a library, the build warns and "make deb" fails.

# THE SOURCE ARCHIVE

"make dist" writes _build/jailexec-VERSION.tar.gz_, with the files that git tracks and the pinned grammars. The archive
builds with no network, git or npm.

Builds are reproducible: with the same compiler and libraries, the binary, the archive, the deb and the wheel have the same bytes
wherever they are built. SOURCE_DATE_EPOCH overrides the date in them.

# CROSS-COMPILING

```
sudo apt install gcc-aarch64-linux-gnu libc6-dev-arm64-cross \\
    qemu-user dpkg-dev
make CROSS=aarch64-linux-gnu deb    # in build/aarch64-linux-gnu
```

[[ *Variable*
:< *Meaning and default*
|  SYSROOT
:  The target's libraries. By default Debian 12's are unpacked in build/sysroot.
|  RUN_TARGET
:  Runs the target's programs that generate the filters, profiles and completions. The default is qemu-aarch64.
|  DEBIAN_MIRROR
:  Where those libraries come from. The default is the mirror that apt uses.

You cannot try the result under qemu-user, which has no seccomp: even "jailexec check" exits 125 there. For that case
the tests build _tests/jailexec-unconfined_, which checks code without a seccomp filter and says so at each start. It is
never installed.

# TESTS

"scripts/bootstrap test" installs the test tools, and runs "make test-vm-short lint test".

*make test*
	Runs every test against the release build, including those of installing, the deb, the completions and an empty
	chroot. It uses two workers for each core, unless WORKERS sets another number.

	It also runs the unit tests, the fuzzers' seeds and a sample of the other tests under the address and
	undefined-behaviour sanitizers. The sample has one case of each test that is not marked slow, and varies the caller
	and the isolation mode from test to test.

*make test-sanitized*
	Runs all cases of those tests under the sanitizers.

*make lint*
	Runs the linters. clang's analyzer gets 75,000 steps for each function. For clang's default depth, which takes three
	times as long, run "make lint BUILD=build/deep TIDY_STEPS=225000".

*make test-vm*
	Boots Debian 12's Linux 6.1 in QEMU, and runs the jail's tests there, with that kernel's older Landlock and a
	delegated cgroup. No other test changes a cgroup. It needs an x86-64 host with qemu-system-x86, cpio, e2fsprogs and
	xz-utils, and is slow without KVM.

*make test-vm-short*
	Runs only the tests in _scripts/vm/short-set_ in that guest, and fails if any of them is skipped. It takes about two
	minutes without KVM.

*make test-ray*
	Runs batches and sessions on a Ray cluster of two nodes. It needs micromamba; see *jailexec-ray*(7).

*make test-release*
	Needs the cross compiler and the network, and takes some minutes. It:

	- builds a clone of the last commit, builds that clone's source archive offline, and compares the two results;
	- installs the clone's wheel in a new venv, and runs it;
	- compares the check's findings on aarch64, under qemu-user, with those on this machine;
	- installs the deb beside the parsers of AppArmor 3.0 and 4.1. It loads no profile, so it does not prove that
	  Ubuntu's kernel honours jailexec's profile.

*jailexec-internals*(7) lists the other test targets.

# SEE ALSO

*jailexec*(1), *jailexec-internals*(7), *jailexec-security*(7)
