/* A run's part in the caller's settings: what it must be told about them, before it starts and after it ends. */
#pragma once

#include "session/state.h"

/* When the jail is ready. */
void settings_begin(Run *run);
/* In place of that, for a command of a session. */
void settings_begin_command(Run *run);
/* For ReportSetup; the context is the run. */
void settings_note_start(void *context, StringList argv, const char *folder);
void settings_conclude(Run *run);
