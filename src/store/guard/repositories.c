#include "store/guard/repositories.h"

#include "base/path.h"
#include "base/units.h"
#include "store/git/index.h"
#include "store/git/layout.h"
#include "store/guard/settings.h"

#include <limits.h>

#define SUBMODULE_BYTES_MAX (8 * MIB)

/* Where git writes text that a payload can choose, under a name that it can choose or foresee. */
static const char FOLDERS_OF_TEXT[] = "logs refs info rr-cache rebase-merge rebase-apply sequencer reftable";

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

void scan_enqueue(Scanner *scanner, Repository repository)
{
    repository.trail.repository = repository.folder;
    if (scan_is_new(scanner, repository.is_stored ? "stored" : repository.work_tree, repository.folder))
        LIST_ADD(scanner->arena, &scanner->waiting, repository);
}

static bool lies_in_own_repository(const Scanner *scanner, const char *path)
{
    char *above = arena_string(scanner->arena, path);
    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        if (map_get(&scanner->inventory.own_repositories, above))
            return true;
    }
    return false;
}

/* A ".git" file is what "git submodule update" and "git worktree add" make: a pointer into a guarded repository. */
void scan_work_tree(Scanner *scanner, const char *top, Trail trail)
{
    const char *parent = trail.repository;
    trail.repository = path_resolve(scanner->arena, top, ".git");
    Resolved found = scan_follow(scanner, top, ".git", &trail);
    if (found.status.st_mode && !S_ISDIR(found.status.st_mode)) {
        const char *pointer = git_pointer(scanner->view, scanner->arena, found.path);
        Resolved target = pointer ? view_find(scanner->view, scanner->arena, top, pointer) : (Resolved){0};
        bool is_plain = pointer && !target.links.count &&
                        (lies_in_own_repository(scanner, target.path) || (*parent && path_within(target.path, parent)));
        trail.route = scan_add(scanner, &found, is_plain ? GUARDED_ROUTE : GUARDED_FILE, trail);
        found = pointer ? scan_follow(scanner, top, pointer, &trail) : (Resolved){0};
    }
    if (S_ISDIR(found.status.st_mode))
        scan_enqueue(scanner, (Repository){found.path, top, trail});
    if (is_git_folder(scanner, top))
        scan_enqueue(scanner, (Repository){top, top, trail});
}

typedef struct {
    Arena *arena;
    StringList paths;
    StringList sparse_folders;
    size_t bytes;
    bool takes_all;
} SubmoduleSearch;

static void note_submodule(const IndexEntry *entry, void *context)
{
    SubmoduleSearch *search = context;
    size_t length = entry->is_submodule || entry->is_folder || search->takes_all ? strnlen(entry->path, PATH_MAX) : 0;
    if (!length || length == PATH_MAX)
        return;
    search->bytes += length;
    StringList *list = entry->is_folder || entry->path[length - 1] == '/' ? &search->sparse_folders : &search->paths;
    if (search->bytes <= SUBMODULE_BYTES_MAX)
        LIST_ADD(search->arena, list, arena_string(search->arena, entry->path));
}

/* In a split index, an entry without a path replaces one of the shared file, so then any of those may be meant. */
static void note_nameless_submodule(const IndexEntry *entry, void *context)
{
    ((SubmoduleSearch *)context)->takes_all |= (entry->is_submodule || entry->is_folder) && !*entry->path;
}

static bool find_submodules(const Scanner *scanner, const char *folder, SubmoduleSearch *search)
{
    SCOPED_ARENA arena = {0};
    GitIndexes indexes = {0};
    bool is_whole = git_read_indexes(scanner->view, &arena, folder, &indexes);
    for (size_t number = 0; indexes.count > 1 && number < indexes.count; number++)
        is_whole &= git_index_visit(indexes.items[number], note_nameless_submodule, search);
    FOR_EACH (text, indexes)
        is_whole &= git_index_visit(*text, note_submodule, search);
    return is_whole && search->bytes <= SUBMODULE_BYTES_MAX;
}

/* A sparse index does not say which submodules a folder holds, so any repository in it may be one. */
static void scan_submodule(Scanner *scanner, const char *folder, const char *path, Trail trail, bool is_sparse)
{
    Resolved top = view_find(scanner->view, scanner->arena, folder, path);
    if (top.is_denied)
        scan_follow(scanner, folder, path, &trail);
    if (!S_ISDIR(top.status.st_mode) || !scan_is_new(scanner, is_sparse ? "sparse" : "submodule", top.path))
        return;
    scan_work_tree(scanner, top.path, trail);
    if (!is_sparse || !path_within(top.path, scanner->scope->root))
        return;
    StringList names = scan_folders_and_links(scanner, &top, trail);
    FOR_EACH (name, names)
        if (!equal(*name, ".git"))
            scan_submodule(scanner, top.path, *name, trail, true);
}

/* "git status" runs git in every folder that the index calls a submodule, whether or not .gitmodules knows it. */
static void scan_submodules(Scanner *scanner, const Repository *repository)
{
    SCOPED_ARENA arena = {0};
    SubmoduleSearch search = {&arena};
    Trail trail = repository->trail;
    trail.pins = false;
    Resolved index = scan_follow(scanner, repository->folder, "index", &trail);
    trail.route = scan_add(scanner, &index, GUARDED_ROUTE, trail);
    if (!find_submodules(scanner, repository->folder, &search))
        scanner->budget = 0;
    FOR_EACH (path, search.paths)
        scan_submodule(scanner, repository->work_tree, *path, trail, false);
    FOR_EACH (path, search.sparse_folders)
        scan_submodule(scanner, repository->work_tree, *path, trail, true);
}

/* Git writes through a link in its own folder: with one at logs/HEAD, a commit appends the user's name to any file. */
static void scan_links(Scanner *scanner, const char *path, Trail trail, bool is_top)
{
    Resolved found = {path};
    trail.pins = false;
    if (!view_status(scanner->view, path, &found.status) || !path_within(path, scanner->scope->root))
        return;
    if (S_ISLNK(found.status.st_mode))
        scan_add(scanner, &found, GUARDED_FILE, trail);
    StringList names = scan_folders_and_links(scanner, &found, trail);
    FOR_EACH (name, names) {
        Resolved inner = {path_resolve(scanner->arena, path, *name)};
        if (!is_top || is_word_in(*name, FOLDERS_OF_TEXT))
            scan_links(scanner, inner.path, trail, false);
        else if (view_status(scanner->view, inner.path, &inner.status) && S_ISLNK(inner.status.st_mode))
            scan_add(scanner, &inner, GUARDED_FILE, trail);
    }
}

/* Git refuses a submodule whose folder lies inside that of another, but only if the outer one's HEAD is valid. */
static bool is_valid_git_folder(const Scanner *scanner, const char *folder)
{
    enum { SHORTEST_ID = 40 };
    SCOPED_ARENA arena = {0};
    Text head;
    return S_ISDIR(view_find(scanner->view, &arena, folder, "objects").status.st_mode) &&
           S_ISDIR(view_find(scanner->view, &arena, folder, "refs").status.st_mode) &&
           !has(scanner, folder, "commondir") &&
           view_read(scanner->view, &arena, path_resolve(&arena, folder, "HEAD"), KIB, &head) &&
           (text_starts_with(head, "ref: refs/") || strspn(head.start, "0123456789abcdef") >= SHORTEST_ID);
}

/* The git folders of submodules and linked work trees. A submodule's name may hold slashes. */
static void scan_git_folders(Scanner *scanner, const char *folder, const char *name, Trail trail)
{
    trail.pins = false;
    Resolved found = scan_follow(scanner, folder, name, &trail);
    if (!S_ISDIR(found.status.st_mode) || !path_within(found.path, scanner->scope->root) ||
        !scan_is_new(scanner, "git folders", found.path))
        return;
    if (has(scanner, found.path, "HEAD") || has(scanner, found.path, "commondir"))
        scan_enqueue(scanner, (Repository){found.path, found.path, trail, .is_stored = true});
    StringList names = scan_folders_and_links(scanner, &found, trail);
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
    Trail trail = repository.trail;
    note_repository(scanner, repository.folder, trail.is_own);
    const char *common = scan_common_folder(scanner, &repository, &trail);
    trail.repository = common;
    note_repository(scanner, common, trail.is_own);
    scan_repository_settings(scanner, &repository, common, trail);
    scan_tree(scanner, common, "hooks", trail);
    trail.pins = false;
    /* Git's older ways to say where a remote points. */
    scan_tree(scanner, common, "remotes", trail);
    scan_tree(scanner, common, "branches", trail);
    if (scan_is_new(scanner, "links", repository.folder))
        scan_links(scanner, repository.folder, repository.trail, true);
    if (scan_is_new(scanner, "links", common))
        scan_links(scanner, common, trail, true);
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

/* The run may have closed the folder, or put a link in its place. */
static void scan_other_folder(Scanner *scanner, const char *folder)
{
    if (view_plainly_lacks(scanner->view, folder, ".git") && view_plainly_lacks(scanner->view, folder, "HEAD"))
        return;
    Resolved top = view_find(scanner->view, scanner->arena, "/", folder);
    if (S_ISDIR(top.status.st_mode) && path_within(top.path, scanner->scope->root))
        scan_work_tree(scanner, top.path, (Trail){""});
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
    Resolved head = view_find(scanner->view, scanner->arena, root, "HEAD");
    if (!S_ISDIR(head.status.st_mode) && !head.links.count && !is_git_folder(scanner, root))
        scan_add(scanner, &head, GUARDED_NAME, own);
    FOR_EACH (folder, scanner->scope->folders)
        scan_other_folder(scanner, *folder);
    scan_waiting(scanner);
}
