#include "cli/hook_guards.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const char *home;    /* NULL if there is none */
    StringList writable; /* each as it was given, and with links followed */
    Guards *guards;
} Search;

static const char *path_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

static void add_writable(Search *search, const char *given)
{
    bool is_in_home = search->home && (equal(given, "~") || starts_with(given, "~/"));
    const char *path = is_in_home ? arena_format(search->arena, "%s%s", search->home, given + 1) : given;
    const char *real = path_real(search->arena, path);
    if (*path == '/')
        LIST_ADD(search->arena, &search->writable, path_resolve(search->arena, "/", path));
    if (real)
        LIST_ADD(search->arena, &search->writable, real);
}

/* Whether the path, or a folder above it, lies in a writable place or leads into one. */
static bool can_be_changed(const Search *search, const char *path)
{
    struct stat status;
    for (; !equal(path, "/"); path = path_parent(search->arena, path)) {
        const char *real = path_real(search->arena, path);
        bool is_broken_link = !real && lstat(path, &status) == 0;
        if (is_broken_link || path_within_any(path, search->writable) ||
            (real && path_within_any(real, search->writable)))
            return true;
    }
    return false;
}

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static void guard(Search *search, const char *path)
{
    if (!list_contains(search->guards->paths, path) && can_be_changed(search, path))
        LIST_ADD(search->arena, &search->guards->paths, path);
}

/* A folder's guard covers what is in it, but not where a link in it leads. So `names` lists a folder before its files.
 */
static void guard_in(Search *search, const char *folder, const char *names)
{
    StringList list = list_split(search->arena, names, " ");
    FOR_EACH (name, list) {
        const char *path = path_resolve(search->arena, folder, *name);
        if (is_link(path) || !list_contains(search->guards->paths, path_parent(search->arena, path)))
            guard(search, path);
    }
}

typedef struct {
    const char *folder;
    StringList worktrees;
} Listing;

static void code_folder(Codec *codec, void *call)
{
    code_string(codec, &((Listing *)call)->folder);
}

static void code_worktrees(Codec *codec, void *call)
{
    Listing *listing = call;
    code_paths_within(codec, &listing->worktrees, listing->folder);
}

/* In the role "files". */
static bool serve_listing(Arena *arena, void *call, Error *error)
{
    Listing *listing = call;
    StringList names = folder_names(arena, listing->folder);
    (void)error;
    FOR_EACH (name, names)
        LIST_ADD(arena, &listing->worktrees, path_resolve(arena, listing->folder, *name));
    return true;
}
FILES_JOB(LIST_WORKTREES, Listing, serve_listing, code_folder, code_worktrees);

/* A link among the worktrees is not followed: it could name any folder of the host. */
static bool open_worktrees(Search *search, const HookClient *client, const char *project, const Policy *policy,
                           Error *error)
{
    Listing listing = {path_resolve(search->arena, project, CLAUDE_WORKTREES)};
    const char *workspace = path_real(search->arena, policy->workspace);
    Files files = {0};
    if (policy->workspace_mode != WORKSPACE_RW || !workspace || !path_within(listing.folder, workspace) ||
        access(listing.folder, F_OK) != 0 || folder_is_empty(AT_FDCWD, listing.folder))
        return true;
    bool is_listed = files_start(&files, (FilesStart){{{&listing.folder, 1}, .only_lists = true}, workspace}, error) &&
                     files_call(&files, LIST_WORKTREES, search->arena, &listing, error);
    files_stop(&files);
    FOR_EACH (worktree, listing.worktrees) {
        SCOPED_FD real = open_deep(AT_FDCWD, *worktree, O_PATH | O_DIRECTORY);
        if (real < 0 || !equal(path_parent(search->arena, *worktree), listing.folder))
            continue;
        LIST_ADD(search->arena, &search->guards->worktrees, *worktree);
        guard_in(search, *worktree, client->settings);
        guard_in(search, *worktree, ".git");
    }
    return is_listed;
}

static void guard_user_settings(Search *search, const HookClient *client)
{
    const char *moved = path_variable(client->user_variable);
    if (search->home)
        guard_in(search, search->home, client->settings);
    if (search->home && client->home_settings)
        guard_in(search, search->home, client->home_settings);
    if (moved)
        guard_in(search, moved, client->user_settings);
}

static void guard_programs(Search *search, const HookClient *client, const char *project, const char *self)
{
    const char *prefix = path_variable("CLAUDE_CODE_SHELL_PREFIX");
    const char *rest = getenv("PATH");
    guard(search, self);
    if (prefix)
        guard(search, path_resolve(search->arena, "/", prefix));
    /* An empty entry means the current folder, so none may be skipped. */
    while (rest) {
        size_t length = strcspn(rest, ":");
        guard_in(search, path_resolve(search->arena, project, arena_copy(search->arena, rest, length)),
                 client->programs);
        rest = rest[length] ? rest + length + 1 : NULL;
    }
}

bool find_guards(Arena *arena, const HookClient *client, const char *project, const Policy *policy, Guards *guards,
                 Error *error)
{
    Search search = {arena, path_variable("HOME"), .guards = guards};
    const char *self = path_real(arena, "/proc/self/exe");
    const char *real = self ? path_real(arena, project) : NULL;
    *guards = (Guards){0};
    if (!real)
        return fail_errno(error, "cannot find %s", self ? project : "jailexec's own program");
    add_writable(&search, policy->workspace);
    FOR_EACH (path, policy->writable)
        add_writable(&search, *path);
    for (const char *folder = real; !equal(folder, "/"); folder = path_parent(arena, folder))
        guard_in(&search, folder, client->settings);
    if (client->has_worktrees && !open_worktrees(&search, client, real, policy, error))
        return false;
    guard_user_settings(&search, client);
    guard_programs(&search, client, real, self);
    return true;
}
