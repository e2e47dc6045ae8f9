jailexec-network(7)

# NAME

jailexec-network - which hosts a jail can reach, and how

# DESCRIPTION

A jail has no route to the outside. You name the hosts that the jailed code, the _payload_, may reach, and jailexec
carries its TCP connections to those hosts only. This works with every tool, and needs no proxy setting.

```
$ jailexec --raw --profile build --allow-host '*.example.com' \\
      -c 'curl -s https://example.org/'
jailexec: stopped example.org: example.org is not on the allowlist;
--allow-host example.org allows it
```

*--network* chooses one of four modes:

[[ *Mode*
:< *The payload can reach*
|  none
:  nothing
|  loopback
:  its own servers, on the jail's own loopback
|  allowlist
:  also the hosts of *--allow-host*; the built-in profiles list none
|  public
:  also any public host on the ports 80 and 443, by name or by address

Allowing a host switches the mode to *allowlist*, unless a mode is named in the same place: among the flags, in the
policy files that you name, in the system's or your own policy file, or in the agent's section of the policy.

# ALLOWING HOSTS

*--allow-host* takes these forms, and can be repeated:

[[ example.com
:< that name, on the ports 80 and 443
|  \*.example.com
:  every name below it, but not example.com itself
|  example.com:8443
:  that port alone; also :8000-8010, and :\*
|  192.0.2.7, [2001:db8::7]:22
:  that address, when the payload connects by address
|  192.0.2.0/24:443
:  the public addresses in that range

Names are ASCII, in any letter case. They are looked up in the host's _/etc/hosts_ and in DNS, without search domains. A
name that is not allowed is never looked up.

## Private addresses

The host's own addresses are refused, and so are loopback, private, link-local, carrier-grade NAT, multicast and
reserved addresses. This holds for IPv4 and IPv6, and for the mapped, NAT64 and 6to4 forms. It also holds when an
allowed name resolves to such an address. A neighbour on the local network that has a public address counts as public.

There are two ways to allow a private address:

- *--allow-private* _cidr_ lets allowed names and ranges lead into that range.
- *--allow-host* with one literal address allows connections to that address.

For example, this command reaches a database on the host's loopback. The host's port 5432 takes the place of the jail's
port 5432, and all other loopback ports are still the jail's own.

```
jailexec --raw --allow-host 127.0.0.1:5432 -- ./migrate
```

# DENYING HOSTS

```
jailexec --profile dev --deny-host '*.example.org' \\
    --deny-host 192.0.2.0/24 -- npm ci
```

*--deny-host* takes the same forms as *--allow-host*, but an entry without a port covers every port. To deny a whole
domain, list both example.org and \*.example.org.

A denial wins over *public*, *--allow-host*, *--allow-private*, *--credential* and *--allow-http*, and no later policy
file, flag or request can lift it. It does not change the network mode. *--isolation none* cannot enforce a denial, so
jailexec refuses to run with both.

- A name that is denied on every port is never looked up.
- A name is refused if any of its addresses is denied. jailexec cannot test this for a name that only a proxy resolves.
- A connection by address is refused if its TLS ClientHello asks for a denied name.

Denying a name does not block the server behind it. Under *public*, the payload can still reach that server by another
name, or by its address with no name in the ClientHello. Deny the addresses too, or use *allowlist*.

# WHEN A HOST IS REFUSED

A refused name does not resolve, and a refused connection fails at once with EACCES. The result lists either in
*violations*, with the flags that would allow it, unless you have denied the host. A name is refused before its port is
known, so add the port to the suggested flag if it is not 80 or 443.

Each refused target counts once toward the limit of violations. *--audit-only* does not let it through; that option only
makes the result list refused names in the mode *loopback* too.

If the payload connects to an allowed name, but its ClientHello asks for another name or cannot be read, the connection
is reset before the server gets a byte.

A run ends with the reason *behaviour* if it holds more than 2,048 connections open, or passes the limit *connections*
or *upload* of *jailexec-policy*(5). Name lookups count toward both limits.

# PUBLISHING A PORT

The jail has its own loopback, so your browser can reach a server in the jail only if you publish the server's port:

```
jailexec --profile dev --raw --publish 8080:3000 -- npm run dev
```

jailexec now listens on 127.0.0.1:8080, and on no other address. It connects each client to port 3000 of the jail's
127.0.0.1, or else of the jail's ::1. Every user and program of the machine can reach a published port, and so can a web
page in your browser. The traffic is not in the result, and does not count toward *upload*.

- If the host's port is in use, nothing runs.
- A client is reset if no server is listening yet, or if the run ends in the middle of the answer.
- At most 32 ports can be published. 256 connections are served at once, and further ones wait.
- A command holds its ports while it runs. So under *--jobs*, *mcp* or a hook, a second command at the same time finds
  them in use. With *--session*, the session holds the ports for all its commands.

In the isolation mode *landlock*, the payload's servers are on the host's loopback whether or not you publish them.
There, "--publish 8080:3000" leads to whatever listens on port 3000, even if that is not the payload. So does a port
that a session publishes later. A server that listens on ::1 alone is reached only there.

# LENDING A UNIX SOCKET

```
jailexec --raw --lend-socket /run/postgresql/.s.PGSQL.5432 -- \\
    psql -U "$USER" -c 'select 1'
```

*--lend-socket* lets the payload connect to one Unix socket of the host, at the same path, in any network mode. The
payload can then do whatever that server would do for you; read *jailexec-security*(7) first. The traffic is not in the
result, and does not count toward *upload*.

- jailexec makes each connection, so the server sees your user, and jailexec's process, as its peer. The user in the
  jail may have another name, so give your own name to the client, as with -U above.
- If a variable names the socket, pass it in with *--env*.
- The socket must exist when the run starts. If its server restarts, the new socket is used, unless it lies in the
  workspace or below a *--rw* path, where a payload could have swapped it. For the same reason, the socket's path may
  not pass through a symbolic link in those folders.
- An abstract socket cannot be lent, and neither can the socket of a jailexec session.
- A datagram socket needs Landlock ABI 9, and the payload must call *connect*(2) on it.
- While the server's backlog is full, a blocking *connect*(2) fails with EINTR.

# GIT OVER SSH

The policy refuses ssh, with one exception. On the profile *dev*, and wherever *[rule remote.shell]* has *allow-git =
yes*, ssh may start if its remote command belongs to git or Git LFS and it forwards no port. You must also allow the
host and its port, because *public* opens only 80 and 443:

```
jailexec --profile dev --network public \\
    --allow-host git.example.com:22 \\
    --lend-socket "$SSH_AUTH_SOCK" --env SSH_AUTH_SOCK -- git push
```

The jail gets a copy of _~/.ssh/known_hosts_ if you allow a host and your settings are carried in (see
*jailexec-settings*(7)). It has no key, agent or _~/.ssh/config_ of yours unless you provide it:

- A lent ssh-agent keeps its keys secret, and can also sign commits. But the payload can use every key that the agent
  holds, so start an agent with a single deploy key.
- A key file that you show with *--ro* can be read by the payload.

A jump host does not work, because it needs a forwarded port. The jail does not show _/etc/ssh/ssh_config.d_: ssh stops
at an included file that root does not own, and in the jail no file appears as root's.

# PROXIES

If your environment names a proxy, jailexec sends the allowed connections through it. A proxy that fails is never
bypassed.

[[ *Variable, in lower or upper case*
:< *Used for*
|  https_proxy
:  every port
|  http_proxy
:  port 80, in preference to https_proxy
|  all_proxy
:  whichever of those two is not set
|  no_proxy
:  exceptions: names with their subdomains, addresses, ranges, or \*

The value has the form [http://][_user_:_password_@]_host_[:_port_]. jailexec uses CONNECT, also for port 80, which some
proxies refuse. With socks5:// or socks5h:// it uses SOCKS 5. The proxy's own name is looked up with the host's search
domains. A proxy variable that holds credentials never enters the jail, even with *--env*.

A proxy resolves names itself, so jailexec cannot see the address that the proxy dials. jailexec refuses a name that
resolves to a private address on this machine. It passes on a name that does not resolve here, unless the name is
plainly internal, like "wiki" or "wiki.internal", and you have not listed it. Beyond that, the proxy must protect its
own network.

# HOW IT WORKS

The jail's name server answers an allowed name with a stand-in address from 198.18.0.0/15. When the payload connects to
that address, the _relay_ dials the real address and copies the bytes in both directions.

The relay is a confined process, *jailexec-relay*, which starts when the payload first needs it. It reads _/etc/hosts_
and the resolver's settings once, at its start. If it dies, the run ends with the reason *host*.

Data that the payload sent just before it exited is still delivered, until the timeout, as long as the transfer does not
stall for 10 s.

# LIMITATIONS

- Only outgoing TCP is relayed. Nothing comes in, except through a published port. A UDP packet that is sent without
  *connect*(2) finds no route, and is not listed as a violation.
- An allowed host receives whatever the payload sends it. TLS is decrypted only for the hosts that have a credential or
  a rule for requests; see *jailexec-credentials*(7).
- If an allowed server hosts several sites, the payload can ask it for another site: by an HTTP Host header, by an
  encrypted ClientHello, or by TLS that starts later in the stream.
- *connect*(2) succeeds before a distant server has answered. If the real connection then fails, the payload sees a
  reset, and the result's *network* gives the *error*.
- *getpeername*(2) gives 127.0.0.53:54, and not the server's address.
- The name server answers only queries for addresses.

# SEE ALSO

*jailexec*(1), *jailexec-credentials*(7), *jailexec-records*(5), *jailexec-security*(7)
