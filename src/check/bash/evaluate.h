/* Evaluation of statements. Every statement is judged, whether or not it would be reached. */
#pragma once

#include "check/bash/shell.h"

void shell_run(Shell *shell, const Statement *statement);
/* The same, but a function's body is run rather than defined. */
void run_body(Shell *shell, const Statement *statement);
/* Runs it in a subshell, and returns what it writes. */
const char *shell_capture(Shell *shell, const Statement *statement, const char *input);
void shell_eval(Shell *shell, const char *code);

void run_simple_command(Shell *shell, const Statement *command);
/* A builtin or a program, never a function. Returns the output. */
const char *run_builtin_or_program(Shell *shell, StringList argv);
void apply_redirects(Shell *shell, const Redirect *redirects);
void run_function(Shell *shell, const Statement *function, StringList arguments);
/* Returns the output, or NULL if the command is no builtin. */
const char *run_builtin(Shell *shell, StringList argv);
