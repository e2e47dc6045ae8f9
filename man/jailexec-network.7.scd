jailexec-network(7)

# NAME

jailexec-network - how a jail reaches the hosts that it is allowed

# DESCRIPTION

```
jailexec --raw --profile build --allow-host '*.example.com' -- npm ci
jailexec --raw --allow-host 127.0.0.1:5432 -- ./migrate
```

The jail has its own loopback and no route. Its name server answers an allowed
name with a stand-in address from 198.18.0.0/15. When the payload connects,
the relay dials the real address and copies the bytes. So every tool obeys, with
no proxy setting. Only outgoing TCP is relayed; nothing comes in.

The relay is a confined process, *jailexec-relay*, which starts when the payload first needs
it. It reads _/etc/hosts_ and the resolver's settings then, and misses later changes to
them. If it dies, the run ends with the reason *host*.

*allowlist*
	The hosts of *--allow-host*. The built-in profiles list none.

*public*
	Those, and any public host on the ports 80 and 443, by name or by address.

Listing a host chooses *allowlist*, unless the same layer (the policy files, the
agent's section, or the flags) names a mode.

# ENTRIES

[[ example.com
:[ that name, on the ports 80 and 443
|  \*.example.com
:  every name below it, but not example.com itself
|  example.com:8443
:  that port alone; also :8000-8010, and :\*
|  192.0.2.7, [2001:db8::7]:22
:  that address, dialled as an address
|  192.0.2.0/24:443
:  the public addresses in that range

Names are ASCII, in any letter case. They are looked up in the host's _/etc/hosts_
and DNS, without search domains. A name that is not allowed is never looked up.

# DENIALS

```
jailexec --profile dev --deny-host '*.example.org' --deny-host 192.0.2.0/24 -- npm ci
```

*--deny-host* takes the same entries, and wins over *public*, *--allow-host*, *--allow-private*, *--credential*
and *--allow-http*. An entry without a port holds on every port. It does not change the network mode.
No later layer and no request lifts it, and with the isolation *none* nothing runs.

- A name that is denied on every port is never looked up. To deny a whole domain, list both example.org and \*.example.org.
- A name is refused if any of its addresses is denied. That cannot be seen for a name that only a proxy can look up.
- A connection to an address is refused if its TLS greeting asks for a denied name.

A denied name is not a denied server. Under *public*, the payload can still reach that server by another name, or
by its address with no name in the greeting. Deny the addresses too, or use *allowlist*.

# PRIVATE ADDRESSES

Loopback, private, link-local, carrier-grade NAT, multicast and reserved addresses
are refused, and so are the host's own. That holds in IPv4, in IPv6, and in the
mapped, NAT64 and 6to4 forms. It is judged on the address that is dialled, so also
for an allowed name. There are two exceptions:

- *--allow-private* _cidr_ lets allowed names and ranges lead into that range.
- An entry that is one literal address reaches it, dialled as an address. So
  127.0.0.1:5432 reaches that service of the host, in place of the jail's own port
  5432. All other loopback addresses and ports stay the jail's.

A neighbour on the local network that has a public address counts as public.

# REFUSALS

A refused name does not resolve, and a refused connection fails at once with
EACCES. Either is in *violations*, with the flags that would allow it, unless it is denied. A name is
refused before its port is known, so add the port if it is not 80 or 443. Each
target counts once toward the limit of violations. *--audit-only* refuses them too,
and notes refused names even in the mode *loopback*.

On a connection to a name, a TLS greeting that asks for another server name, or
cannot be read, resets the connection before the server sees a byte.

The limits *connections* and *upload* end the run with the reason *behaviour*; names
that are looked up count toward both. So does holding over 2,048 connections open.

# GIT OVER SSH

On *dev*, and wherever a policy's *[rule remote.shell]* has *allow-git = yes*, ssh may
start if its remote command is one of git's or Git LFS's, and its options forward no port.
The host and its port must be allowed too, as *public* opens only 80 and 443:

```
jailexec --profile dev --network public --allow-host git.example.com:22 \\
    --lend-socket "$SSH_AUTH_SOCK" --env SSH_AUTH_SOCK -- git push
```

Where a host is listed, the caller's settings bring a copy of _~/.ssh/known_hosts_ in.
The jail has no key, agent or _~/.ssh/config_ of yours unless you give it. A lent agent also signs commits. It keeps
its keys, but the payload can use every one, so start an agent with one deploy key. The payload can
read a key that is shown with *--ro*. A jump host does
not work, as it needs a forwarded port. _/etc/ssh/ssh_config.d_ is left out, because
ssh stops at an included file that is not root's, and in the jail none is.

# LENT SOCKETS

```
jailexec --raw --lend-socket /run/postgresql/.s.PGSQL.5432 -- psql -U "$USER" -c 'select 1'
```

The payload may connect to that Unix socket of the host, at its own path, and to no other. This needs no network.
*jailexec-security*(7) says what it gives away. jailexec makes each connection, so the server sees your user and
jailexec's process as its peer. The jail's user may have another name, so tell the client yours. A variable
that names the socket needs *--env*. What passes is not in the result, and does not count toward *upload*.

The socket must exist at the start. If its server restarts, the new socket is used, unless it lies in the
workspace or below *--rw*: there a payload could have swapped it. For the same reason, no link in those folders may lead to it.
An abstract socket, or that of a session of jailexec, cannot be lent. Datagrams need Landlock ABI 9, and connect(2).
A blocking connect(2) fails with EINTR while the server's backlog is full.

# PROXIES

If the caller has *https_proxy* or *HTTPS_PROXY*, of the
form [http://][_user_:_password_@]_host_[:_port_], connections go through it with CONNECT;
with socks5:// or socks5h://, by SOCKS 5. On port 80 *http_proxy* or *HTTP_PROXY* comes first;
that is a CONNECT too, which some proxies refuse. *all_proxy* or *ALL_PROXY* stands in for either
that is not set. The proxy's own name is looked up with the host's search domains.

*no_proxy* or *NO_PROXY* lists names with all below them, addresses,
ranges, or \*. A proxy that fails is not bypassed. A proxy variable that holds
credentials never enters the jail, even with *--env*.

A proxy does its own lookup. jailexec refuses a name that has a private address
here, and leaves one that has none to the proxy, unless it is unlisted and plainly
internal, like "wiki" or "wiki.internal". Beyond that, the proxy must guard its own
network.

# PUBLISHED PORTS

The jail's loopback is its own, so your browser cannot reach a server there unless you publish its port:

```
jailexec --profile dev --raw --publish 8080:3000 -- npm run dev
```

The relay listens on 127.0.0.1:8080, and on no other address. It connects each client to port 3000
of the jail's 127.0.0.1, or else of its ::1. Until a server listens there, a client is reset.
If the host's port is in use, nothing runs. At most 32 ports can be published, and 256 connections
are served at once; more wait their turn. A client whose answer is cut short by the end of the run is reset.
Each command holds its ports only while it runs, so with *--jobs*, *mcp* or a hook, a second command at the same time
finds them in use. With *--session*, the session holds them for all its commands.

Every user and program of the machine can reach a published port, and so can a web page in your
browser. What passes through it is not in the result, and does not count toward *upload*.

In the mode *landlock* the payload's servers are on the host's loopback whether or not you publish them.
A different host port leads to whatever listens on the jail's port, even if that is not the payload.

# LIMITATIONS

TLS is not decrypted, but for the hosts of *jailexec-credentials*(7). Any other allowed host can take whatever the payload sends it, and a
server that serves several sites can be asked for another one: by an HTTP Host
header, an encrypted greeting, or TLS that starts later in the stream.

connect(2) succeeds before a distant server has answered. If that then fails, the
payload sees a reset, and the result's *network* has the *error*. getpeername(2) gives
127.0.0.53:54. The name server answers only questions for addresses. A UDP packet
that is sent without connect(2) finds no route, and is not among the violations.

What the payload sent just before it exited is still delivered, within the timeout
and as long as it moves every 10 s.

# SEE ALSO

*jailexec*(1), *jailexec-credentials*(7), *jailexec-records*(5), *jailexec-security*(7)
