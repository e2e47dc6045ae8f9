/* The variables that choose a compiler, its flags and the libraries that programs load. */
#pragma once

#include "settings/reader.h"

/* These describe the host's system, so an image gets none. */
void carry_build_variables(Reader *reader);
