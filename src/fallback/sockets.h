/* Without a network namespace, the gate makes the payload's TCP sockets, and connects them only to its own servers. */
#pragma once

#include "gate/gate.h"

Handler make_socket;
Handler set_socket_option;

int make_stand_in(const Caller *caller, int fd);
int connect_to_own_server(Gate *gate, const Caller *caller, const GivenAddress *given);
