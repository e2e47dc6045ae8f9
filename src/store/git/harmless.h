/* The git settings that a payload may leave behind. All others could make the host's git run a program. */
#pragma once

#include "store/git/config.h"

bool git_setting_is_harmless(const GitSetting *setting);
/* Whether its value may be the path of another repository, whose hooks a push would run. */
bool git_key_names_remote(const char *key);
/* Whether git itself removes the key, along with the branch, remote or submodule that it belongs to. */
bool git_key_may_be_removed(const char *key);
