/* Each command returns the exit status. */
#pragma once

#include "cli/options.h"

/* Also serves "check". */
int command_run(Arena *arena, Options *options);
/* Reports a command line that cannot be run, as a result too where records are expected. */
int refuse_usage(Arena *arena, const Options *options, const char *message);

enum { JOBS_MAX = 256 };

/* What every command that runs code does with its options. `own_options` is as for has_no_foreign_option. */
bool settle_run_options(Arena *arena, Options *options, const char *own_options, Error *error);
bool parse_whole(const char *text, double least, double most, int *number);

int command_doctor(Arena *arena, Options *options);
int command_mcp(Arena *arena, Options *options);
int command_task(Arena *arena, Options *options);
/* `usage_error` may be NULL. Even that must reach the client as a refusal. */
int command_hook(Arena *arena, Options *options, const char *usage_error);
int command_sandbox(Arena *arena, Options *options);
int command_image(Arena *arena, Options *options);
int command_session(Arena *arena, Options *options);
int command_policy(Arena *arena, Options *options);
int command_log(Arena *arena, Options *options);
int command_agent(Arena *arena, Options *options);
int command_metrics(Arena *arena, Options *options);
int command_report(Arena *arena, Options *options);
int command_suggest(Arena *arena, Options *options);
/* The part of "policy lint" that runs examples and hints through the check. Prints each fault. */
bool examples_hold(Arena *arena, const PolicySources *sources, const Policy *policy);

/* Answers the requests on stdin, `jobs` at a time. */
int serve_requests(Front *front, RunOptions *options, unsigned jobs);

/* Prints to stdout, and returns 0 or a failure's status. */
int print_text(Text text);
/* Writes what waits for stdout, prints the error if the command has failed, and returns the exit status. */
int finish_command(Sink *out, bool succeeded, Error *error);
