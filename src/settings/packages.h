/* The package managers' mirrors, from their files and their variables. */
#pragma once

#include "settings/reader.h"

void carry_package_settings(Reader *reader);
/* Whether a program of this name has settings that are carried. */
bool is_package_manager(const char *program);
