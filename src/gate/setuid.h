/*
 * Calls that ask for the setuid or setgid bit, in a jail with namespaces. None may go on, as its path could change
 * after the gate has read it. So where one is to succeed, the gate does the work: on a descriptor, through the jail's
 * own mount, and with the payload's own id.
 */
#pragma once

#include "gate/gate.h"

/* On a folder the bits are harmless, and chmod and cp keep them there. Root's own files get their mode without them. */
int set_special_mode(Gate *gate, const Caller *caller);
/* The same for a file that root makes, as apk does. */
int create_without_setuid(Gate *gate, const Caller *caller);
