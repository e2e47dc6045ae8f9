#include "store/guard/settings.h"

#include "base/path.h"
#include "store/git/harmless.h"
#include "store/git/layout.h"
#include "store/guard/repositories.h"

#include <stdlib.h>

/* Git gives up at this depth too. */
enum { INCLUDE_DEPTH_MAX = 10 };
enum { SETTING_COST = 1024 };

/* The names in githooks(5), and those that husky's hooks hand on to. */
static const char HOOK_NAMES[] = "pre-* post-* prepare-commit-msg commit-msg applypatch-msg update proc-receive "
                                 "reference-transaction push-to-checkout sendemail-validate fsmonitor-watchman p4-* _";

/* Several work trees can share one file, and a key must be harmless to each. */
typedef struct {
    GitSettings settings;
    bool *is_unsafe; /* for each setting */
    bool is_valid;
    bool has_work_tree_settings; /* extensions.worktreeConfig */
} SettingsFile;

static const char *with_home(const Scanner *scanner, const char *path)
{
    const char *home = scanner->scope->home;
    return home && starts_with(path, "~/") ? arena_format(scanner->arena, "%s%s", home, path + 1) : path;
}

static const char *local_path_of(const char *remote)
{
    if (starts_with(remote, "file://"))
        return remote + strlen("file://");
    return remote[strcspn(remote, ":/")] == ':' ? NULL : remote;
}

/* A push to a path runs the hooks of the repository there. Git tries the name with ".git" too. */
static void scan_remote(Scanner *scanner, const Repository *repository, const char *remote, Trail trail)
{
    const char *path = local_path_of(remote);
    if (!path || !scan_is_new(scanner, arena_format(scanner->arena, "remote\n%s", repository->work_tree), path))
        return;
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    trail.pins = false;
    for (int has_suffix = 0; has_suffix < 2; has_suffix++) {
        const char *name = arena_format(scanner->arena, "%.*s%s", (int)length, path, has_suffix ? ".git" : "");
        Trail onward = trail;
        Resolved found = scan_follow(scanner, repository->work_tree, name, &onward);
        const char *pointer =
            S_ISREG(found.status.st_mode) ? git_pointer(scanner->view, scanner->arena, found.path) : NULL;
        if (pointer)
            scan_add(scanner, &found, GUARDED_FILE, onward);
        if (S_ISDIR(found.status.st_mode) && path_within(found.path, scanner->scope->root))
            scan_work_tree(scanner, found.path, onward);
    }
}

/* /proc/self would lead git elsewhere than it leads us. */
static bool goes_through_proc(const Scanner *scanner, const char *folder, const char *path)
{
    SCOPED_ARENA arena = {0};
    Resolved found = view_find(scanner->view, &arena, folder, path);
    FOR_EACH (link, found.links)
        if (path_within(*link, "/proc"))
            return true;
    /* Our own /proc lacks most of what the host's has. */
    return path_within(found.path, "/proc");
}

/*
 * core.worktree decides where a checkout writes. Git gives each submodule one, which names the folder that the
 * submodule is in. While that is not checked out, it must at least name a place where a submodule could be.
 */
static bool is_plain_work_tree(const Scanner *scanner, const Repository *repository, const char *value)
{
    SCOPED_ARENA arena = {0};
    const char *top = path_resolve(&arena, repository->folder, value);
    if (view_find(scanner->view, &arena, repository->folder, value).links.count || path_within(top, repository->folder))
        return false;
    if (!repository->is_stored)
        return equal(top, repository->work_tree);
    const char *pointer = git_pointer(scanner->view, &arena, path_resolve(&arena, top, ".git"));
    return !path_within(repository->folder, top) && !strstr(arena_format(&arena, "%s/", top), "/.git/") &&
           (path_within(top, scanner->scope->root) ||
            (pointer && equal(view_find(scanner->view, &arena, top, pointer).path, repository->folder)));
}

static bool is_harmless(const Scanner *scanner, const Repository *repository, const SettingsFile *file,
                        const GitSetting *setting)
{
    if (repository && setting->value && equal(setting->key, "core.worktree"))
        return (repository->is_linked && !file->has_work_tree_settings) ||
               is_plain_work_tree(scanner, repository, setting->value);
    /* In the user's own settings, a path would count for repositories that we never look at. */
    const char *path = setting->value && git_key_names_remote(setting->key) ? local_path_of(setting->value) : NULL;
    return git_setting_is_harmless(setting) &&
           (!path || (repository && !goes_through_proc(scanner, repository->work_tree, path)));
}

/* Not pinned: such a folder is often tracked, and tools such as husky write the same files again on every install. */
static void scan_hook_folder(Scanner *scanner, const Repository *repository, const char *path, Trail trail)
{
    trail.pins = false;
    path = with_home(scanner, path);
    Resolved folder = scan_follow(scanner, repository->work_tree,
                                  ends_with(path, "/_") ? path_parent(scanner->arena, path) : path, &trail);
    StringList patterns = list_split(scanner->arena, HOOK_NAMES, " ");
    StringList names = scan_names(scanner, &folder, trail);
    FOR_EACH (name, names)
        FOR_EACH (pattern, patterns)
            if (glob_matches(*pattern, *name))
                scan_tree(scanner, folder.path, *name, trail);
}

static SettingsFile *read_settings(Scanner *scanner, const char *path)
{
    Text text = {0};
    SettingsFile *file = map_get(&scanner->settings_files, path);
    if (file)
        return file;
    file = NEW(scanner->arena, SettingsFile);
    file->is_valid = scan_read(scanner, path, &text) && git_config_parse(scanner->arena, text, &file->settings);
    file->is_unsafe = arena_alloc(scanner->arena, file->settings.count, sizeof *file->is_unsafe);
    FOR_EACH (setting, file->settings)
        file->has_work_tree_settings |= equal(setting->key, "extensions.worktreeconfig");
    map_put(scanner->arena, &scanner->settings_files, path, file);
    return file;
}

static GitSettings unsafe_settings(const Scanner *scanner, const Repository *repository, SettingsFile *file)
{
    GitSettings unsafe = {0};
    for (size_t index = 0; index < file->settings.count; index++) {
        file->is_unsafe[index] |= !is_harmless(scanner, repository, file, &file->settings.items[index]);
        if (file->is_unsafe[index])
            LIST_ADD(scanner->arena, &unsafe, file->settings.items[index]);
    }
    return unsafe;
}

/* Submodules and hooks are looked for where the user has put the work tree. */
static void scan_other_work_tree(Scanner *scanner, const Repository *repository, const char *path, Trail trail)
{
    Resolved top = view_find(scanner->view, scanner->arena, repository->folder, path);
    if (S_ISDIR(top.status.st_mode) && !repository->is_stored && !repository->is_linked)
        scan_enqueue(scanner, (Repository){repository->folder, top.path, trail});
}

/* `repository` is NULL for the caller's own settings. */
static void scan_settings(Scanner *scanner, const Repository *repository, const char *path, Trail trail, int depth)
{
    Arena *arena = scanner->arena;
    trail.pins = false;
    Resolved found = scan_follow(scanner, "/", path, &trail);
    const char *purpose = repository ? arena_format(arena, "settings\n%s", repository->work_tree) : "settings";
    if (!found.status.st_mode || depth > INCLUDE_DEPTH_MAX || !scan_is_new(scanner, purpose, found.path))
        return;
    SettingsFile *file = read_settings(scanner, found.path);
    if (!view_spend(scanner->view, SETTING_COST * file->settings.count + (size_t)found.status.st_size))
        return;
    GitSettings unsafe = unsafe_settings(scanner, repository, file);
    /* Through a second name, such as COMMIT_EDITMSG, git itself would write other text into it. */
    bool may_change = file->is_valid && found.status.st_nlink == 1;
    trail.route = scan_add(scanner, &found, may_change ? GUARDED_SETTINGS : GUARDED_FILE, trail);
    Guarded *listed = map_get(&scanner->inventory.by_path, found.path);
    if (listed && scanner->budget)
        listed->unsafe = unsafe;
    FOR_EACH (setting, file->settings) {
        if (!setting->value)
            continue;
        /* Whatever an include's condition is, it may hold one day. */
        const char *named = with_home(scanner, setting->value);
        if (equal(setting->key, "include.path") || glob_matches("includeif.*.path", setting->key))
            scan_settings(scanner, repository,
                          *named == '/' ? named : arena_format(arena, "%s/%s", path_parent(arena, path), named), trail,
                          depth + 1);
        else if (equal(setting->key, "core.hookspath") && repository)
            scan_hook_folder(scanner, repository, named, trail);
        else if (equal(setting->key, "core.hookspath"))
            LIST_ADD(arena, &scanner->hook_folders, named);
        else if (repository && equal(setting->key, "core.worktree"))
            scan_other_work_tree(scanner, repository, setting->value, trail);
        else if (repository && git_key_names_remote(setting->key))
            scan_remote(scanner, repository, named, trail);
    }
}

void scan_repository_settings(Scanner *scanner, const Repository *repository, const char *common, Trail shared)
{
    Repository sharing = *repository;
    sharing.is_linked = !equal(common, repository->folder);
    scan_settings(scanner, &sharing, path_resolve(scanner->arena, common, "config"), shared, 0);
    scan_settings(scanner, repository, path_resolve(scanner->arena, repository->folder, "config.worktree"),
                  repository->trail, 0);
    FOR_EACH (path, scanner->hook_folders)
        scan_hook_folder(scanner, repository, *path, shared);
    /* Once a payload has removed that remote, git takes its name for a path. */
    scan_remote(scanner, repository, "origin", shared);
}

void scan_callers_settings(Scanner *scanner)
{
    Arena *arena = scanner->arena;
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *named = getenv("GIT_CONFIG_GLOBAL");
    const char *folders[] = {scanner->scope->root, scanner->scope->home};
    Trail trail = {"", .is_own = true};
    scan_settings(scanner, NULL, "/etc/gitconfig", trail, 0);
    for (size_t index = 0; index < COUNT_OF(folders) && folders[index]; index++) {
        scan_settings(scanner, NULL, path_resolve(arena, folders[index], ".gitconfig"), trail, 0);
        scan_settings(scanner, NULL, path_resolve(arena, folders[index], ".config/git/config"), trail, 0);
    }
    if (base && *base == '/')
        scan_settings(scanner, NULL, path_resolve(arena, base, "git/config"), trail, 0);
    if (named && *named == '/')
        scan_settings(scanner, NULL, named, trail, 0);
}
