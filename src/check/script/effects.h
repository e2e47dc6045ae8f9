/* What library calls do. The rows of both languages' tables point to these effects. */
#pragma once

#include "check/script/script.h"

const Api *find_api(const ScriptLanguage *language, const char *name);
/* For a call that no row knows: guesses from the last part of its name. Returns NULL if it tells nothing. */
Value *call_by_verb(Script *script, const char *name, Value *arguments, bool *only_loopback);
Effect effect_shell, effect_spawn, effect_exec, effect_files, effect_open, effect_remove, effect_change_folder;
Effect effect_eval, effect_fork, effect_decode, effect_same, effect_join, effect_resolve, effect_parent;
Effect effect_home, effect_folder, effect_temporary, effect_environment, effect_member;
