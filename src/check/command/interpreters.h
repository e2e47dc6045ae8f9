#pragma once

#include "policy/policy.h"

/* The language that a program of this name runs, or LANGUAGE_UNKNOWN. */
Language language_of_interpreter(const char *name);
