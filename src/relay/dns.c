#include "relay/dns.h"

#include "relay/wire.h"

#include <ctype.h>

enum { HEADER_BYTES = 12, LABEL_BYTES_MAX = 63, NAME_BYTES_MAX = 253, CLASS_INTERNET = 1, SECONDS_TO_LIVE = 30 };
enum { IS_RESPONSE = 0x80, OPCODE = 0x78, WANTS_RECURSION = 0x01, OFFERS_RECURSION = 0x80 };

/* A question has nothing before it to point to, so a compressed name is malformed. */
static const char *read_name(Arena *arena, Wire *wire)
{
    Builder name = {.arena = arena};
    for (Text label; (label = wire_counted(wire, 1)).length;) {
        builder_add_string(&name, name.length ? "." : "");
        if (label.length > LABEL_BYTES_MAX || name.length + label.length > NAME_BYTES_MAX)
            return NULL;
        for (const char *at = label.start; at < text_end(label); at++)
            builder_add_char(&name, (char)(isalnum((unsigned char)*at) || is_one_of(*at, "-_") ? tolower(*at) : '?'));
    }
    return builder_string(&name);
}

bool dns_parse(Arena *arena, Text packet, DnsQuery *query)
{
    if (packet.length < HEADER_BYTES || packet.start[2] & IS_RESPONSE)
        return false;
    *query = (DnsQuery){.problem = DNS_MALFORMED, .echo = {packet.start, HEADER_BYTES}};
    Wire wire = {text_after(packet, 4)};
    size_t questions = wire_number(&wire, 2);
    wire_bytes(&wire, 6);
    const char *name = read_name(arena, &wire);
    unsigned type = (unsigned)wire_number(&wire, 2);
    size_t class = wire_number(&wire, 2);
    if (packet.start[2] & OPCODE)
        query->problem = DNS_NOT_IMPLEMENTED;
    else if (questions == 1 && name && !wire.is_short)
        *query = (DnsQuery){class == CLASS_INTERNET ? DNS_OK : DNS_NOT_IMPLEMENTED,
                            class == CLASS_INTERNET ? name : NULL, type, text_between(packet.start, wire.rest.start)};
    return true;
}

Text dns_answer(Arena *arena, Text echo, DnsCode code, const Address *address)
{
    /* The name is a pointer to the question's. */
    static const unsigned char record[] = {0xC0, HEADER_BYTES,    0, DNS_TYPE_A, 0, CLASS_INTERNET, 0, 0,
                                           0,    SECONDS_TO_LIVE, 0, 4};
    unsigned char header[HEADER_BYTES] = {(unsigned char)echo.start[0],
                                          (unsigned char)echo.start[1],
                                          IS_RESPONSE | (echo.start[2] & (OPCODE | WANTS_RECURSION)),
                                          (unsigned char)(OFFERS_RECURSION | code),
                                          [5] = echo.length > HEADER_BYTES,
                                          [7] = address != NULL};
    Builder answer = {.arena = arena};
    builder_add(&answer, (Text){(const char *)header, sizeof header});
    builder_add(&answer, text_after(echo, HEADER_BYTES));
    if (address) {
        builder_add(&answer, (Text){(const char *)record, sizeof record});
        builder_add(&answer, (Text){(const char *)address->bytes + V4_OFFSET, sizeof(uint32_t)});
    }
    return builder_text(&answer);
}
