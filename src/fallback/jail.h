/*
 * A jail without namespaces: the modes landlock and none. All that they need is in this folder.
 *
 *   gate          under Landlock, with the payload's paths and a few more
 *    '- init      adopts every orphan, and kills them all when the front lets go, even by dying
 *        '- payload   under a second, narrower ruleset, and the filter
 *
 * Landlock lets a process read and signal only those under its own rulesets. So the gate reaches the payload and
 * nothing of the host's, and the payload reaches neither the gate nor init.
 */
#pragma once

#include "gate/gate.h"
#include "jail/jail.h"

extern const JailOperations WITHOUT_NAMESPACES;
extern const Role FALLBACK_GATE_ROLE;
extern const GateOperations LANDLOCK_GATE;
