#pragma once

#include "policy/policy.h"

/* Takes a language's name or a common alias, in any letter case. */
bool parse_language(const char *name, Language *language, Error *error);
