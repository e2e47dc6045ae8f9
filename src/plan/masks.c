#include "plan/masks.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/layout.h"
#include "plan/mask_memory.h"
#include "plan/tracked.h"
#include "store/git/layout.h"

#include <errno.h>
#include <unistd.h>

/* A folder that would take more masks than this is masked whole, with its tracked files. */
enum { MOUNTS_MAX = 4000 };

typedef struct {
    Planner *planner;
    Tracker tracker;
    Builder ignored; /* git cannot read a masked file, and must not try */
} Masker;

static const char *work_tree_of(const Planner *planner, const char *path)
{
    const char *top = mount_around(planner->mounts, path, true)->target;
    const OuterRepository *outer = &planner->prepared->repository;
    bool has_outer = outer->top && equal(top, planner->prepared->workspace) &&
                     (planner->has_history || plan_shows(planner, outer->own));
    return git_work_tree(planner->arena, path, has_outer ? outer->top : top);
}

static void add_mask(Masker *masker, const char *path)
{
    Planner *planner = masker->planner;
    const Mount *around = mount_around(planner->mounts, path, true);
    if (!mount_shows_host(around))
        return;
    /* Without a work tree, the payload may yet run "git init". */
    const char *work_tree = work_tree_of(planner, path);
    if (!equal(around->target, path))
        builder_add_string(&masker->ignored,
                           git_ignore_line(planner->arena, work_tree ? work_tree : around->target, path));
    LIST_ADD(planner->arena, &planner->mounts, (Mount){.kind = MOUNT_MASK, .target = path});
}

/* `shown` holds files, and the folders above them. */
static void mask_all_but(Masker *masker, const char *path, const Map *shown)
{
    Arena *arena = masker->planner->arena;
    struct stat status;
    StringList names = {0};
    if (!view_status(&HOST_VIEW, path, &status) || S_ISLNK(status.st_mode))
        return;
    if (!map_get(shown, path) ||
        (S_ISDIR(status.st_mode) &&
         (!view_list(&HOST_VIEW, arena, path, &names) || masker->planner->mounts.count + names.count > MOUNTS_MAX))) {
        add_mask(masker, path);
        return;
    }
    FOR_EACH (name, names)
        mask_all_but(masker, path_resolve(arena, path, *name), shown);
}

/* Returns the files there that stay readable, because git has them. */
static StringList hide(Masker *masker, const char *path)
{
    Planner *planner = masker->planner;
    Arena *arena = planner->arena;
    const char *work_tree = plan_shows(planner, path) ? work_tree_of(planner, path) : NULL;
    Tracked tracked = work_tree ? find_tracked(&masker->tracker, work_tree, path) : (Tracked){0};
    Map shown = {0};
    FOR_EACH (file, tracked.known)
        for (const char *above = *file; path_within(above, path) && !map_get(&shown, above);
             above = path_parent(arena, above))
            map_put(arena, &shown, above, &shown);
    mask_all_but(masker, path, &shown);
    list_extend(arena, planner->request->unmasked, tracked.known);
    if (tracked.changed && !map_get(&shown, tracked.changed))
        LIST_ADD(arena, planner->warnings,
                 arena_format(arena,
                              "%s is masked, as it differs from what git has, and git cannot read it in the jail; "
                              "--ro or --rw shows it",
                              tracked.changed));
    return tracked.known;
}

/*
 * A link is hidden where it leads, and pinned, or a later run would not know that place for a secret. A payload could
 * make a link to anything, so neither the system, nor the folder that the link is in, is hidden that way.
 */
static void hide_secret(Masker *masker, const char *path)
{
    Planner *planner = masker->planner;
    Resolved found = view_resolve(&HOST_VIEW, planner->arena, "/", path);
    const Mount *around = mount_around(planner->mounts, found.path, true);
    /* A payload may have closed the folder above, and could open it again. */
    if (found.is_denied && mount_shows_host(around) && around->kind != MOUNT_SYSTEM)
        add_mask(masker, path_parent(planner->arena, found.path));
    bool is_venv = S_ISDIR(found.status.st_mode) && starts_with(path_name(path), ".env");
    if (!found.is_whole || !found.status.st_mode || is_venv || !mount_shows_host(around) ||
        (found.links.count && around->kind == MOUNT_SYSTEM) || equal(around->target, found.path) ||
        path_within(path_parent(planner->arena, path), found.path) ||
        path_within(planner->prepared->context.workspace, found.path))
        return;
    size_t first = planner->mounts.count;
    StringList shown = hide(masker, found.path);
    for (size_t index = first; index < planner->mounts.count; index++)
        planner->mounts.items[index].is_secret = true;
    if (shown.count && !S_ISDIR(found.status.st_mode))
        return;
    FOR_EACH (link, found.links)
        if (plan_can_replace(planner, *link))
            plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = *link});
}

/* A search follows no link, such as a ~/.config that lies elsewhere; so names with a slash are always looked up. */
static void hide_secrets_at_top(Masker *masker, const char *folder, bool was_searched)
{
    FOR_EACH (name, masker->planner->policy->secret_files) {
        const char *path = path_resolve(masker->planner->arena, folder, *name);
        if (!strpbrk(*name, "*?[") && (!was_searched || strchr(*name, '/')) && access(path, F_OK) == 0)
            hide_secret(masker, path);
    }
}

static bool may_be_written(const Planner *planner, const char *folder)
{
    const Mount *around = mount_around(planner->mounts, folder, true);
    return planner->request->will_run && around && around->writable &&
           (around->kind == MOUNT_HOST || planner->request->is_in_sandbox);
}

/* A read-only mount does not stop writes to a FIFO, and Landlock lets root write anywhere below its image. */
static void hide_fifos_from_root(Masker *masker, const SearchResult *search)
{
    FOR_EACH (path, search->fifos) {
        const Mount *around = mount_around(masker->planner->mounts, *path, true);
        if (masker->planner->policy->is_root && around && around->kind == MOUNT_HOST && !around->writable)
            add_mask(masker, *path);
    }
}

static void hide_found(Masker *masker, const SearchResult *search)
{
    Planner *planner = masker->planner;
    const char *state = planner->prepared->state;
    StringList secrets = search->is_cut ? recall_secrets(planner->arena, state, search->folder) : (StringList){0};
    Map recalled = {0};
    FOR_EACH (path, secrets)
        map_put(planner->arena, &recalled, *path, &recalled);
    /* A closed folder may hold secrets that were found before, so it is remembered in their place. */
    StringList found = list_from(search->closed, 0);
    list_extend(planner->arena, &found, search->secrets);
    FOR_EACH (path, found)
        if (!map_get(&recalled, *path))
            LIST_ADD(planner->arena, &secrets, *path);
    if (may_be_written(planner, search->folder))
        remember_secrets(state, search->folder, secrets);
    FOR_EACH (path, search->closed)
        add_mask(masker, *path);
    FOR_EACH (path, secrets)
        hide_secret(masker, *path);
    hide_fifos_from_root(masker, search);
    if (!search->is_cut)
        return;
    hide_secrets_at_top(masker, search->folder, false);
    LIST_ADD(planner->arena, planner->warnings,
             arena_format(planner->arena,
                          "secrets deep in %s may not be masked: the search stops at %u entries or 1,000 secrets; "
                          "raise mask-budget in a policy's [workspace] section, or name them with --mask",
                          search->folder, planner->policy->mask_budget));
}

static void hide_policy(Masker *masker, const char *path)
{
    if (hide(masker, path).count)
        plan_mount(masker->planner, (Mount){.kind = MOUNT_PIN, .target = path});
}

static bool hide_given(Masker *masker, Error *error)
{
    Planner *planner = masker->planner;
    FOR_EACH (given, planner->prepared->masked) {
        const char *real = path_real(planner->arena, *given);
        if (real && path_within(planner->prepared->context.workspace, real))
            return fail(error, "--mask %s would hide the whole workspace; use --workspace-mode none", *given);
        StringList shown = real ? hide(masker, real) : (StringList){0};
        if (shown.count)
            LIST_ADD(planner->arena, planner->warnings,
                     shown.count == 1
                         ? arena_format(planner->arena, "%s is not masked, as git tracks it", shown.items[0])
                         : arena_format(planner->arena, "%zu files in %s are not masked, as git tracks them",
                                        shown.count, real));
    }
    FOR_EACH (file, planner->prepared->policy_files) {
        if (!equal(file->name, file->target) && plan_can_replace(planner, file->name))
            return fail(error, "the policy %s is reached through a link that the payload could replace; name %s itself",
                        file->name, file->target);
        hide_policy(masker, file->target);
    }
    FOR_EACH (file, planner->prepared->found_policies)
        hide_policy(masker, *file);
    return true;
}

/* Later runs may use the folder, so it must exist, to be hidden, even if this run does not need it. */
static bool hide_own_folder(Masker *masker, const char *folder, Error *error)
{
    Planner *planner = masker->planner;
    if (!folder || !plan_shows(planner, folder))
        return true;
    if (path_within(planner->prepared->context.workspace, folder))
        return fail(error, "the workspace lies in %s, which is jailexec's own", folder);
    const Mount *around = mount_around(planner->mounts, folder, true);
    if (around->kind == MOUNT_HOST && around->writable && !make_private_folders(planner->arena, folder) &&
        errno != EROFS && errno != EACCES)
        return fail_errno(error, "cannot make %s", folder);
    add_mask(masker, folder);
    return true;
}

/* A placeholder is not the project's, so "git clean" is to leave it alone. */
static void ignore_placeholders(Masker *masker)
{
    const Planner *planner = masker->planner;
    FOR_EACH (path, planner->request->pins.placeholders) {
        const Mount *around = mount_around(planner->mounts, *path, false);
        if (!mount_shows_host(around))
            continue;
        const char *work_tree = git_work_tree(planner->arena, *path, around->target);
        builder_add_string(&masker->ignored,
                           git_ignore_line(planner->arena, work_tree ? work_tree : around->target, *path));
    }
}

static bool hide_all(Masker *masker, Error *error)
{
    Planner *planner = masker->planner;
    const Prepared *prepared = planner->prepared;
    if (!hide_own_folder(masker, planner->request->scratch_home, error) ||
        !hide_own_folder(masker, prepared->state, error) || !hide_given(masker, error))
        return false;
    FOR_EACH (search, planner->request->searches) {
        hide_found(masker, search);
        hide_secrets_at_top(masker, search->folder, true);
    }
    FOR_EACH (search, planner->toolchain_searches)
        hide_found(masker, search);
    FOR_EACH (search, planner->searches)
        hide_found(masker, search);
    if (plan_shows(planner, prepared->context.home))
        hide_secrets_at_top(masker, prepared->context.home, false);
    ignore_placeholders(masker);
    /* A session gains masks, and so needs the file from the start. */
    if (planner->request->is_session)
        builder_add_string(&masker->ignored, "# The end of the paths that jailexec masks.\n");
    if (masker->ignored.length)
        plan_mount(planner, (Mount){.kind = MOUNT_FILE,
                                    .target = JAIL_GIT_IGNORE,
                                    .content = builder_text(&masker->ignored),
                                    .mode = 0444});
    return true;
}

bool plan_masks(Planner *planner, Error *error)
{
    Masker masker = {planner, {planner->arena, .state = planner->prepared->state}, {.arena = planner->arena}};
    FOR_EACH (mount, planner->mounts)
        if (mount_shows_host(mount) && mount->kind != MOUNT_SYSTEM)
            LIST_ADD(planner->arena, &masker.tracker.folders, mount->target);
    /* The index says which secrets git tracks. */
    if (planner->has_history) {
        const OuterRepository *repository = &planner->prepared->repository;
        LIST_ADD(planner->arena, &masker.tracker.folders, path_resolve(planner->arena, repository->top, ".git"));
        LIST_ADD(planner->arena, &masker.tracker.folders, repository->own);
    }
    bool is_planned = hide_all(&masker, error);
    files_stop(&masker.tracker.files);
    if (masker.tracker.has_failed)
        *error = masker.tracker.error;
    return is_planned && !masker.tracker.has_failed;
}
