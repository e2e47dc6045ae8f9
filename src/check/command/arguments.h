/* Command lines, each read by its program's own syntax. */
#pragma once

#include "check/checker.h"

typedef enum { OPTIONS_ANYWHERE, OPTIONS_FIRST } OptionOrder;

typedef struct {
    /* The options that take a value, with spaces between. */
    const char *valued;
    /*
     * Every short option, as getopt(3) takes them: ':' follows one with a value, and "::" one whose value, if any, is
     * attached. What follows a letter that is missing here may be its value, so it is only a guess. If this is NULL,
     * each letter that `valued` does not list is a switch.
     */
    const char *letters;
    /* Letters do not combine: "-Wformat" is one option, as for a compiler or go. */
    bool has_whole_words;
    OptionOrder order;
} OptionSyntax;

Command parse_by_syntax(Arena *arena, StringList argv, OptionSyntax syntax);
/* The same for a syntax with no more than these two. */
Command parse_command(Arena *arena, StringList argv, const char *valued, OptionOrder order);

/* These take a list of spellings. A long option may be abbreviated in the command. */
bool option_is(const Option *option, const char *spellings);
/* These two pass over guesses. */
bool has_option(const Command *command, const char *spellings);
/* The last value given, or NULL. */
const char *option_value(const Command *command, const char *spellings);
