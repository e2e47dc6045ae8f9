/* The exec gate: it reads what program is being started, and the front judges that by the rules of the check. */
#pragma once

#include "gate/gate.h"

Handler gate_exec;
