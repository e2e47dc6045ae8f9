/* The command line. */
#pragma once

#include "audit/ledger/archive.h"
#include "session/front.h"

typedef struct {
    RunOptions run;
    const char *command; /* the first operand, if it names one; else NULL */
    StringList operands;
    bool has_separator; /* "--" was given */
    StringList after_separator;
    StringList policy_files;
    StringList given;        /* the names of the options */
    StringList given_values; /* NULL for a switch */

    const char *code;
    const char *file;
    const char *language;
    const char *audit_fd;
    const char *jobs;
    Filter filter;
    const char *head;
    const char *older_than;
    const char *format;
    const char *level_max;
    const char *level;
    const char *task_agent;
    const char *output;
    const char *conversation;
    const char *folder_file; /* these two are set by the shell prefix; see hook_claude.h */
    bool is_prefixed;
    bool wants_no_session;
    bool offers_tasks;
    bool prunes_sandboxes;
    bool is_background;
    bool stops_all;
    bool is_forced;
    bool skips_ignored;
    bool wants_stat;
    bool is_dry_run;
    bool wants_json;
    bool wants_help;
    bool wants_version;
} Options;

/* Reads on after an error, so that the caller knows how to report it. */
bool parse_options(Arena *arena, StringList arguments, Options *options, Error *error);
/* Adds what the environment sets, and reads the policy files. */
bool load_policy_sources(Arena *arena, Options *options, Error *error);
/* An option that only some commands take would be ignored silently by the others. `own` lists those of this one. */
bool has_no_foreign_option(const Options *options, const char *own, Error *error);
/* It returns false. */
bool refuse_option(const Options *options, const char *name, Error *error);
