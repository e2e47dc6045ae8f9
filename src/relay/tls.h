/* Finds the server name in the first bytes that a client sends (RFC 8446 and RFC 6066). No I/O. */
#pragma once

#include "base/text.h"

typedef enum { HELLO_INCOMPLETE, HELLO_NOT_TLS, HELLO_MALFORMED, HELLO_READ } HelloState;

enum { HELLO_BYTES_MAX = 64 * 1024 };

/*
 * After HELLO_READ, `name` is empty if the client gave none. With `expects_tls`, every kind of record counts as TLS,
 * as a server may pass over some before the hello; elsewhere those bytes could well start another protocol.
 */
HelloState read_client_hello(Arena *arena, Text bytes, bool expects_tls, Text *name);
