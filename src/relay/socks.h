/* The client's side of SOCKS 5: RFC 1928, with the passwords of RFC 1929. No I/O. */
#pragma once

#include "relay/proxy.h"

typedef enum { SOCKS_GREETING, SOCKS_LOGIN, SOCKS_CONNECT, SOCKS_OPEN } SocksStep;

enum { SOCKS_FIELD_MAX = 255 };

typedef struct {
    size_t length;       /* 0 while the reply is incomplete */
    SocksStep next;      /* if there is no problem */
    const char *problem; /* or NULL */
} SocksReply;

Text socks_request(Arena *arena, SocksStep step, const Proxy *proxy, const char *host, unsigned port);
SocksReply read_socks_reply(SocksStep step, const Proxy *proxy, Text bytes);
