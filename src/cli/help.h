/* What --help prints: for a run, for one command, or for all at once. */
#pragma once

#include "base/text.h"

bool is_command(const char *word);
/* `topic` is a command or "all". Anything else, and NULL, gives the help of a run. */
Text help_text(Arena *arena, const char *topic);

typedef struct {
    char line[48];
} HelpCommand;

/* How to ask for it, for messages. Takes NULL. */
HelpCommand help_command(const char *command);
