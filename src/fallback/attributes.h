/*
 * Landlock does not guard modes, owners or times. So none of these calls goes on: the gate opens the file, judges
 * where that very file lies, and makes the change itself.
 */
#pragma once

#include "gate/gate.h"

Handler set_attribute;
