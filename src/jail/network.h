/* The jail's network: its own loopback, and the relay's sockets on it. It never has a route. */
#pragma once

#include "base/error.h"
#include "model/plan.h"

/* `settings` is /proc/sys. */
bool set_up_network(const JailPlan *plan, int settings, int *stub, int *relay, Error *error);
/* Binds a new socket to the relay's address. */
bool bind_relay_socket(int type, unsigned port, int *fd);
