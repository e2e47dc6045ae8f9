#include "store/selection.h"

#include "base/path.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/guard/hold.h"
#include "store/journal.h"
#include "store/store.h"

#include <unistd.h>

bool is_within_selection(const Selection *selection, const char *path)
{
    FOR_EACH (given, selection->paths)
        if (!**given || path_within(path, *given))
            return true;
    return !selection->paths.count;
}

void mark_folders_above(Arena *arena, Map *marked, const char *path)
{
    while (strchr(path, '/') && !map_get(marked, path = path_parent(arena, path)))
        map_put(arena, marked, path, marked);
}

bool sandbox_select(Sandbox *sandbox, const Selection *selection, Changes *selected, Error *error)
{
    Changes pending;
    Map needed = {0};
    Map stays = {0};
    if (!store_list(sandbox, CHANGE_PENDING, &pending, error))
        return false;
    FOR_EACH (path, selection->paths) {
        bool is_found = !**path;
        FOR_EACH (change, pending)
            is_found = is_found || path_within(change->path, *path);
        if (!is_found)
            return fail(error, "the sandbox '%s' has no change at %s; paths start from its workspace", sandbox->name,
                        *path);
    }
    FOR_EACH (change, pending) {
        bool is_ignored = map_get(&selection->ignored, change->path);
        if (is_ignored ? !change->mode : change->mode && is_within_selection(selection, change->path))
            mark_folders_above(sandbox->arena, is_ignored ? &stays : &needed, change->path);
    }
    FOR_EACH (change, pending) {
        bool is_needed =
            S_ISDIR(change->mode) && !S_ISDIR(fingerprint_mode(change->base)) && map_get(&needed, change->path);
        bool is_left_out =
            map_get(&selection->ignored, change->path) || (!change->mode && map_get(&stays, change->path));
        if (is_needed || (!is_left_out && is_within_selection(selection, change->path)))
            LIST_ADD(sandbox->arena, selected, *change);
    }
    return true;
}

static mode_t mode_at(Subtree *tree, const char *path)
{
    struct stat status;
    return subtree_status(tree, path, &status) ? status.st_mode : 0;
}

typedef struct {
    Sandbox *sandbox;
    Map known;
    FileChanges effects;
} EffectList;

static bool is_new_to(EffectList *list, const char *path)
{
    bool is_new = !map_get(&list->known, path);
    map_put(list->sandbox->arena, &list->known, path, list);
    return is_new;
}

static void add_missing_folders(EffectList *list, const char *path)
{
    Sandbox *sandbox = list->sandbox;
    while (strchr(path, '/') && is_new_to(list, path = path_parent(sandbox->arena, path))) {
        const char *source = subpath(sandbox->arena, SANDBOX_CHANGES, path);
        mode_t before = mode_at(&sandbox->host, path);
        mode_t after = S_ISDIR(before) ? before : mode_at(&sandbox->own, source);
        if (!S_ISDIR(before))
            LIST_ADD(sandbox->arena, &list->effects,
                     (FileChange){path, before, S_ISDIR(after) ? after : S_IFDIR | 0755, source});
    }
}

static void add_other_content(EffectList *list, const char *folder)
{
    Sandbox *sandbox = list->sandbox;
    StringList names = {0};
    (void)subtree_list(&sandbox->host, folder, &names);
    FOR_EACH (name, names) {
        const char *path = subpath(sandbox->arena, folder, *name);
        if (is_new_to(list, path))
            LIST_ADD(sandbox->arena, &list->effects, (FileChange){path, mode_at(&sandbox->host, path), 0});
    }
}

FileChanges changes_to_workspace(Sandbox *sandbox, const Selection *selection, Changes selected)
{
    EffectList list = {sandbox};
    FOR_EACH (change, selected) {
        is_new_to(&list, change->path);
        LIST_ADD(sandbox->arena, &list.effects,
                 (FileChange){change->path, mode_at(&sandbox->host, change->path), change->mode, change->source});
    }
    FOR_EACH (change, selected)
        if (change->mode)
            add_missing_folders(&list, change->path);
    for (size_t index = 0; selection->is_forced && index < list.effects.count; index++)
        if (S_ISDIR(list.effects.items[index].before) && !S_ISDIR(list.effects.items[index].after))
            add_other_content(&list, list.effects.items[index].path);
    sort_changes(&list.effects);
    return list.effects;
}

/* In a private copy every file is the payload's, whoever owns the original. */
static bool is_beyond_owners_rights(Sandbox *sandbox, const FileChange *effect)
{
    SCOPED_ARENA arena = {0};
    struct stat top;
    struct stat entry;
    struct stat folder;
    if (file_user() != 0 || fstat(sandbox->host.root, &top) != 0 || top.st_uid == 0)
        return false;
    bool is_foreign =
        effect->before && subtree_status(&sandbox->host, effect->path, &entry) && entry.st_uid != top.st_uid;
    if (is_foreign && (effect->before & S_IFMT) == (effect->after & S_IFMT))
        return effect->before != effect->after || S_ISLNK(effect->before) || !owner_may(&top, &entry, R_OK | W_OK);
    const char *above = path_parent(&arena, effect->path);
    return !equal(above, ".") && subtree_status(&sandbox->host, above, &folder) && S_ISDIR(folder.st_mode) &&
           (!owner_may(&top, &folder, W_OK | X_OK) ||
            (is_foreign && folder.st_mode & S_ISVTX && folder.st_uid != top.st_uid));
}

/* A folder above one of those paths may be made or stay, but may not go, be closed, or become anything else. */
static bool changes_policy(const Sandbox *sandbox, const Selection *selection, const FileChange *effect)
{
    bool is_open_folder = S_ISDIR(effect->after) && effect->after & S_IXUSR;
    FOR_EACH (path, selection->policies) {
        const char *below = path_within(*path, sandbox->workspace) ? path_below(*path, sandbox->workspace) : "";
        if (*below && (path_within(effect->path, below) || (path_within(below, effect->path) && !is_open_folder)))
            return true;
    }
    return false;
}

static const char *reason_to_skip(Sandbox *sandbox, const Selection *selection, const FileChange *effect, Hold hold)
{
    mode_t type = effect->after;
    if (type && !S_ISREG(type) && !S_ISDIR(type) && !S_ISLNK(type) && !S_ISFIFO(type))
        return "sockets and devices are never applied";
    if (starts_with(path_name(effect->path), TEMPORARY_PREFIX))
        return "apply needs that name itself";
    if (changes_policy(sandbox, selection, effect))
        return "jailexec reads its policy there, which only you can change";
    if (hold == HOLD_PROTECTED)
        return "it was masked or protected in the run, or holds what was";
    if (hold == HOLD_UNFINISHED && !selection->is_forced)
        return "a process was still writing it when the run ended; --force applies it";
    if (hold == HOLD_OPEN && !selection->is_forced)
        return "a process of the session has it open for writing; --force applies it as it is now";
    if (git_path_is_lock(effect->path) && type && !selection->is_forced)
        return "it is the lock of a git that did not finish; --force applies it";
    return is_beyond_owners_rights(sandbox, effect) ? "the workspace's owner may not change it" : NULL;
}

/* Force clears a folder only to remove it. One that stays keeps what the sandbox never deleted, such as a masked file.
 */
static void hold_other_content(Arena *arena, const Map *changes, FileChanges effects, Map *held)
{
    FOR_EACH (effect, effects)
        if (!effect->after && !map_get(changes, effect->path) && !map_get(held, effect->path) &&
            map_get(held, path_parent(arena, effect->path)))
            map_put(arena, held, effect->path, (void *)HELD_WITH_ITS_FOLDER);
}

bool sandbox_hold(Sandbox *sandbox, const Selection *selection, Changes selected, FileChanges effects, Map *held,
                  Error *error)
{
    Map changes = {0};
    FOR_EACH (change, selected)
        map_put(sandbox->arena, &changes, change->path, change);
    FOR_EACH (effect, effects) {
        const Change *change = map_get(&changes, effect->path);
        const char *reason = reason_to_skip(sandbox, selection, effect, change ? change->hold : HOLD_NONE);
        if (reason)
            map_put(sandbox->arena, held, effect->path, (void *)reason);
    }
    hold_dependent(sandbox->arena, effects, held);
    hold_other_content(sandbox->arena, &changes, effects, held);
    /* The guard must see every folder with the mode that it has. */
    if (!subtree_relock(&sandbox->own) || !subtree_relock(&sandbox->host))
        return fail_errno(error, "cannot give a folder its mode back");
    return selection->includes_hooks || !effects.count ||
           guard_hold(sandbox->arena, sandbox->workspace, sandbox->own.root, effects, held, error);
}
