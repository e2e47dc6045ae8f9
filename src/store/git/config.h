/* Git's settings files, by the syntax in git-config(1). A payload may have written them. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *key;   /* as "git config --list" prints it: only a quoted subsection keeps its capitals */
    const char *value; /* NULL for a name alone, which means true */
    Text source;       /* from the name to the end of the value's last line */
} GitSetting;

typedef LIST_OF(GitSetting) GitSettings;

/* False for a text that git would refuse, that has a NUL (where git would cut a key short), or that is outsized. */
bool git_config_parse(Arena *arena, Text text, GitSettings *settings);
/* Adds the setting under a heading of its own. */
void git_config_add(Builder *text, const GitSetting *setting);
