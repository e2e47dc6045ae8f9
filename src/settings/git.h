/* The caller's system and global settings of git, as git-config(1) finds them. */
#pragma once

#include "settings/reader.h"
#include "store/git/config.h"

#define GIT_IDENTITY_VARIABLES \
    "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_COMMITTER_DATE"

typedef struct GitItem GitItem;
typedef LIST_OF(GitItem) GitItems;

/* A setting, or an includeIf with the items of its file. A plain include is replaced by those. */
struct GitItem {
    GitSetting setting;
    const char *origin;
    bool is_trusted;       /* no payload can have written it */
    const char *condition; /* of an includeIf; a path in it is absolute, or starts with two stars */
    GitItems included;
    bool is_override; /* from a variable, so it comes before the repository's own settings */
};

/* In git's order: the last one counts. */
GitItems read_git_settings(Reader *reader);
/* Only the section and the name lose their capitals. The key must have a dot. */
const char *git_plain_key(Arena *arena, const char *key);
/* Completes the pattern of "gitdir:" as git does, for a file in `folder`. */
const char *git_whole_condition(const Reader *reader, const char *condition, const char *folder);
/* Whether a condition on the git folder holds for that one. False for a condition of another kind. */
bool git_folder_matches(Arena *arena, const char *condition, const char *git_folder);
/* Matches as gitignore(5) does: only two stars match across a slash. */
bool git_pattern_matches(Arena *arena, const char *pattern, const char *path);

/* Whether the setting is one that is carried, and its value holds no credential. */
bool git_setting_is_carried(Arena *arena, const GitSetting *setting);
/* Whether no form of it is carried. */
bool git_setting_is_left_out(Arena *arena, const GitSetting *setting);
/* Whether git-lfs, in the jail, can keep its objects where that value of lfs.storage says. */
bool git_lfs_can_store(Arena *arena, const SettingsScope *scope, const char *folder);
void carry_git_settings(Reader *reader, GitItems items);
