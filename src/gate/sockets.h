/*
 * Where the kernel would let a connection reach the host, connect never goes on, as another thread could change its
 * address. The gate connects the socket itself, to its own copy of the address, if the server is the jail's.
 */
#pragma once

#include "gate/gate.h"

Handler gate_bind;

bool read_given_address(const Caller *caller, GivenAddress *given);
/* NULL unless it names a Unix socket by a path. */
const char *socket_path_in(const GivenAddress *given);

/* Returns 0 or an errno. */
typedef int Connector(Gate *gate, int socket, const void *destination);

/* These connect the caller's socket, and return the answer. The last does so only to a socket of the jail's. */
int connect_for(Gate *gate, const Caller *caller, Connector *connector, const void *destination);
int connect_as_given(Gate *gate, const Caller *caller, const GivenAddress *given);
int connect_to_path(Gate *gate, const Caller *caller, const GivenAddress *given);
/* NOT_HANDLED unless the address is that of a lent socket. */
int connect_if_lent(Gate *gate, const Caller *caller, const GivenAddress *given);
