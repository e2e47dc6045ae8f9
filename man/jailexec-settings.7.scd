jailexec-settings(7)

# NAME

jailexec-settings - the caller's own settings in the jail

# DESCRIPTION

On *dev*, *build* and *low*, the jail gets your git settings, package mirrors, certificate
authorities, locale and editor, less their credentials. *--caller-settings* *yes*|*no*, or
*caller-settings* in a policy's [environment] section, overrides the profile.

The files are read for each run, and the jail gets filtered copies. A file that *--mask* names
is not read. *--env* and a project's own settings files come first, as they do outside.
*--dry-run* lists the copies, under *mounts* and *home*.

# CREDENTIALS

Only keys that are known to hold no credential are carried, and no comments. In their values:

- A URL loses its login and its query. An ssh URL keeps the user's name.
- A part of a URL's path that looks like a token becomes "credential-left-out". The address
  then fails, where leaving it out would fetch from another server. So does a login that a space or a
  comment's mark cuts short.
- An alias, a filter or an editor is left out if it has such a URL, a word such as "token" or
  "password", or a long random string. A password that looks like any other word is not
  recognised there.
- Variables in a value are not expanded.

To give a tool its credentials, use *--credential*, pass a variable with *--secret*, or show the
whole file, as with "--ro ~/.npmrc".

# GIT

The system's and your global settings are read as git reads them: from _/etc/gitconfig_,
_$XDG_CONFIG_HOME/git_, _~/.gitconfig_ and the GIT_CONFIG variables, with *include* and
*includeIf*. Inside they are system settings, so "git config --global" does not show them. It does
show your name and address, unless an *includeIf* sets one. Without a name, git commits as "jailexec".

[[ *Settings*
:[ *In the jail*
|  name, aliases, line ends, merge, diff, rebase
:  carried, as are GIT_AUTHOR_NAME and the like
|  filters, such as LFS
:  carried; the program must be shown
|  url.\*.insteadOf
:  carried, without a login
|  ignore and attributes files, commit.template
:  copied
|  core.hooksPath, init.templateDir
:  the folder is shown, read-only
|  signing, credentials, headers, proxies, mail
:  left out
|  core.sshCommand, pager, fsmonitor
:  left out

# PACKAGE MANAGERS

Mirrors and registries are carried from these files, from the system's files of the same tool,
and from the tool's variables, such as PIP_INDEX_URL, npm_config_registry and GOPROXY. The
variables that move a file, such as XDG_CONFIG_HOME and CARGO_HOME, are followed.

[[ *Tool*
:[ *File below the home*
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

Gradle's init scripts are programs, and are not carried. Nor is a YAML file with anchors, tags or
values of several lines, or a file of over 2 MiB.

A mirror is not allowed by being named. It needs *--allow-host* like any other host, and
*--allow-private* too if its name leads to a private address.

# CERTIFICATE AUTHORITIES

The system's store is shown on every profile. Carried are the files and folders that
SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE,
GIT_SSL_CAINFO and the like name, and those of settings such as git's *http.sslCAInfo* and npm's
*cafile*. Only their PEM certificates are copied, so a private key in the same file or folder
stays out. Keys in _/usr/local/share/ca-certificates_ are hidden. Client certificates, and a Java
trust store of your own, are not carried.

# THE RELAY'S AUTHORITY

With *--credential* or *--allow-http*, the relay ends TLS for their hosts. The jail's trust stores
then gain its authority, on every profile and in both isolation modes. Your files do not change.

[[ *Store*
:[ *Read by*
|  the system's bundle, at its usual paths
:  curl, wget, git, Go, cargo, and all that use OpenSSL or GnuTLS
|  each carried file of certificates
:  the tool whose variable or setting names it
|  Java's _cacerts_: the system's, and those of JAVA_HOME and the PATH
:  Java and its build tools
|  certifi's _cacert.pem_, in the installations on the PATH
:  Python code that names certifi's file

SSL_CERT_FILE, REQUESTS_CA_BUNDLE, NODE_EXTRA_CA_CERTS, AWS_CA_BUNDLE, DENO_CERT and the like, and
git's *http.sslCAInfo*, name one more bundle, unless yours name a carried file. It has the system's
authorities, all that are carried, and the relay's. pip, requests, Node and npm read that.

A store in the workspace, in an *--rw* folder or in the jail's home stays as it is. Code that names
one, such as the certifi of a project's venv, must use $SSL_CERT_FILE instead. The same goes for a
program with built-in authorities, a *ca* written out in _.npmrc_, and a Java trust store of your own.
Each jail has a new authority, so a copy of a bundle does not serve a later run.

The relay verifies the real server against the system's bundle, and against the files and folders
that SSL_CERT_FILE, SSL_CERT_DIR and the tools' variables name, on every profile. If those two are
both set, the system's bundle does not count. Nor do settings such as *cafile*. A file that a payload
could have written is left out, with a warning.

# LOCALE AND EDITOR

LANG, LANGUAGE, the LC variables, EDITOR, VISUAL and GIT_EDITOR are passed in. Without LANG, the
jail has C.UTF-8.

# WHAT A RUN IS TOLD

On every profile, the result's *warnings* name what a run had to do without, if it started a
program that this bears on. Under *--raw* they are printed, even after a success.

[[ *Warning*
:[ *When*
|  git signs nothing
:  a commit, tag or push that you would sign
|  git did not run a hook
:  the hook lies where the jail does not show it
|  git could not run a filter
:  the same, for a filter that the repository uses
|  git ran without your settings
:  none are carried, and some change what git stores
|  a tool ran without your mirrors
:  none are carried, and the run went to the network
|  a mirror may not be reached
:  the run failed, or a host was refused
|  a tool ran without credentials
:  the run connected, and failed
|  a tool ran without a file
:  the file could not be read or carried

Git's warnings are about repositories in the workspace and in *--rw* folders. A program that
commits through a library, and starts no git, gets the settings but no warning. Of the host's paths
that a repository's own settings and links lead to, a run names one at most, and none with
*path-hints = no*.

# THE JAIL'S HOME

On every profile, a *--ro* or *--rw* path below your home is also at the same place below the
jail's home. It is a symbolic link there, so masks and guards hold by either name.

The package managers' files are plain files there, which the payload may change. In a sandbox,
each run renews or removes them and the links. What the payload has changed or put in their
place stays, and a warning names a link that is missing for that reason.

cargo and yarn also look in each folder above the workspace. In mode *landlock*, where they would
find your own files there, those read as empty.

# SETTINGS IN THE WORKSPACE

If the workspace is your home or holds your dotfiles, a payload may have written your settings.
They are still carried, but a confined process parses them, and they cannot show a hooks folder
outside the workspace. An ignore, attributes or template file that they name, or that is
reached by a link of another name, is copied only if its own name has "ignore", "exclude",
"attributes" or "gitmessage" in it. Likewise, a folder behind a link of another name is shown only
if it has "hook" or "template" in its name.

A package manager's file there, such as a venv's _pip.conf_, can name only certificates that the
jail shows anyway. A link there is followed only to what the jail shows. Settings that lead to
tens of thousands of files are refused.

Only this run's workspace and *--rw* folders count as a payload's. Settings that you let an earlier
run change elsewhere are taken for your own, as your tools take them.

# SEE ALSO

*jailexec*(1), *jailexec-network*(7), *jailexec-guards*(7)
