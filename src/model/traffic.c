#include "model/traffic.h"

Connection *traffic_add(Arena *arena, Traffic *traffic, const char *host, unsigned port)
{
    if (traffic->connections.count >= CONNECTIONS_LISTED) {
        for (size_t index = traffic->connections.count; index--;) {
            Connection *earlier = traffic->connections.items[index];
            if (earlier->port == port && equal(earlier->host, host)) {
                earlier->count++;
                return earlier;
            }
        }
    }
    if (traffic->connections.count == DESTINATIONS_LISTED) {
        traffic->omitted++;
        return NULL;
    }
    Connection *connection = NEW(arena, Connection);
    *connection = (Connection){arena_string(arena, host), port, .count = 1};
    LIST_ADD(arena, &traffic->connections, connection);
    return connection;
}
