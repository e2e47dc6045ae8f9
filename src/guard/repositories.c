/* The files that git obeys when the host runs it in a folder: settings and hooks, and all that leads to more of them.
 */
#include "base/path.h"
#include "base/units.h"
#include "git/harmless.h"
#include "git/index.h"
#include "git/layout.h"
#include "guard/scanner.h"

#include <limits.h>
#include <stdlib.h>

#define SUBMODULE_BYTES_MAX (8 * MIB)

/* Git gives up at this depth too. */
enum { INCLUDE_DEPTH_MAX = 10 };

/* The names in githooks(5), and those that husky's hooks hand on to. */
static const char HOOK_NAMES[] = "pre-* post-* prepare-commit-msg commit-msg applypatch-msg update proc-receive "
                                 "reference-transaction push-to-checkout sendemail-validate fsmonitor-watchman p4-* _";

static Resolved look_up(const Scanner *scanner, Arena *arena, const char *folder, const char *path)
{
    Resolved found = view_resolve(scanner->view, arena, folder, path);
    if (!found.is_whole)
        found.status.st_mode = 0;
    return found;
}

static bool has(const Scanner *scanner, const char *folder, const char *name)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    return view_status(scanner->view, path_resolve(&arena, folder, name), &status);
}

static bool is_git_folder(const Scanner *scanner, const char *folder)
{
    return has(scanner, folder, "HEAD") &&
           (has(scanner, folder, "commondir") || (has(scanner, folder, "objects") && has(scanner, folder, "refs")));
}

static void enqueue(Scanner *scanner, const char *folder, const char *work_tree, Trail trail)
{
    trail.repository = folder;
    if (scan_visit(scanner, work_tree, folder))
        LIST_ADD(scanner->arena, &scanner->waiting, (Repository){folder, work_tree, trail});
}

static bool lies_in_own_repository(const Scanner *scanner, const char *path)
{
    while (!equal(path, "/"))
        if (map_get(&scanner->inventory.own_repositories, path = path_parent(scanner->arena, path)))
            return true;
    return false;
}

/* A ".git" file is what "git submodule update" and "git worktree add" make: a pointer into a guarded repository. */
static void scan_work_tree(Scanner *scanner, const char *top, Trail trail)
{
    const char *parent = trail.repository;
    trail.repository = path_resolve(scanner->arena, top, ".git");
    Resolved found = scan_follow(scanner, top, ".git", &trail);
    if (found.status.st_mode && !S_ISDIR(found.status.st_mode)) {
        const char *pointer = git_pointer(scanner->view, scanner->arena, found.path);
        Resolved target = pointer ? look_up(scanner, scanner->arena, top, pointer) : (Resolved){0};
        bool is_plain = pointer && !target.links.count &&
                        (lies_in_own_repository(scanner, target.path) || (*parent && path_within(target.path, parent)));
        trail.route = scan_add(scanner, &found, is_plain ? GUARDED_ROUTE : GUARDED_FILE, trail);
        found = pointer ? scan_follow(scanner, top, pointer, &trail) : (Resolved){0};
    }
    if (S_ISDIR(found.status.st_mode))
        enqueue(scanner, found.path, top, trail);
    if (is_git_folder(scanner, top))
        enqueue(scanner, top, top, trail);
}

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
    if (!path)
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
    Resolved found = look_up(scanner, scanner->arena, folder, path);
    FOR_EACH (link, found.links)
        if (path_within(*link, "/proc"))
            return true;
    return false;
}

/* A submodule's core.worktree is harmless where that folder names the submodule in its turn. */
static bool is_harmless(const Scanner *scanner, const Repository *repository, const GitSetting *setting)
{
    Arena *arena = scanner->arena;
    if (repository && setting->value && equal(setting->key, "core.worktree")) {
        Resolved top = look_up(scanner, arena, repository->folder, setting->value);
        const char *pointer = git_pointer(scanner->view, arena, path_resolve(arena, top.path, ".git"));
        return top.is_whole && !top.links.count && pointer &&
               equal(look_up(scanner, arena, top.path, pointer).path, repository->folder);
    }
    const char *path = setting->value && git_key_names_remote(setting->key) ? local_path_of(setting->value) : NULL;
    return git_setting_is_harmless(setting) &&
           !(path && goes_through_proc(scanner, repository ? repository->work_tree : scanner->scope->root, path));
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

/* `repository` is NULL for the caller's own settings. */
static void scan_settings(Scanner *scanner, const Repository *repository, const char *path, Trail trail, int depth)
{
    Arena *arena = scanner->arena;
    trail.pins = false;
    Resolved found = scan_follow(scanner, "/", path, &trail);
    const char *purpose = arena_format(arena, "settings\n%s", repository ? repository->work_tree : "");
    if (!found.status.st_mode || depth > INCLUDE_DEPTH_MAX || !scan_visit(scanner, purpose, found.path))
        return;
    Text text = {0};
    GitSettings settings = {0};
    bool is_valid = scan_read(scanner, found.path, &text) && git_config_parse(arena, text, &settings);
    trail.route = scan_add(scanner, &found, is_valid ? GUARDED_SETTINGS : GUARDED_FILE, trail);
    scanner->steps += settings.count;
    Guarded *file = map_get(&scanner->inventory.by_path, found.path);
    bool judges = file && file->kind == GUARDED_SETTINGS && !file->unsafe.count;
    FOR_EACH (setting, settings) {
        if (judges && !is_harmless(scanner, repository, setting))
            LIST_ADD(arena, &file->unsafe, *setting);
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
        else if (repository && git_key_names_remote(setting->key))
            scan_remote(scanner, repository, named, trail);
    }
}

typedef struct {
    Arena *arena;
    StringList paths;
    size_t bytes;
    bool takes_all;
} SubmoduleSearch;

static void note_submodule(const IndexEntry *entry, void *context)
{
    SubmoduleSearch *search = context;
    size_t length = entry->is_submodule || search->takes_all ? strnlen(entry->path, PATH_MAX) : 0;
    if (!length || length == PATH_MAX)
        return;
    search->bytes += length;
    if (search->bytes <= SUBMODULE_BYTES_MAX)
        LIST_ADD(search->arena, &search->paths, arena_string(search->arena, entry->path));
}

/* In a split index, an entry without a path replaces one of the shared file, so then any of those may be meant. */
static void note_nameless_submodule(const IndexEntry *entry, void *context)
{
    ((SubmoduleSearch *)context)->takes_all |= entry->is_submodule && !*entry->path;
}

/* "git status" runs git in every folder that the index calls a submodule, whether or not .gitmodules knows it. */
static void scan_submodules(Scanner *scanner, const Repository *repository)
{
    SCOPED_ARENA scratch = {0};
    GitIndexes indexes = {0};
    SubmoduleSearch search = {&scratch};
    Trail trail = repository->trail;
    trail.pins = false;
    Resolved index = scan_follow(scanner, repository->folder, "index", &trail);
    trail.route = scan_add(scanner, &index, GUARDED_ROUTE, trail);
    scanner->inventory.is_cut |= !git_read_indexes(scanner->view, &scratch, repository->folder, &indexes);
    for (size_t number = 0; indexes.count > 1 && number < indexes.count; number++)
        git_index_visit(indexes.items[number], note_nameless_submodule, &search);
    FOR_EACH (text, indexes)
        git_index_visit(*text, note_submodule, &search);
    scanner->inventory.is_cut |= search.bytes > SUBMODULE_BYTES_MAX;
    FOR_EACH (path, search.paths) {
        SCOPED_ARENA arena = {0};
        Resolved top = look_up(scanner, &arena, repository->work_tree, *path);
        if (S_ISDIR(top.status.st_mode) && scan_visit(scanner, "submodule", top.path))
            scan_work_tree(scanner, arena_string(scanner->arena, top.path), trail);
    }
}

/* Git refuses a submodule whose folder lies inside that of another, but only if the outer one's HEAD is valid. */
static bool is_valid_git_folder(const Scanner *scanner, const char *folder)
{
    enum { SHORTEST_ID = 40 };
    SCOPED_ARENA arena = {0};
    Text head;
    return S_ISDIR(look_up(scanner, &arena, folder, "objects").status.st_mode) &&
           S_ISDIR(look_up(scanner, &arena, folder, "refs").status.st_mode) && !has(scanner, folder, "commondir") &&
           view_read(scanner->view, &arena, path_resolve(&arena, folder, "HEAD"), KIB, &head) &&
           (text_starts_with(head, "ref: refs/") || strspn(head.start, "0123456789abcdef") >= SHORTEST_ID);
}

/* The git folders of submodules and linked work trees. A submodule's name may hold slashes. */
static void scan_git_folders(Scanner *scanner, const char *folder, const char *name, Trail trail)
{
    trail.pins = false;
    Resolved found = scan_follow(scanner, folder, name, &trail);
    if (!S_ISDIR(found.status.st_mode) || !path_within(found.path, scanner->scope->root) ||
        !scan_visit(scanner, "git folders", found.path))
        return;
    if (has(scanner, found.path, "HEAD") || has(scanner, found.path, "commondir"))
        enqueue(scanner, found.path, found.path, trail);
    StringList names = scan_names(scanner, &found, trail);
    bool is_valid = is_valid_git_folder(scanner, found.path);
    FOR_EACH (inner, names)
        if (!is_valid || !is_word_in(*inner, "objects refs logs hooks info lfs"))
            scan_git_folders(scanner, found.path, *inner, trail);
}

/* Only a linked work tree has a "commondir", and it leads two folders up. Any other would redirect git. */
static const char *scan_common_folder(Scanner *scanner, const Repository *repository, Trail *trail)
{
    Arena *arena = scanner->arena;
    Resolved file = scan_follow(scanner, repository->folder, "commondir", trail);
    if (!file.status.st_mode)
        return repository->folder;
    const char *pointer = git_pointer(scanner->view, arena, file.path);
    bool is_plain =
        pointer && equal(pointer, "../..") && equal(path_name(path_parent(arena, repository->folder)), "worktrees");
    Trail unpinned = *trail;
    unpinned.pins = false;
    trail->route = scan_add(scanner, &file, is_plain ? GUARDED_ROUTE : GUARDED_FILE, unpinned);
    return pointer ? scan_follow(scanner, repository->folder, pointer, trail).path : repository->folder;
}

static void note_repository(Scanner *scanner, const char *folder, bool is_own)
{
    map_put(scanner->arena, &scanner->inventory.repositories, folder, scanner);
    if (is_own)
        map_put(scanner->arena, &scanner->inventory.own_repositories, folder, scanner);
}

static void scan_repository(Scanner *scanner, Repository repository)
{
    Arena *arena = scanner->arena;
    Trail trail = repository.trail;
    note_repository(scanner, repository.folder, trail.is_own);
    scan_settings(scanner, &repository, path_resolve(arena, repository.folder, "config.worktree"), trail, 0);
    const char *common = scan_common_folder(scanner, &repository, &trail);
    trail.repository = common;
    note_repository(scanner, common, trail.is_own);
    scan_tree(scanner, common, "hooks", trail);
    scan_settings(scanner, &repository, path_resolve(arena, common, "config"), trail, 0);
    FOR_EACH (path, scanner->hook_folders)
        scan_hook_folder(scanner, &repository, *path, trail);
    if (!equal(repository.folder, repository.work_tree))
        scan_submodules(scanner, &repository);
    scan_git_folders(scanner, repository.folder, "modules", trail);
    scan_git_folders(scanner, common, "worktrees", trail);
}

static void scan_waiting(Scanner *scanner)
{
    for (size_t next = 0; next < scanner->waiting.count; next++)
        scan_repository(scanner, scanner->waiting.items[next]);
    scanner->waiting.count = 0;
}

static void scan_callers_settings(Scanner *scanner)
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

void scan_repositories(Scanner *scanner)
{
    const char *root = scanner->scope->root;
    Trail own = {"", .is_own = true, .pins = true};
    scan_callers_settings(scanner);
    scan_work_tree(scanner, root, own);
    own.pins = false;
    /* A repository around the root may keep hooks or submodules in it. */
    const char *around = git_work_tree(scanner->arena, root, "/");
    if (around)
        scan_work_tree(scanner, around, own);
    scan_waiting(scanner);
    /* A HEAD is the first step to making git take the root itself for a repository. */
    Resolved head = look_up(scanner, scanner->arena, root, "HEAD");
    if (!S_ISDIR(head.status.st_mode) && !head.links.count && !is_git_folder(scanner, root))
        scan_add(scanner, &head, GUARDED_NAME, own);
    FOR_EACH (folder, scanner->scope->folders)
        if (has(scanner, *folder, ".git") || has(scanner, *folder, "HEAD"))
            scan_work_tree(scanner, *folder, (Trail){""});
    scan_waiting(scanner);
}
