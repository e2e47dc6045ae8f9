/* Builds a policy in layers: a built-in profile, then policy files, then flags. */
#pragma once

#include "policy/field.h"
#include "policy/ini.h"

#define SYSTEM_POLICY "/etc/jailexec/policy.ini"

/* What a [task] section has beside the keys of an [agent] section. */
#define TASK_KEYS "argv key endpoint"

typedef struct {
    const Field *field;
    const char *value;
    bool is_own; /* jailexec itself needs it for a task, so locks let it pass */
} Setting;

typedef LIST_OF(Setting) SettingList;

/* The operator's settings. Files are read once, so a payload cannot change them for a later request. */
typedef struct {
    const char *profile; /* NULL if neither a flag nor the environment names one */
    StringList found;    /* the files of found.h that exist */
    StringList files;    /* those that were named */
    IniEntries entries;
    SettingList flags;
    const char *task; /* the [task] section that the flags begin with, or NULL */
} PolicySources;

/* Adds the file's entries. */
bool policy_read(Arena *arena, PolicySources *sources, const char *path, PolicyFile kind, Error *error);
/* The same for a file that was named. */
bool policy_add_file(Arena *arena, PolicySources *sources, const char *path, Error *error);

bool sets_profile(const IniEntry *entry);
/* The field that a key sets, or NULL. */
const Field *field_of_entry(const IniEntry *entry);

/* The profile that the sources choose for `agent`, which may be NULL. It may be AUTO_PROFILE. */
const char *policy_profile_for(const PolicySources *sources, const char *agent, Error *error);
/* AUTO_PROFILE depends on the request, and loads as medium until there is one. Other names are returned as given. */
const char *profile_to_load(const char *profile);
bool policy_has_agent(const PolicySources *sources, const char *agent);

/* Every section is checked, whichever agent it is for. An error names the file and line, or the flag. */
bool policy_load(Arena *arena, const PolicySources *sources, const char *profile, const char *agent, Policy *policy,
                 Error *error);

/* The same, with the profile that the sources choose. */
bool policy_load_for(Arena *arena, const PolicySources *sources, const char *agent, Policy *policy, Error *error);

/* For the generator: applies one file of policies/. */
bool policy_apply_builtin(Arena *arena, const char *path, Policy *policy, Error *error);

/* The text of a policy file that loads to the same policy. Comments mark what is locked. */
Text policy_show(Arena *arena, const Policy *policy);
/*
 * The hash of the hashes of that text's sections, without comments. It has two levels so that the built-in rules, which
 * are most of the text, can be hashed at build time.
 */
const char *policy_sha256(Arena *arena, const Policy *policy);
const char *rule_sha256(Arena *arena, const Policy *policy, const Rule *rule);
