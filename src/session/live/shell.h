/*
 * What a session's bash keeps from one command to the next. Each entry is a script that restores one part of it. Only
 * what a command has changed is taken over, so commands that overlap do not undo each other's work.
 */
#pragma once

#include "base/text.h"

enum { SHELL_BYTES_MAX = 4 * 1024 * 1024 };

#define SHELL_TOO_LARGE                                                                                             \
    "the shell's variables and functions are over 4 MiB, so what this command changed of them, and its folder, is " \
    "not kept"

typedef struct {
    const char *name;   /* a variable's begins with '$' */
    const char *script; /* NULL, among changes, removes the entry */
} ShellEntry;

typedef struct {
    const char *folder; /* as the payload spells it; NULL, among changes, leaves it */
    LIST_OF(ShellEntry) entries;
} ShellState;

/* Of a bash that has just been started with this environment. */
ShellState shell_of_environment(Arena *arena, StringList environment);
/* Whether no bash has saved anything in it. */
bool shell_is_new(const ShellState *shell);
/* NULL if there is no such entry. */
const char *shell_entry(const ShellState *shell, const char *name);

/* For a bash that starts as `first`. It also exports `variables`. */
const char *shell_restoring(Arena *arena, const ShellState *first, const ShellState *shell, StringList variables);
/* Takes what the driver has written. Returns false unless that is whole. */
bool shell_read(Arena *arena, Text saved, ShellState *shell);
ShellEntry shell_status(Arena *arena, int status);

/* The request's own `variables` are not among them. */
ShellState shell_changes(Arena *arena, const ShellState *before, const ShellState *after, StringList variables);
/* The result is a copy. Returns false if it would be too large. */
bool shell_with_changes(Arena *arena, const ShellState *shell, const ShellState *changes, ShellState *merged);
