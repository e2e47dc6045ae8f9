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

void traffic_add_request(Arena *arena, Traffic *traffic, HttpRequest request)
{
    if (traffic->requests.count == REQUESTS_LISTED) {
        traffic->requests_omitted++;
        return;
    }
    LIST_ADD(arena, &traffic->requests,
             (HttpRequest){arena_string(arena, request.method), arena_string(arena, request.host),
                           text_copy(arena, utf8_prefix(text_of(request.path), LISTED_PATH_BYTES_MAX)), request.status,
                           request.credential ? arena_string(arena, request.credential) : NULL});
}
