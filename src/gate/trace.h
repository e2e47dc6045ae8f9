/* The calls of ptrace that ask for PTRACE_O_TRACEEXIT. The filter allows all others. */
#pragma once

#include "gate/gate.h"

Handler gate_trace;
