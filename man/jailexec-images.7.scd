jailexec-images(7)

# NAME

jailexec-images - container images for jailexec, with no Docker and no privileges

# SYNOPSIS

*jailexec image import* _name_ [_source_]++
*jailexec image pull* _reference_ [_name_]++
*jailexec image commit* _sandbox_ _name_++
*jailexec image list*++
*jailexec image drop* _name_...

# DESCRIPTION

A jail normally shows the host's programs. With *--image* it shows those of a container image, so a run has the same
programs on every machine. With *--root* as well, the payload can install packages. Neither needs Docker or root on the host.

```
mmdebstrap bookworm | jailexec image import debian
jailexec --raw --image debian --root --sandbox env --profile dev \\
  -c 'apt-get update && apt-get install -y jq'
jailexec image commit env with-jq
jailexec --raw --image with-jq -- jq --version
```

# RUNNING IN AN IMAGE

*--image* works with every profile, in sessions and sandboxes, and with *--jsonl*, *mcp*, the hooks and tasks. It needs the
isolation *namespaces*. The result has *image*, with the name and the digest.

The image replaces the host's system folders and toolchains, and is read-only. The workspace, *--ro* and *--rw* paths are
at the same places as without an image, and cover what the image has there. _/tmp_, _/dev_, _/proc_, the home and the
network's settings are the jail's own. Without *--root*, so are _/etc/passwd_, _/etc/group_, _/etc/nsswitch.conf_ and
_/var/tmp_, and the image's accounts are not seen. _/workspace_ links to the workspace unless the image has that path. A path that
would have to cover one of the image's links, such as _/lib_, is refused. *--mask* also hides paths of the image.

- The image's *Env* wins over the variables that are inherited or carried in from you, and *--env* wins over it. Its *PATH*
  replaces yours. Its *HOME* holds only for root, and its *PWD*, *TMPDIR* and *GIT_CONFIG_SYSTEM* never do.
- Variables that choose a toolchain of the host, such as *JAVA_HOME* and *VIRTUAL_ENV*, come in only with *--env*.
- With *--workspace-mode none*, the payload starts in the image's *WorkingDir*.
- *Entrypoint*, *Cmd*, *User* and *Volumes* are not used: you say what runs, and the profile says as whom.
- Code needs its interpreter in the image: bash, python3 or node. Without bash, write "-- sh -c CODE".
- A venv in the workspace that was made on the host needs the same Python at the same path in the image.
- A task runs the host's copy of its agent, which needs its libraries, or Node, in the image.
- With *--credential* or *--allow-http*, the image's bundle of certificate authorities is replaced by yours and the
  relay's, and its variables that name another bundle are left out. A Java key store in the image does not gain the relay's authority.

# ROOT

With *--root* the payload is user 0, its home is the image's _/root_, and it can change the whole image. The changes go to a
copy-on-write layer in the scratch space, and count toward *--disk*. Installing packages needs more space, processes and
network than *medium* gives, so use *dev* or *build*. *high* refuses *--root*.

Where your settings are carried into the home, a file that the image has there, such as _/root/.npmrc_, is used in place
of yours.

The changes last as long as the run, the session or the *--sandbox*. They are not in the result's *files* or in *sandbox diff*,
and are never applied to the host. A later run in that sandbox must name the same image to see them, and sees them read-only
if it is not root. Runs as root in one sandbox take turns; use a session to overlap them.

The check's rules against sudo, services, accounts, scheduled jobs and writes to the system do not apply, as all of that is
the payload's own. The other rules stay, and so do the masks, the guards and the limits.

The jail has only one user id, which is yours on the host. So root is not quite that of a real machine:

- chown(2), setuid(2) and their relatives succeed and do nothing. Every file and process stays root's, also after su.
- A setuid or setgid bit is left off a file of the system, and the call succeeds. In the workspace it is refused.
- Root cannot mount, chroot, make devices, set file capabilities, change the network or raise its limits.
- A folder of the image cannot be renamed in one step. mv copies it instead, as under Docker.
- A masked file shows as a device that cannot be opened. So does a FIFO in a read-only folder of the host.
- Changes to _/etc/hosts_ and _/etc/resolv.conf_ last only for the run or the session.

apt, sudo, useradd, nginx and Redis are known to work. These do not run as root:

*PostgreSQL's server*
	It refuses user 0. Before you install it, write "create_main_cluster = false" to
	_/etc/postgresql-common/createcluster.conf_. Then commit the image, and run *initdb* and the server in it without
	*--root*, with the data in _/tmp_ or the workspace. Other servers that refuse root can be run in the same way.

*OpenSSH's server*
	It needs chroot(2) for each login. To look inside a session, use *--tty*.

# COMMANDS

Each prints one record of type *image* for each image, and exits with 0 or 125. A name has up to
200 letters, digits and signs of "\_.-:/@", with a letter or digit first. It is taken as it is written, so
"debian" and "debian:latest" are two names.

*import*
	Reads the _source_, or stdin if there is none or it is "-". An image that has the name
	already is replaced, if it could be dropped.

*pull*
	Fetches the image with *skopeo*(1), which must be installed, and imports it. The name is
	the _reference_, unless another is given.

*commit*
	Makes a new image of what runs with *--root* have changed in the sandbox's system, on top of
	the image that they ran in. It keeps that image's *Env* and *WorkingDir*. The changes include _/root_, but not the
	workspace or _/tmp_. The files are copied, so the sandbox can go on.

	Your own settings, which a profile such as *dev* carries into _/root/.gitconfig_, _/root/.npmrc_ and the like, are left
	out unless the payload has changed such a file. Then the whole file is committed, with your name or your mirror in it,
	and a warning names it. To prepare an image for others, use *--caller-settings no*.

	A session can be committed only if it has a sandbox. With *dev*, or any other profile that writes to the workspace
	directly, give it *--sandbox* from its first use.

	It waits for a run that has the sandbox, for as long as *--timeout* allows. A session need not be
	stopped, but a file that one of its jobs is writing is taken as it is at that moment.

*list*
	Gives each image's digest and size, and says whether it is in use.

*drop*
	Removes the images, and the layers that no other image has. It refuses one that a run or a session is
	using, and one to which a sandbox keeps changes.

```
docker save python:3.12-slim | jailexec image import python
jailexec image pull registry.example.com/tools/ci:7 ci
```

# SOURCES

[[ *Source*
:[ *The image's digest is that of*
|  an OCI layout, as a folder or a tar
:  its configuration
|  what "docker save" writes, since Docker 1.10
:  its configuration
|  a tar of a root
:  the tar, uncompressed
|  a folder with a root
:  its entries and their content

A tar, and each layer, may be plain or compressed with gzip or zstd. A source is taken for a root if it has _bin_,
_usr_ or _etc_ at its top, or none of _oci-layout_, _blobs_, _manifest.json_ and _repositories_. A root has no *Env* and
no *WorkingDir*. A folder is read with whatever is mounted below it.

The source must hold exactly one image for Linux on this machine's architecture; those for other platforms are passed
over. A root is refused if its _/bin/sh_ is a program for another architecture.

The SHA-256 digest of each manifest, configuration and layer is verified, and so is that of each layer's
uncompressed tar. No signature is checked, except by
skopeo under its own policy. No digest covers a root's tar, so one that lacks the end marker is refused as cut short.

# WHAT IS KEPT

Files, folders, links and FIFOs keep their names, byte for byte, and their modes and times of change. Whiteouts
and opaque folders take away what lower layers made. An absolute name, and a link on the way to an entry, lead to a
place inside the image.

You own every file, whoever owned it in the source. Setuid and setgid bits, extended attributes, ACLs and file
capabilities are dropped. Devices and sockets are left out, and a warning counts them.

An entry with ".." in its path, and a hard link to something that is no file of the image, make the import fail.

# LIMITS

[[ *Of one image, over all its layers*
:[ *At most*
|  Bytes of its files and folders, and of each tar
:  64 GiB, or *--disk*
|  Entries
:  1,000,000
|  Layers
:  256
|  Depth of folders
:  256
|  One name, and one path
:  255 and 4,095 bytes
|  All paths and link targets
:  256 MiB
|  One entry's header, with its map of holes
:  16 MiB
|  Indexes and manifests
:  64
|  Each of those, and the configuration
:  4 MiB
|  *Env* and *WorkingDir*
:  256 KiB

Each commit adds one layer. An image that comes as a tar, or is pulled, needs room for that copy too until the import ends.

# REGISTRIES

skopeo runs outside any jail, with your rights and environment, and its errors go to stderr. So its own settings hold:
"skopeo login", the proxy variables, and *containers-registries.conf*(5). For a registry that speaks plain HTTP, put this into
_~/.config/containers/registries.conf_:

```
[[registry]]
location = "registry.example.com:5000"
insecure = true
```

# THE STORE

Images lie in _images_ in the state folder. No other account may enter it, and a store with a wider mode is
refused. So is one that a later release has given a higher version; this release writes version 1.

Each layer is unpacked once, and an image is one tree of hard links to its layers' files. So *bytes* in the list
counts shared files for each image. In a jail, a file of the image has a link count over 1 until it is changed. A few programs
mind that: gzip, for one, needs *--force* to replace such a file.

An image appears, is replaced and goes in one step. A command that is killed or runs out of disk leaves the images as they
were, and the next *image* command removes what it wrote. Any number of commands can run at once; while an import is
at work, the layers of a dropped image stay until its end. Like tar, an import does not wait for the disk. If the machine loses
power just after one, drop that image and those that share its layers, and then import them again.

# SEE ALSO

*jailexec*(1), *jailexec-records*(5), *jailexec-sandbox*(7), *jailexec-security*(7), *skopeo*(1)
