/* Command lines, read the way getopt reads them. */
#pragma once

#include "check/checker.h"

typedef enum { OPTIONS_ANYWHERE, OPTIONS_FIRST } OptionOrder;

/* `valued` lists, with spaces between, the options that take a value. */
Command parse_command(Arena *arena, StringList argv, const char *valued, OptionOrder order);

/* Both take a list of spellings. A long option may be abbreviated in the command. */
bool has_option(const Command *command, const char *spellings);
/* The last value given, or NULL. */
const char *option_value(const Command *command, const char *spellings);
bool option_is(const Option *option, const char *spellings);
