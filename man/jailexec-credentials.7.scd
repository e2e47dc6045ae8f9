jailexec-credentials(7)

# NAME

jailexec-credentials - keys that the payload can use and never holds, and rules for single requests

# DESCRIPTION

```
export TOKEN=...
jailexec --raw --credential TOKEN=api.example.com \\
    --allow-http 'GET api.example.com/repos/**' \\
    -c 'curl -H "Authorization: Bearer $TOKEN" https://api.example.com/repos/a'
```

In the jail, $TOKEN is a _stand-in_. The relay puts the real value in its place on the way to
api.example.com, and takes it out of the answer again. The rule lets only GET requests below _/repos_
through. Tools need no proxy and no other setting.

To do this the relay ends TLS and reads HTTP/1.1. It does so only for the hosts and ports that a
credential or a rule names. All other connections stay encrypted from end to end.

Each request to such a host is in the result's *http*, up to 1,000.

# CREDENTIALS

*--credential* _name_=_host_[,_host_...] takes the value from your variable _name_, and allows those hosts. A host
is written as for *--allow-host*, but cannot be a range. The value must have 8 to 16,384 bytes, with no control
character, and no white space at either end.

The stand-in is made of letters and digits. For a value of 20 bytes or more, it begins with "jailexec". It is new in each
jail, unless the run can leave files behind: in a sandbox, a writable workspace or an *--rw* folder. It is then derived
from the variable's name and the file _stand-in-seed_ in the state folder, so that one which a tool has saved serves a later run.

*--env* or *--secret* with the same name is an error. Another variable that holds the value gets the stand-in in its place,
with a warning. A credential or a rule with the network mode *none* or *loopback* is an error.

The stand-in is replaced in a request's headers, also inside Basic authentication. It is never replaced in the URL or the
body, nor in Origin and Access-Control-Request-\*, which servers repeat by design.
The connection, the name in the TLS greeting and the Host header must all name one of the credential's hosts.
Over plain HTTP it is replaced only for a literal loopback address, such as 127.0.0.1:8080. Elsewhere the server gets the
stand-in, and a violation says why.

So a key must be sent as it is. One that a tool uses to sign requests, as AWS's do, cannot work this way. Nor can one that
goes into a query or a form. Use *--secret* for those, which hands the value over.

In everything that those hosts send back, the value is replaced by the stand-in: in headers, in bodies and in WebSocket
messages, however it is split, in any letter case, and also within base64, URL escapes or JSON escapes. If the value has
spaces or colons, as _user_:_password_ has, each part of 8 bytes or more is replaced too, wherever it stands. For this the
relay asks for answers that are not compressed. If a connection has carried a credential and an answer is compressed all
the same, the payload gets a 502 that names the coding.

When a stream pauses within a word, that word is held back until more comes. Any space or punctuation that a value has counts as
part of a word. Whole lines and events are never held back. So the payload can learn which such characters a value has.
It also learns the value's length, as the stand-in is just as long.

# RULES

*--allow-http* '_method_[,_method_...] _host_[:_port_]/_path_' allows that host, and only such requests to it. Give it
several times for several kinds. The method \* is any. In the path, \* is any part of one segment, and \*\* is any number of
segments. Letter case and a final slash count. The query is not judged.

A request that no rule allows gets a 403 that says why. It is also a violation, which names the rule that would allow it.
*--audit-only* refuses it too.

A path is judged with its escapes decoded, and sent on as it came, except that bytes beyond ASCII in
the path and the query are sent as escapes. One that servers could read in different ways is refused:
with a segment of dots, two slashes, an encoded slash, a backslash, a ';', a control character, or an escape that is
encoded twice. Headers that override the method or the path, such as X-HTTP-Method-Override, are refused too. A rule whose whole path
is /\*\* lets any path through, as npm needs for a name such as @scope%2fname.

Rules are a boundary only in the mode *allowlist*. With *public*, the payload can dial the server's address itself. That is
refused if its TLS greeting names the host, but a server may answer without that name. A run with rules and *public*
therefore gives a warning. For the same reason, do not allow a ruled server under a second name or address.

A rule for localhost, 127.0.0.1 or ::1 holds for all three on its ports. Over TLS, use the name that the rule has, and allow
neither of the others.

# WHAT IS REFUSED ON THESE HOSTS

Whether or not there is a rule, a request gets a 403 if:

- its Host header is missing, doubled, or names another host, or its target is a whole URL;
- its length could be read in two ways;
- it is a GET or HEAD with a body, or its body begins like a second request;
- its head is over 128 KiB or 1,000 headers, or it is not strict HTTP/1;
- its method is unknown to the parser, llhttp. Version 8, which Debian 12 has, does not know QUERY.

Answers must be strict HTTP/1 too. For one whose header lines end in a bare LF, or that has two lengths, the payload gets a
502. If an answer goes wrong later, or the server resets the connection, the payload gets what came before and then a
reset. Only a last word that was held back is lost.

Keep-alive, large uploads, server-sent events and WebSockets pass. Trailers are dropped. A client that offers both HTTP/2
and HTTP/1.1 gets HTTP/1.1. One that insists on HTTP/2, as gRPC does, fails with a violation that says so. Client certificates and
pinned certificates cannot work, and neither can any other protocol on those ports.

# CERTIFICATES

The relay makes a certificate authority for each jail. Its key never leaves the relay's memory, and its certificate is
valid only for the hosts in question and the names below them. The jail's trust stores gain it; *jailexec-settings*(7) lists them. A tool
with a list of its own must be told to trust the file $SSL_CERT_FILE. Examples are code that names the certifi of a
project's venv, a *ca* written out in _.npmrc_, a Java trust store of your own, and a program with built-in authorities.

The real server is verified against the authorities that you trust, also through a proxy, before it gets a byte of any
request. If that fails, or the server does not finish its greeting within 15 seconds, the payload gets a 502 with the cause.

# WHAT THE PAYLOAD CAN STILL DO

It can do with the credential whatever the host allows, for as long as the jail lives. That may include making a new key. Use
rules, and a key with few rights.

It can get the value itself only from one of the credential's hosts: one that stores or repeats a header, and gives it back
in other parts or in an encoding that the relay does not know. So do not name a host that echoes requests, and do not use a wildcard
that covers other people's sites.

It may also learn from the time that an answer takes, if it can make a host send much text of its own choice: the search for
the value does not take constant time.

# SEE ALSO

*jailexec*(1), *jailexec-network*(7), *jailexec-records*(5), *jailexec-security*(7)
