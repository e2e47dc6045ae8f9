jailexec-install(7)

# NAME

jailexec-install - installing, packing and cross-compiling jailexec

# BUILDING

"make" needs gcc, npm for the grammars, and the static libraries of c-ares, inih, jansson,
libarchive, libcap-ng, libmd, libseccomp, libsodium, OpenSSL, SQLite, utf8proc, zlib and zstd. On Debian 12,
"scripts/bootstrap demo" installs them.

# INSTALLING

The binary is static and needs no other file, so copying it is enough. Only *image pull* runs another program,
skopeo. For the rest:

```
make installable && sudo make install      # into /usr/local
make install PREFIX=/usr DESTDIR=/tmp/stage
make deb && sudo apt install ./build/jailexec_*.deb
```

These need scdoc and Python 3, and the deb needs dpkg-dev. MAINTAINER sets the deb's
field of that name.

[[ *Below PREFIX*
:[ *What*
|  bin/jailexec
:  the binary, which only the deb strips
|  share/man
:  the manual
|  share/bash-completion, share/zsh
:  completions, made from "jailexec --help"
|  share/jailexec/apparmor
:  the AppArmor profile
|  share/jailexec/prometheus
:  example alert rules
|  share/doc/jailexec/licences
:  our licence and those of what is linked in; the deb joins them in its copyright file

# APPARMOR

Ubuntu 24.04 gives usable user namespaces only to programs whose profile allows them.
Ours does that for the installed path, and confines nothing. After "make install":

```
sudo cp /usr/local/share/jailexec/apparmor/jailexec /etc/apparmor.d/
sudo apparmor_parser --replace /etc/apparmor.d/jailexec
```

Whoever can write to that path can use the grant, and what jailexec starts inherits
it. In the jail, seccomp refuses new namespaces.

AppArmor 3 rejects the profile. So the deb copies it to /etc/apparmor.d/jailexec and
loads it only if the system's parser accepts it, and tries again when AppArmor changes.
It never replaces or removes a copy that you edited.

# LICENCES

jailexec is under the MIT licence, in _LICENSE_.

The build asks the linker which libraries it used, and copies their licences from
Debian's packages and the grammars. It warns of a library that dpkg does not know, and
then "make deb" fails.

glibc, libcap-ng and libseccomp are under the LGPL 2.1, whose section 6 lets a user relink a
static binary with another version of them. So whoever passes on the binary or the deb must
keep the notices with it, and supply these with it or from the same place:

- the archive of "make dist";
- the source of the three libraries. _NOTICE_ has the "apt-get source" command for the
  versions that were linked.

To relink, put your own _libc.a_, _libcap-ng.a_ or _libseccomp.a_ in a folder, and build the
archive with "make LDFLAGS=-L/that/folder".

# THE SOURCE ARCHIVE

"make dist" writes build/jailexec-VERSION.tar.gz, with the files that git tracks and
the pinned grammars. It builds with no network, git or npm.

With the same compiler and libraries, the binary, the archive and the deb have the same
bytes wherever they are built. SOURCE_DATE_EPOCH overrides the date in them.

# CROSS-COMPILING

```
sudo apt install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user dpkg-dev
make CROSS=aarch64-linux-gnu deb    # in build/aarch64-linux-gnu
```

[[ *Variable*
:[ *Default*
|  SYSROOT
:  Debian 12's libraries for the target, unpacked in build/sysroot
|  RUN_TARGET
:  qemu-aarch64. It runs the generators of the filters and the profiles, and "jailexec --help"
|  DEBIAN_MIRROR
:  the one that apt uses

qemu-user has no seccomp, so under it even "jailexec check" exits 125. The tests link
the same objects into tests/jailexec-unconfined, whose checker has no filter and which
says so at each start. It is never installed.

# TESTS

"scripts/bootstrap test" installs the test tools, and runs "make test-vm-short lint test".

"make test" runs every test against the release build, with two workers for each core;
WORKERS sets another number. That covers installing, the deb, the completions and an empty
chroot. Under the address and undefined-behaviour sanitizers it runs the unit tests, the
fuzzers' seeds, and a sample of the tests that are not marked slow: one case of each test,
with the callers and the isolation modes spread over them. "make test-sanitized" runs all the cases.

"make lint" gives clang's analyzer 75,000 steps for a function. For clang's default, which
takes three times as long, run "make lint BUILD=build/deep TIDY_STEPS=225000".

"make test-release" needs the cross compiler and the network, and takes some minutes. It

- builds a clone of the last commit, builds that clone's archive offline, and compares
  the results;
- compares the findings of aarch64, under qemu-user, with this machine's;
- installs the deb beside the parsers of AppArmor 3.0 and 4.1. It loads no profile, so
  it does not show that Ubuntu's kernel honours ours.

"make test-vm" boots Debian 12's Linux 6.1 in QEMU, and runs the jail's tests there with
that older Landlock and a delegated cgroup. No other test changes a cgroup. It needs
an x86-64 host with qemu-system-x86, cpio, e2fsprogs and xz-utils, and is slow without KVM.
"make test-vm-short" runs only the tests of _scripts/vm/short-set_, in about two minutes
without KVM, and fails if one of them skips.

# SEE ALSO

*jailexec*(1), *jailexec-security*(7)
