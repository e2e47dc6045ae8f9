/* The gate of a jail with namespaces, from its start until it serves. */
#pragma once

#include "gate/gate.h"
#include "jail/role.h"

extern const Role GATE_ROLE;
extern const GateOperations NAMESPACE_GATE;
