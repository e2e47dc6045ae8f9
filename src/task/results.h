/* What a task from the terminal leaves behind: a new folder with what its agent made. */
#pragma once

#include "session/front.h"

/* `output` may be NULL. The sandbox is removed once all that it held is saved. */
bool save_task_results(Arena *arena, const RunOptions *options, const char *name, const char *output, Error *error);
