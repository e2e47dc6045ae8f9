/* After a run: names the caller's settings that it had to do without, where that made a difference. */
#pragma once

#include "settings/settings.h"
#include "settings/uses.h"

typedef struct {
    const SettingsScope *scope; /* with all of the jail's mounts */
    const Policy *policy;
    const ToolUses *uses;
    StringList environment; /* the payload's */
    bool has_failed;
    bool was_refused_a_host;
    bool has_connected; /* to the outside */
    StringList *warnings;
} Aftermath;

#define CARRY_ADVICE "--caller-settings yes carries them in"

void explain_git_settings(Arena *arena, const Aftermath *run);
void explain_package_settings(Arena *arena, const Aftermath *run);
void explain_build_settings(Arena *arena, const Aftermath *run);
/* Where the caller's PATH has that program, or NULL. An entry that starts with "~" counts only if `home` is given. */
const char *on_callers_path(Arena *arena, const char *program, const char *home);
bool jail_shows(const Aftermath *run, const char *path);
/* The flag that shows `path`, quoted for a shell. */
const char *showing_flag(Arena *arena, const char *path);
/* Each warning is given once. */
void add_warning(Arena *arena, const Aftermath *run, const char *format, ...) __attribute__((format(printf, 3, 4)));
