/* The jail has no route. This hands connections for the outside to the relay, and notices a sweep of ports. */
#pragma once

#include "gate/gate.h"

Handler gate_connect;
