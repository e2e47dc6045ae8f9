#include "store/guard/scanner.h"

#include "base/path.h"
#include "base/units.h"
#include "store/entry.h"

#define FILE_BYTES_MAX MIB
#define KEPT_BYTES_MAX (32 * MIB)

enum { DEPTH_MAX = 64 };

bool scan_is_new(Scanner *scanner, const char *purpose, const char *path)
{
    const char *key = arena_format(scanner->arena, "%s\n%s", purpose, path);
    if (map_get(&scanner->visited, key))
        return false;
    map_put(scanner->arena, &scanner->visited, key, scanner);
    return view_spend(scanner->view, strlen(key));
}

bool scan_read(Scanner *scanner, const char *path, Text *content)
{
    if (scanner->kept_bytes > KEPT_BYTES_MAX)
        scanner->budget = 0;
    if (!view_read(scanner->view, scanner->arena, path, FILE_BYTES_MAX, content))
        return false;
    scanner->kept_bytes += content->length;
    return true;
}

/* What is not read is known by its inode and its time of change, which no payload can set. */
static void describe(Scanner *scanner, Guarded *file, const struct stat *status, bool is_mounted)
{
    Arena *arena = scanner->arena;
    const char *target = S_ISLNK(file->mode) ? view_link(scanner->view, arena, file->path) : NULL;
    Text content = text_of(target ? target : "");
    if (file->kind == GUARDED_LOCKED) {
        file->digest = arena_format(arena, "%o", file->mode);
    } else if (file->kind == GUARDED_NAME || (file->kind == GUARDED_ROUTE && equal(path_name(file->path), "index"))) {
        file->digest = "";
    } else if (is_mounted || (file->kind == GUARDED_ROUTE && S_ISDIR(file->mode))) {
        file->digest = arena_format(arena, "inode %ju", (uintmax_t)status->st_ino);
    } else if (target || scan_read(scanner, file->path, &content)) {
        file->digest = arena_format(arena, "%o %d %s", file->mode, status->st_nlink > 1, hash_of(arena, content));
        file->content = content;
    } else {
        file->digest = arena_format(arena, "inode %ju %ld.%ld", (uintmax_t)status->st_ino, status->st_ctim.tv_sec,
                                    status->st_ctim.tv_nsec);
    }
}

const Guarded *scan_add(Scanner *scanner, const Resolved *found, GuardedKind kind, Trail trail)
{
    const char *root = scanner->scope->root;
    if (!found->status.st_mode || !path_within(found->path, root) ||
        (equal(found->path, root) && kind != GUARDED_LOCKED))
        return trail.route;
    /* A payload could lead the search to a hook as if it were something harmless. The stricter kind wins. */
    Guarded *file = map_get(&scanner->inventory.by_path, found->path);
    if (file && file->kind <= kind)
        return file;
    Guarded entry = {.path = found->path,
                     .kind = kind,
                     .mode = found->status.st_mode,
                     .user = found->status.st_uid,
                     .group = found->status.st_gid,
                     .repository = trail.repository,
                     .is_own = trail.is_own || (file && file->is_own),
                     .is_pinned = (trail.pins && !trail.is_covered) || (file && file->is_pinned),
                     .route = file ? file->route : trail.route};
    describe(scanner, &entry, &found->status, scanner->scope->has_mounts && (trail.pins || trail.is_covered));
    /* Without a budget every look fails, and the entry may be wrong. */
    if (!scanner->budget)
        return trail.route;
    bool is_new = !file;
    file = is_new ? NEW(scanner->arena, Guarded) : file;
    *file = entry;
    if (is_new)
        inventory_add(scanner->arena, &scanner->inventory, file);
    return file;
}

Resolved scan_follow(Scanner *scanner, const char *folder, const char *path, Trail *trail)
{
    Resolved found = view_find(scanner->view, scanner->arena, folder, path);
    FOR_EACH (link, found.links) {
        Resolved step = {.path = *link};
        if (view_status(scanner->view, *link, &step.status))
            trail->route = scan_add(scanner, &step, GUARDED_FILE, *trail);
        trail->is_covered = false;
    }
    Resolved above = {.path = path_parent(scanner->arena, found.path)};
    if (found.is_denied && view_status(scanner->view, above.path, &above.status))
        scan_add(scanner, &above, GUARDED_LOCKED, (Trail){trail->repository, trail->is_own, .route = trail->route});
    return found;
}

StringList scan_names(Scanner *scanner, const Resolved *folder, Trail trail)
{
    StringList names = {0};
    if (S_ISDIR(folder->status.st_mode) && !view_list(scanner->view, scanner->arena, folder->path, &names))
        scan_add(scanner, folder, GUARDED_LOCKED, trail);
    return names;
}

StringList scan_folders_and_links(Scanner *scanner, const Resolved *folder, Trail trail)
{
    StringList names = {0};
    if (S_ISDIR(folder->status.st_mode) &&
        !view_list_folders_and_links(scanner->view, scanner->arena, folder->path, &names))
        scan_add(scanner, folder, GUARDED_LOCKED, trail);
    return names;
}

static void scan_below(Scanner *scanner, const char *folder, const char *path, Trail trail, unsigned depth)
{
    const GuardScope *scope = scanner->scope;
    Resolved found = scan_follow(scanner, folder, path, &trail);
    if (!found.status.st_mode || list_contains(scope->exempt, found.path) || !scan_is_new(scanner, "tree", found.path))
        return;
    if (!S_ISDIR(found.status.st_mode) || depth == DEPTH_MAX) {
        scan_add(scanner, &found, GUARDED_FILE, trail);
        return;
    }
    /* A link to the root or above it is listed; all that lies there is not. Outside, only links back in matter. */
    bool is_inside = path_within(found.path, scope->root);
    if (path_within(scope->root, found.path) || (!is_inside && depth))
        return;
    StringList names = scan_names(scanner, &found, trail);
    scan_add(scanner, &found, GUARDED_ROUTE, trail);
    trail.is_covered = trail.pins && is_inside;
    FOR_EACH (name, names)
        if (!ends_with(*name, ".sample") || !ends_with(found.path, "/hooks"))
            scan_below(scanner, found.path, *name, trail, depth + 1);
}

void scan_tree(Scanner *scanner, const char *folder, const char *path, Trail trail)
{
    scan_below(scanner, folder, path, trail, 0);
}
