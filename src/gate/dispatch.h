/* From a system call to its handler, by the table in jail/syscalls.c. */
#pragma once

#include "gate/gate.h"

#include <linux/seccomp.h>

/* Fills in what the table says of the call, and returns the answer. */
int gate_answer(Gate *gate, Caller *caller, const struct seccomp_data *data);
/* Names a call that is never allowed, and returns the errno for it. */
int gate_forbid(Gate *gate, const Caller *caller);
/* This decides whether the jail holds, and may: the arguments are registers, which no other thread can change. */
bool asks_for_setuid(const Caller *caller);
