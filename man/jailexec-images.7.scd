jailexec-images(7)

# NAME

jailexec-images - container images for jailexec, with no Docker and no privileges

# SYNOPSIS

*jailexec image import* _name_ [_source_]++
*jailexec image pull* _reference_ [_name_]++
*jailexec image commit* _sandbox_ _name_++
*jailexec image list*++
*jailexec image drop* _name_...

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
	the image that they ran in. It keeps that image's *Env* and *WorkingDir*. The workspace, _/tmp_ and the
	home are no part of it. The files are copied, so the sandbox can go on.

	It waits for a run that has the sandbox, for as long as *--timeout* allows. A session need not be
	stopped, but a file that one of its jobs is writing is taken as it is at that moment.

*list*
	Gives each image's digest and size, and says whether it is in use.

*drop*
	Removes the images, and the layers that no other image has. It refuses one that a run or a session is
	using, and one to which a sandbox keeps changes.

```
docker save python:3.12-slim | jailexec image import python
mmdebstrap bookworm | jailexec image import debian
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
uncompressed tar. A layer that the store has already is not unpacked or verified again. No signature is checked, except by
skopeo under its own policy.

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
|  Bytes of its files, and of each tar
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
power just after one, drop that image, and then import it again.

# SEE ALSO

*jailexec*(1), *jailexec-records*(5), *jailexec-sandbox*(7), *jailexec-security*(7), *skopeo*(1)
