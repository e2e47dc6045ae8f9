/* The files that choose a tool's version. A payload may have written any of them, so they are read with limits. */
#pragma once

#include "plan/toolchain.h"

/* Only a plain file of at most 64 KiB, and through no link in its own name. */
bool read_small_file(Arena *arena, const char *path, Text *content);
/* The value of the first line "KEY = VALUE", or NULL. */
const char *setting_in(Arena *arena, const char *path, const char *key);

typedef struct {
    Text content;
    bool lacks_choice; /* something was left out that has a say in which program runs */
} ToolChoices;

/* Of a settings file of mise's, what chooses versions. Variables and tasks often hold credentials. */
ToolChoices mise_tool_choices(Arena *arena, Text settings);

typedef struct {
    const char *version;  /* NULL if pyenv is not in use */
    const char *programs; /* its bin folder, or NULL if it has none */
    bool is_from_above;   /* the file that chose it lies above the workspace */
} PyenvChoice;

/* The Python that pyenv would choose in the folder `start`. */
PyenvChoice pyenv_choice(Arena *arena, const Toolchain *toolchain, const char *workspace, const char *start);
