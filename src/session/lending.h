/*
 * The front connects the payload to a lent socket, as only the front is still the caller. A root caller's payload has
 * another id, which the socket's mode would keep out, or a server that asks who its peer is.
 */
#pragma once

#include "plan/request.h"

/* Finds the policy's sockets on the host. `prepared` must have its `ever_writable`. */
bool find_lent_sockets(Arena *arena, Prepared *prepared, Error *error);
/* Connects the payload's socket. Returns 0 or an errno; ESTALE if another socket has taken a pinned one's place. */
int connect_to_lent(const LentSocket *lent, int socket);
