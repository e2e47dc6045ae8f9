#include "store/git/outer.h"

#include "base/path.h"
#include "store/git/harmless.h"
#include "store/git/layout.h"
#include "store/git/split.h"

#include <limits.h>
#include <unistd.h>

#define SETTINGS_BYTES_MAX MIB
/* Its copy is in the jail's memory. This is enough for half a million files. */
#define INDEX_BYTES_MAX (64 * MIB)

/* "git worktree add" leaves a pointer back, where no payload could have put it. */
static bool lists_work_tree(Arena *arena, const char *own, const char *top)
{
    Text back;
    if (!equal(path_name(path_parent(arena, own)), "worktrees") ||
        !view_read(&HOST_VIEW, arena, path_resolve(arena, own, "gitdir"), PATH_MAX, &back))
        return false;
    const char *pointer = arena_copy(arena, back.start, strcspn(back.start, "\r\n"));
    return equal(view_resolve(&HOST_VIEW, arena, own, path_parent(arena, path_resolve(arena, own, pointer))).path, top);
}

OuterRepository git_outer_repository(Arena *arena, const char *workspace, StringList writable)
{
    const char *top = git_work_tree(arena, path_resolve(arena, workspace, ".git"), "/");
    if (!top)
        return (OuterRepository){0};
    const char *entry = path_resolve(arena, top, ".git");
    struct stat status;
    bool is_folder = lstat(entry, &status) == 0 && S_ISDIR(status.st_mode);
    const char *pointer = is_folder ? NULL : git_pointer(&HOST_VIEW, arena, entry);
    Resolved own =
        is_folder ? (Resolved){entry, status} : view_resolve(&HOST_VIEW, arena, top, pointer ? pointer : ".git");
    if (!S_ISDIR(own.status.st_mode) || path_within(own.path, workspace))
        return (OuterRepository){0};
    /* A payload can point at any folder, and the advice would be to open that with --rw. */
    if (view_plainly_lacks(&HOST_VIEW, own.path, "HEAD"))
        return (OuterRepository){0};
    bool is_linked = pointer && lists_work_tree(arena, own.path, top);
    const char *common = is_linked ? path_resolve(arena, own.path, "../..") : own.path;
    return (OuterRepository){top, own.path, common, own.links, !path_within_any(own.path, writable), is_linked};
}

typedef struct {
    OuterRepository repository;
    const char *folder;
    OuterFiles files;
} OuterCall;

/* A token may stand in an address as the user, the password or the query. */
static const char *without_credentials(Arena *arena, const char *address)
{
    const char *scheme_end = address ? strstr(address, "://") : NULL;
    if (!scheme_end)
        return address;
    const char *host = scheme_end + strlen("://");
    const char *sign = strrchr(host, '@');
    const char *rest = sign ? sign + 1 : host;
    return arena_format(arena, "%.*s%.*s", (int)(host - address), address, (int)strcspn(rest, "?"), rest);
}

/* A submodule's settings name its work tree, which is their pointer back. */
static Text harmless_settings(Arena *arena, const OuterRepository *repository, bool *names_work_tree)
{
    Text file;
    GitSettings settings = {0};
    Builder kept = {.arena = arena};
    if (!view_read(&HOST_VIEW, arena, path_resolve(arena, repository->common, "config"), SETTINGS_BYTES_MAX, &file) ||
        !git_config_parse(arena, file, &settings))
        return text_of("");
    GitSettings own = {0};
    if (view_read(&HOST_VIEW, arena, path_resolve(arena, repository->own, "config.worktree"), SETTINGS_BYTES_MAX,
                  &file) &&
        git_config_parse(arena, file, &own))
        FOR_EACH (setting, own)
            LIST_ADD(arena, &settings, *setting);
    FOR_EACH (setting, settings) {
        if (equal(setting->key, "core.worktree") && setting->value)
            *names_work_tree =
                equal(view_resolve(&HOST_VIEW, arena, repository->own, setting->value).path, repository->top);
        else if (!strstr(setting->key, "://") && strchr(setting->key, '.') &&
                 (git_setting_is_harmless(setting) || starts_with(setting->key, "extensions.")))
            git_config_add(&kept, &(GitSetting){setting->key, without_credentials(arena, setting->value)});
    }
    /* Files have another owner in the jail, and git cannot note that in an index that is read-only. */
    builder_add_string(&kept, "[core]\nbare = false\ncheckStat = minimal\nsplitIndex = false\n"
                              "[sparse]\nexpectFilesOutsideOfPatterns = true\n");
    return builder_text(&kept);
}

static bool read_index(Arena *arena, const char *folder, GitIndex *index)
{
    Text file;
    if (!view_read(&HOST_VIEW, arena, path_resolve(arena, folder, "index"), INDEX_BYTES_MAX, &file) ||
        !git_index_parse(arena, file, index))
        return false;
    const char *shared = git_shared_index_name(arena, index);
    return !shared || (view_read(&HOST_VIEW, arena, path_resolve(arena, folder, shared), INDEX_BYTES_MAX, &file) &&
                       git_index_join(arena, index, file));
}

static bool serve_outer(Arena *arena, void *value, Error *error)
{
    OuterCall *call = value;
    const OuterRepository *repository = &call->repository;
    GitIndex index;
    bool names_work_tree = false;
    (void)error;
    Text settings = harmless_settings(arena, repository, &names_work_tree);
    bool is_its_own = repository->is_linked || names_work_tree ||
                      equal(repository->own, path_resolve(arena, repository->top, ".git"));
    if (!settings.length || !is_its_own)
        return true;
    if (read_index(arena, repository->own, &index))
        call->files = (OuterFiles){true, settings, git_index_narrowed(arena, &index, call->folder)};
    else if (view_plainly_lacks(&HOST_VIEW, repository->own, "index"))
        call->files = (OuterFiles){true, settings, text_of("")};
    return true;
}

static void code_question(Codec *codec, void *value)
{
    OuterCall *call = value;
    code_string(codec, &call->repository.top);
    code_string(codec, &call->repository.own);
    code_string(codec, &call->repository.common);
    code_bool(codec, &call->repository.is_linked);
    code_string(codec, &call->folder);
}

/* A lie can show only the repository that was asked about, which the role could read anyway. */
static void code_answer(Codec *codec, void *value)
{
    OuterFiles *files = &((OuterCall *)value)->files;
    code_bool(codec, &files->is_usable);
    code_text(codec, &files->settings);
    code_text(codec, &files->index);
}
FILES_JOB(OUTER, OuterCall, serve_outer, code_question, code_answer);

bool git_outer_files(Arena *arena, const OuterRepository *repository, const char *folder, OuterFiles *files,
                     Error *error)
{
    Files role = {0};
    OuterCall call = {*repository, path_below(folder, repository->top), {false, text_of(""), text_of("")}};
    const char *readable = repository->common;
    bool is_read = files_start(&role, (FilesStart){{{&readable, 1}, .sees_names = true}, readable}, error) &&
                   files_call(&role, OUTER, arena, &call, error);
    files_stop(&role);
    *files = call.files;
    return is_read;
}
