/* The command line. */
#pragma once

#include "run/session.h"

typedef struct {
    RunOptions run;
    StringList operands;
    bool has_separator; /* "--" was given */
    StringList after_separator;
    StringList policy_files;

    const char *code;
    const char *file;
    const char *language;
    const char *audit_fd;
    const char *jobs;
    bool is_dry_run;
    bool wants_json;
    bool wants_help;
    bool wants_version;
} Options;

/* Reads on after an error, so that the caller knows how to report it. */
bool parse_options(Arena *arena, StringList arguments, Options *options, Error *error);
/* Adds what the environment sets, and reads the policy files. */
bool load_policy_sources(Arena *arena, Options *options, Error *error);
Text usage_text(Arena *arena);
