/* Every option of the command line. The parser, the help and the shell completions all go by this table. */
#pragma once

#include "cli/options.h"

typedef enum { SWITCH, STRING, LIST, SETTING, HEADING } OptionKind;

typedef struct {
    OptionKind kind;
    const char *name;
    const char *value; /* its name in the help */
    size_t offset;
    const char *help;
    bool is_for_runs; /* of a heading: the options under it are those of a run */
} OptionSpec;

/* Ends with a row that has no help. */
extern const OptionSpec OPTIONS[];

/* NULL if there is none. */
const OptionSpec *option_named(Text name);
