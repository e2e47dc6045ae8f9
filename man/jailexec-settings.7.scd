jailexec-settings(7)

# NAME

jailexec-settings - your git settings, package mirrors and certificate authorities in the jail

# DESCRIPTION

The jail has an empty home, so tools in it would not find your settings. On the profiles *dev*, *build* and *low*,
jailexec therefore carries in your git settings, package mirrors, build settings, certificate authorities, locale and editor.
It removes credentials from them first.

```
$ echo 'registry=https://ann:secret@npm.example.com/' > ~/.npmrc
$ jailexec --raw --profile dev -- npm config get registry
https://npm.example.com/
```

To override the profile, give *--caller-settings* *yes* or *no*, or set *caller-settings* in a policy's [environment]
section.

jailexec reads your files for each run, and the jail gets filtered copies. *--dry-run* lists the copies, under *mounts*
and *home*. A file that *--mask* names is not read. Variables from *--env* and a project's own settings files take
precedence, as they do outside the jail.

# HOW CREDENTIALS ARE REMOVED

jailexec carries only the keys that are known to hold no credential. It drops comments, and does not expand variables in
a value. It then cleans the values:

- A URL loses its login and its query. An ssh URL keeps the user's name.
- A part of a URL's path that looks like a token is replaced with "credential-left-out". The same is done to a login
  that cannot be parsed because it contains a space, a slash or a comment mark. The URL then fails, which is safer than
  dropping the setting and fetching from the tool's default server.
- A git alias, a git filter or an editor command is left out if it contains a URL with a credential, a word such as
  "token" or "password", curl's *-u* with a login, or a long random string. A password that looks like an ordinary word
  is not recognised there.

A string counts as random by its length, and by how often it changes between capitals, small letters and digits. A token
of under 16 characters, or one that happens to read like a name, passes this test. *--mask* keeps a whole file out.

To give a tool its credentials, use *--credential* (see *jailexec-credentials*(7)), pass a variable with *--secret*, or
show the whole file, as with "--ro ~/.npmrc".

# GIT

jailexec reads the system's settings and your global settings as git does: from _/etc/gitconfig_,
_$XDG_CONFIG_HOME/git_, _~/.gitconfig_ and the GIT_CONFIG variables, following *include* and *includeIf*.
GIT_TEMPLATE_DIR counts as *init.templateDir*.

[[ *Settings*
:< *In the jail*
|  name, aliases, line ends, merge, diff, rebase
:  carried, as are GIT_AUTHOR_NAME and the like
|  filters, such as LFS
:  carried; the jail must show the filter's program
|  url.\*.insteadOf
:  carried, without a login
|  ignore and attributes files, commit.template
:  copied
|  core.hooksPath, init.templateDir
:  the folder is shown, read-only
|  lfs.storage
:  carried, if it lies in the git folder or in an *--rw* folder
|  keys that git does not define, such as a hook's own
:  left out
|  signing, credentials, headers, proxies, mail
:  left out
|  core.sshCommand, pager, fsmonitor
:  left out

In the jail these are all system settings. "git config --global" shows only your name and mail address, and not even
those if an *includeIf* sets either. If you have set no name, git commits as "jailexec". Settings from
GIT_CONFIG_COUNT and GIT_CONFIG_PARAMETERS come before the repository's own, as they do outside.

The repository's own settings are used as they are. A file that they name is not copied, and needs *--ro*.

# PACKAGE MANAGERS

Mirrors and registries are carried from the files below, from each tool's system-wide files, and from its variables,
such as PIP_INDEX_URL, npm_config_registry and GOPROXY. jailexec follows variables that move a file, such as
XDG_CONFIG_HOME and CARGO_HOME.

[[ *Tool*
:< *File below the home*
|  pip, uv, pdm
:  .config/pip/pip.conf, .config/uv/uv.toml, .config/pdm/config.toml
|  npm, pnpm, bun
:  .npmrc, .config/pnpm/rc, .bunfig.toml
|  yarn
:  .yarnrc, .yarnrc.yml
|  cargo
:  .cargo/config.toml
|  go
:  .config/go/env
|  Maven
:  .m2/settings.xml
|  conda, mamba
:  .condarc
|  gem, bundler
:  .gemrc, .bundle/config
|  rustup, deno, dart, mix, julia
:  variables only

Not carried are Gradle's init scripts, which are programs; a YAML file with anchors, tags or values of several lines;
and any file over 2 MiB.

Naming a mirror in your settings does not open the network to it. It needs *--allow-host* like any other host, and also
*--allow-private* if its name resolves to a private address.

# BUILD SETTINGS

These are carried too, except with *--image*, whose compilers and libraries are not the host's:

[[ *Tool*
:< *Settings*
|  compilers
:  CC, CXX, CPP, FC, AR, CFLAGS, CXXFLAGS, CPPFLAGS, FFLAGS, LDFLAGS, LDLIBS
|  search paths
:  CPATH, C_INCLUDE_PATH, CPLUS_INCLUDE_PATH, LIBRARY_PATH, LD_LIBRARY_PATH, PKG_CONFIG_PATH, CMAKE_PREFIX_PATH
|  go
:  GOFLAGS, GOOS, GOARCH, GOAMD64, GOARM, GOEXPERIMENT, CGO_ENABLED, CGO_CFLAGS and the like, also from "go env -w"
|  cargo
:  RUSTFLAGS, build.target, build.rustflags
|  pip, uv
:  require-hashes, only-binary, no-binary, prefer-binary, no-build

A value that may hold a credential is left out, by the same test as a git alias. A folder that a value names is not
shown for that reason; it needs *--ro*.

Any other variable needs *--env*, and gets no warning. Examples are LD_PRELOAD, PYTHONPATH, NODE_OPTIONS and
PIP_CONSTRAINT.

# LOCALE AND EDITOR

LANG, LANGUAGE, the LC variables, EDITOR, VISUAL and GIT_EDITOR are passed in. If LANG is not set, the jail has C.UTF-8.

# CERTIFICATE AUTHORITIES

Every profile shows the system's trust store. Carrying your settings adds the files and folders that are named by:

- SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, GIT_SSL_CAINFO and the like;
- settings such as git's *http.sslCAInfo* and npm's *cafile*.

Only PEM certificates are copied, so a private key in the same file or folder stays out. Keys in
_/usr/local/share/ca-certificates_ are hidden. Client certificates, and a Java trust store of your own, are not carried.

## With --credential or --allow-http

These options make jailexec's _relay_ decrypt TLS for their hosts, with a certificate authority of its own. jailexec
adds that authority to the jail's copies of these trust stores, on every profile, with or without namespaces. Your own
files do not change.

[[ *Store*
:< *Read by*
|  the system's bundle, at its usual paths
:  curl, wget, git, Go, cargo, and all that use OpenSSL or GnuTLS
|  each carried file of certificates
:  the tool whose variable or setting names it
|  Java's _cacerts_: the system's, and those of JAVA_HOME and the PATH
:  Java and its build tools
|  certifi's _cacert.pem_, in the installations on the PATH
:  Python code that names certifi's file

jailexec also makes a combined bundle for pip, requests, Node and npm. It holds the system's authorities, all carried
authorities, and the relay's. SSL_CERT_FILE, REQUESTS_CA_BUNDLE, NODE_EXTRA_CA_CERTS, AWS_CA_BUNDLE, DENO_CERT and the
like, and git's *http.sslCAInfo*, point to this bundle, unless your own value points to a carried file.

With *--image*, the image's system bundle is replaced with yours, plus the relay's authority.

A store in the workspace, in an *--rw* folder or in the jail's home is not changed. Code that uses such a store, for
example the certifi of a project's venv, must use $SSL_CERT_FILE instead. So must a program with built-in authorities, a
*ca* written out in _.npmrc_, and a Java trust store of your own. Each jail has a new authority, so a saved copy of a
bundle does not work in a later run.

On every profile, the relay verifies the real server against the system's bundle, and against the files and folders that
SSL_CERT_FILE, SSL_CERT_DIR and the tools' variables name. It does not use:

- the system's bundle, if both SSL_CERT_FILE and SSL_CERT_DIR are set;
- settings such as *cafile*;
- a file that jailed code could have written. The result then warns.

# WARNINGS

When a run starts a program that lacks one of your settings, the result's *warnings* say so. This holds on every
profile, and *--raw* prints the warnings even after a success.

[[ *Warning*
:< *When*
|  git signs nothing
:  your settings would sign this commit, tag or push
|  git did not run a hook
:  the jail does not show the hook
|  git could not run a filter
:  the jail does not show a filter that the repository uses
|  git ran without the repository's file
:  the jail does not show a file that the repository includes, or its ignore or attributes file
|  git-lfs could not use its storage
:  the jail cannot write to the folder that lfs.storage names
|  git config did not find a key
:  the run asked by name for a key of yours that is left out; *--list* and *--get-regexp* get no warning
|  git ran without your settings
:  settings are not carried, and some of yours change what git stores
|  a tool ran without your mirrors
:  settings are not carried, and the run used the network
|  a mirror may not be reached
:  the mirror is not allowed, and the run failed or a host was refused
|  a tool ran without credentials
:  the run connected, and failed
|  a variable names a folder that is not shown
:  a compiler ran. For LD_LIBRARY_PATH: a program outside _/usr_ ran, and the run failed or the system has a library of the same name
|  a build setting was left out
:  it may hold a credential, and a tool that uses it ran
|  a program ran in place of yours
:  PATH reaches yours through a literal "~", which in the jail is the jail's home
|  a tool ran without a file
:  the settings file could not be read or carried

The warnings about git cover repositories in the workspace and in *--rw* folders. A program that commits through a
library, and starts no git, gets the settings but no warning.

Jailed code can point a repository's settings and links at any path of the host, and a warning would show that the path
exists. A run therefore names at most one such path, and none with *path-hints = no*.

# THE JAIL'S HOME

On every profile, a *--ro* or *--rw* path below your home also appears at the same place below the jail's home. It is a
symbolic link there, so the protections of *jailexec-guards*(7) hold under both names.

The package managers' settings are plain files in the jail's home, and jailed code may change them. A sandbox keeps the
home between runs, so each run updates or removes these files and links. It leaves alone any that jailed code has
changed or replaced, and warns if a link is missing for that reason.

cargo and yarn also look for settings in each folder above the workspace. In the isolation mode *landlock* they would
find your own files there, so those files read as empty.

# SETTINGS THAT JAILED CODE CAN WRITE

If the workspace is your home or holds your dotfiles, an earlier run may have written your settings. jailexec still
carries them, but parses them in a confined process, and does not let them bring other files of the host into the jail:

- They cannot show a hooks folder outside the workspace.
- An ignore, attributes or template file that they name is copied only if its real name contains "ignore", "exclude",
  "attributes" or "gitmessage". The same test applies to such a file behind a link of another name.
- A folder behind a link of another name is shown only if its real name contains "hook" or "template".
- A package manager's file, such as a venv's _pip.conf_, can name only certificates that the jail shows anyway. If the
  file is a link, it is followed only to what the jail shows.
- Settings that lead to tens of thousands of files are refused.

These precautions cover only this run's workspace and *--rw* folders. If you let an earlier run change settings
elsewhere, jailexec trusts those settings, just as your other tools do.

# SEE ALSO

*jailexec*(1), *jailexec-credentials*(7), *jailexec-network*(7), *jailexec-guards*(7)
