#include "relay/tls.h"

#include "relay/wire.h"

enum { FIRST_RECORD_TYPE = 20, HANDSHAKE = 22, LAST_RECORD_TYPE = 24, MAJOR_VERSION = 3 };
enum { CLIENT_HELLO = 1, VERSION_AND_RANDOM_BYTES = 34, SERVER_NAME_EXTENSION = 0, HOST_NAME = 0 };

/* With two names, we and the server could each believe another. */
static bool read_server_name(Text extension, Text *name)
{
    Wire outer = {extension};
    Wire names = {wire_counted(&outer, 2)};
    bool is_first = !name->length;
    bool is_host = wire_number(&names, 1) == HOST_NAME;
    *name = wire_counted(&names, 2);
    return is_first && is_host && name->length && !memchr(name->start, '\0', name->length) && !names.rest.length &&
           !outer.rest.length;
}

static bool read_body(Text body, Text *name)
{
    Wire wire = {body};
    wire_bytes(&wire, VERSION_AND_RANDOM_BYTES);
    wire_counted(&wire, 1); /* the session */
    wire_counted(&wire, 2); /* the ciphers */
    wire_counted(&wire, 1); /* the compression methods */
    Wire extensions = {wire.rest.length ? wire_counted(&wire, 2) : wire.rest};
    while (extensions.rest.length) {
        size_t type = wire_number(&extensions, 2);
        Text extension = wire_counted(&extensions, 2);
        if (type == SERVER_NAME_EXTENSION && !read_server_name(extension, name))
            return false;
    }
    return !wire.is_short && !wire.rest.length && !extensions.is_short;
}

static bool starts_a_record(Text bytes, bool expects_tls)
{
    if (*bytes.start < FIRST_RECORD_TYPE || *bytes.start > LAST_RECORD_TYPE)
        return false;
    /* Some servers mind the version of a first record little. */
    bool has_hello = *bytes.start == HANDSHAKE && bytes.length > 5 && bytes.start[5] == CLIENT_HELLO;
    return expects_tls || has_hello || bytes.length == 1 || bytes.start[1] == MAJOR_VERSION;
}

HelloState read_client_hello(Arena *arena, Text bytes, bool expects_tls, Text *name)
{
    *name = text_of("");
    if (bytes.length && !starts_a_record(bytes, expects_tls))
        return HELLO_NOT_TLS;
    if (bytes.length == 1 && !expects_tls && *bytes.start != HANDSHAKE)
        return HELLO_NOT_TLS;
    /* The hello may be cut into any number of records. */
    Builder handshake = {.arena = arena};
    for (Wire records = {bytes}; records.rest.length;) {
        if (wire_number(&records, 1) != HANDSHAKE)
            return HELLO_MALFORMED;
        wire_bytes(&records, 2);
        builder_add(&handshake, wire_counted(&records, 2));
        Wire message = {builder_text(&handshake)};
        size_t type = wire_number(&message, 1);
        size_t length = wire_number(&message, 3);
        if (!message.is_short && (type != CLIENT_HELLO || length > HELLO_BYTES_MAX))
            return HELLO_MALFORMED;
        Text body = wire_bytes(&message, length);
        if (!message.is_short)
            return read_body(body, name) ? HELLO_READ : HELLO_MALFORMED;
    }
    return bytes.length < HELLO_BYTES_MAX ? HELLO_INCOMPLETE : HELLO_MALFORMED;
}
