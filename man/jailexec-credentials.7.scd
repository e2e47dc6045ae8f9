jailexec-credentials(7)

# NAME

jailexec-credentials - let jailed code use a key without holding it, and allow only certain HTTP requests

# DESCRIPTION

With *--credential*, the jailed code, the _payload_, can use an API key without ever seeing it. The payload gets a
meaningless _stand-in_, and jailexec replaces the stand-in with the real key in requests to the hosts that you name.
With *--allow-http*, you also limit which requests those hosts receive.

```
export TOKEN=...
jailexec --raw --credential TOKEN=api.example.com \\
    --allow-http 'GET api.example.com/repos/**' \\
    -c 'curl -H "Authorization: Bearer $TOKEN" \\
        https://api.example.com/repos/a'
```

Here $TOKEN in the jail is the stand-in, api.example.com receives the real value, and only GET requests below _/repos_
get through. Tools need no proxy and no other setting. The result's *http* lists the requests, up to 1,000.

The work is done by the _relay_, the confined process that carries the jail's connections. For the hosts and ports that
a credential or a rule names, the relay decrypts TLS and reads HTTP/1.1. All other connections stay encrypted from end
to end.

Both options allow the hosts that they name. They are an error together with *--network none* or *--network loopback*.

# CREDENTIALS

*--credential* _name_=_host_[,_host_...] takes the value from your environment variable _name_. Write each host as for
*--allow-host*, but not as a range. The value must have 8 to 16,384 bytes, no control character, and no white space at
either end.

Giving the same name to *--env* or *--secret* is an error. If another variable that you pass in contains the value,
jailexec puts the stand-in there too, and warns.

## The stand-in

The stand-in consists of letters and digits, and is as long as the value. If the value has 20 bytes or more, the
stand-in begins with "jailexec".

Each jail normally gets a new stand-in. But a tool may save the stand-in in a file, so a run that can leave files behind
gets the same stand-in each time. That means a run with a sandbox, a writable workspace or an *--rw* folder. Its
stand-in is derived from the variable's name and the file _stand-in-seed_ in the state folder.

## In requests

The relay replaces the stand-in in a request's headers, also inside Basic authentication, if both of these hold:

- The connection, the TLS server name and the Host header all name one of the credential's hosts.
- The connection uses TLS, or goes to a literal loopback address such as 127.0.0.1:8080.

Otherwise the server receives the stand-in, and a violation says why. The stand-in is never replaced in the URL or the
body. Nor is it replaced in the headers Origin and Access-Control-Request-\*, which servers echo by design.

So *--credential* cannot serve a key that goes into a query or a form, or a key that signs requests, as AWS keys do. For
such a key use *--secret*, which gives the payload the real value.

## In responses

In everything that the credential's hosts send back, the relay replaces the value with the stand-in: in headers, bodies
and WebSocket messages. It finds the value across packet boundaries, in any letter case, and inside base64, URL escapes
and JSON escapes. If the value has spaces or colons, as _user_:_password_ does, each part of 8 bytes or more is also
replaced wherever it appears.

The relay cannot search compressed data, so it asks the server not to compress. If a response is compressed anyway, on a
connection that has carried a credential, the payload gets a 502 that names the encoding.

When a stream pauses in the middle of a word, the relay holds that word back until more arrives, because it could be the
start of the value. Any space or punctuation character that occurs in the value counts as part of a word. Whole lines
and server-sent events are never held back.

# RULES FOR REQUESTS

*--allow-http* '_method_[,_method_...] _host_[:_port_]/_path_' allows only matching requests to that host. Repeat it to
allow several kinds of request.

- The method \* matches any method.
- In the path, \* matches any part of one segment, and \*\* matches any number of segments.
- Letter case and a final slash matter. The query is not judged.

A request that no rule allows gets a 403 that says why, even under *--audit-only*. The result lists it as a violation,
with the rule that would allow it.

## Ambiguous paths

The relay decodes a path's escapes before it judges the path. It sends the path on unchanged, except that it escapes
bytes beyond ASCII in the path and the query.

The relay refuses a path that servers could read in different ways: a path with a segment of dots, two slashes in a row,
an encoded slash, a backslash, a ';', a control character, or an escape that is encoded twice. It also refuses headers
that override the method or the path, such as X-HTTP-Method-Override.

A rule whose whole path is /\*\* lets any path through. npm needs such a rule for names like @scope%2fname.

## Ways around a rule

Rules are a security boundary only in the network mode *allowlist*. Under *public*, the payload can connect to the
server by its address. jailexec refuses that connection if its TLS server name is the host of a rule, but many servers
answer without a name. A run with rules and *public* therefore warns. For the same reason, do not allow a server that
has rules under a second name or address.

A rule for localhost, 127.0.0.1 or ::1 holds for all three, on the rule's ports. Over TLS, use the name that the rule
has, and allow neither of the other two.

# WHICH HTTP WORKS

This section holds for every host that has a credential or a rule.

Keep-alive, large uploads, server-sent events and WebSockets work. Trailers are dropped. A client that offers both
HTTP/2 and HTTP/1.1 gets HTTP/1.1.

A client that insists on HTTP/2, as gRPC does, fails with a violation that says so. Client certificates, pinned
certificates and protocols other than HTTP do not work on these hosts' ports.

A request gets a 403 if:

- its Host header is missing, is doubled or names another host, or its target is a whole URL;
- its length could be read in two ways;
- it is a GET or HEAD with a body, or its body begins like a second request;
- its head has more than 128 KiB or 1,000 headers, or is not strict HTTP/1;
- its method is unknown to the parser, llhttp. Version 8, which Debian 12 has, does not know QUERY.

Responses must be strict HTTP/1 too. If a response's header lines end in a bare LF, or it gives two lengths, the payload
gets a 502. If a response goes wrong later, or the server resets the connection, the payload gets the data so far and
then a reset. Only a last word that was held back is lost.

# CERTIFICATES

To decrypt TLS, the relay creates a certificate authority for each jail. Its key never leaves the relay's memory, and it
is valid only for the hosts that have a credential or a rule, and their subdomains. jailexec adds the authority to the
jail's trust stores, which *jailexec-settings*(7) lists.

A tool with its own list of authorities must be told to trust the file $SSL_CERT_FILE. Examples are code that uses the
certifi of a project's venv, a *ca* written out in _.npmrc_, a Java trust store of your own, and a program with built-in
authorities.

The relay verifies the real server against the authorities that you trust before it sends any part of a request, also
through a proxy. If verification fails, or the TLS handshake takes more than 15 seconds, the payload gets a 502 with the
cause.

# WHAT THE PAYLOAD CAN STILL DO

*Use the key*
	While the jail lives, the payload can do whatever the host allows that key to do, which may include creating a new
	key. Use rules, and a key with few rights.

*Get the key from a host that echoes it*
	A host may store or echo a header, and return it in pieces or in an encoding that the relay does not know. So do not
	name a host that echoes requests, and do not use a wildcard that covers other people's sites.

*Learn a little about the key*
	The stand-in shows the value's length. Which words are held back shows which spaces and punctuation the value
	contains. The search for the value does not take constant time, so response times may show more, if the payload can
	make a host send much text of the payload's choice.

# SEE ALSO

*jailexec*(1), *jailexec-network*(7), *jailexec-records*(5), *jailexec-settings*(7), *jailexec-security*(7)
