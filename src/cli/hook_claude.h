/*
 * How Claude Code runs a command of the model's. It gives a new shell the line
 *
 *     SET-UP && eval 'COMMAND' < /dev/null && pwd -P >| FILE
 *
 * and starts the next command in the folder that FILE names. That shell never gets so far, so jailexec writes FILE.
 */
#pragma once

#include "base/text.h"

#include <sys/types.h>

#define CLAUDE_SAVES_FOLDER " && pwd -P >| "

typedef struct {
    const char *command;     /* NULL if the line has another form */
    const char *folder_file; /* NULL unless FILE has the client's own name and place */
} ClaudeLine;

ClaudeLine read_claude_line(Arena *arena, const char *line);
/* The line of the shell that has started this process. */
ClaudeLine read_parents_line(Arena *arena);

/* The client's process, or 0. */
pid_t claude_process(void);

/*
 * Whether PATH has an entry such as "." or "bin". The client looks jailexec up from the folder that it is in, so it
 * must then stay in the project, where that name is guarded.
 */
bool has_relative_search_path(void);
/* Has the client go on in `folder`, which the payload chose. If that cannot be, a warning says so. */
void move_claude(Arena *arena, const char *folder_file, const char *workspace, const char *folder);
