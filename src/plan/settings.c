#include "plan/settings.h"

#include "base/path.h"
#include "plan/layout.h"

#include <stdlib.h>
#include <unistd.h>

const char *settings_folder(Arena *arena, const PlanRequest *request)
{
    /* A dry run makes no scratch space. */
    const char *scratch = request->scratch_folder ? request->scratch_folder : request->scratch_home;
    return request->has_mounts ? SETTINGS_FOLDER : path_resolve(arena, scratch, SCRATCH_SETTINGS);
}

SettingsScope settings_scope(Arena *arena, const PlanRequest *request, MountList mounts)
{
    const Prepared *prepared = request->prepared;
    SettingsScope scope = {prepared->context.home, settings_folder(arena, request), prepared->workspace,
                           .writable = prepared->ever_writable, .mounts = mounts};
    scope.copies_all_bundles = policy_inspects(request->policy);
    scope.has_image = request->policy->image != NULL;
    scope.may_use_ssh = policy_rule(request->policy, "remote.shell")->allows_git &&
                        request->policy->allowed_hosts.count && request->policy->network >= NETWORK_ALLOWLIST;
    if (request->is_copy && !request->has_mounts && request->scratch_folder)
        scope.copy = path_resolve(arena, request->scratch_folder, SCRATCH_LAYER);
    FOR_EACH (given, prepared->masked) {
        const char *real = path_real(arena, *given);
        if (real)
            LIST_ADD(arena, &scope.masked, real);
    }
    if (prepared->state)
        LIST_ADD(arena, &scope.masked, prepared->state);
    return scope;
}

static void show_folder(Planner *planner, const char *folder)
{
    const Policy *policy = planner->policy;
    SearchRules rules = {policy->secret_files, policy->dependency_folders, .budget = policy->mask_budget};
    if (plan_shows(planner, folder))
        return;
    plan_mount(planner,
               (Mount){.kind = MOUNT_HOST, .target = folder, .source = folder, .executable = true, .as_owner = true});
    SearchResult search = search_folder(planner->arena, folder, &rules);
    LIST_ADD(planner->arena, &planner->searches, search);
}

/*
 * cargo and yarn look for their settings in each folder above the workspace. Without mounts they find the caller's, and
 * give up if they cannot read those. So they read as empty.
 */
static void blank_files_above(Planner *planner)
{
    const Prepared *prepared = planner->prepared;
    StringList names = list_split(planner->arena, ".cargo/config .cargo/config.toml .yarnrc .yarnrc.yml .npmrc", " ");
    if (!prepared->workspace || !path_within(prepared->workspace, prepared->context.home))
        return;
    FOR_EACH (name, names) {
        const char *path = path_resolve(planner->arena, prepared->context.home, *name);
        if (access(path, F_OK) == 0 && !plan_shows(planner, path))
            plan_mount(planner, (Mount){.kind = MOUNT_FILE, .target = path, .content = text_of(""), .mode = 0444});
    }
}

bool plan_settings(Planner *planner, Error *error)
{
    if (planner->request->isolation == ISOLATION_LANDLOCK)
        blank_files_above(planner);
    if (!planner->policy->carries_settings)
        return true;
    SettingsScope scope = settings_scope(planner->arena, planner->request, planner->mounts);
    if (!read_settings(planner->arena, &scope, &planner->settings, error))
        return fail(error, "cannot read your settings: %s; --caller-settings no does without them", error->message);
    FOR_EACH (folder, planner->settings.folders)
        show_folder(planner, *folder);
    FOR_EACH (cover, planner->settings.covers) {
        /* Without mounts, a file that is replaced could still be opened by another name. */
        cover->kind = planner->request->has_mounts ? cover->kind : MOUNT_MASK;
        plan_mount(planner, *cover);
    }
    return true;
}

void plan_settings_files(Planner *planner)
{
    Arena *arena = planner->arena;
    const Mount *masked = mount_around(planner->mounts, JAIL_GIT_IGNORE, true);
    Text own_lines = masked ? masked->content : text_of("");
    FOR_EACH (file, planner->settings.files) {
        Builder content = {.arena = arena};
        builder_add(&content, file->content);
        if (file->is_ignore_file)
            builder_add(&content, own_lines);
        plan_mount(planner, (Mount){.kind = MOUNT_FILE,
                                    .target = path_resolve(arena, SETTINGS_FOLDER, file->name),
                                    .content = builder_text(&content),
                                    .mode = 0444});
    }
}

/* What lies within a link is shown by that link. */
static void add_seed(Arena *arena, Seeds *seeds, Seed added)
{
    size_t kept = 0;
    FOR_EACH (seed, *seeds)
        if (path_within(added.path, seed->path))
            return;
    FOR_EACH (seed, *seeds)
        if (!path_within(seed->path, added.path))
            seeds->items[kept++] = *seed;
    seeds->count = kept;
    LIST_ADD(arena, seeds, added);
}

/* It is a link, and no second mount, so that the masks, the pins and the guards have one place to hold. */
static void add_link(const Planner *planner, const PathAlias *given, Seeds *seeds)
{
    const char *home = planner->prepared->context.home;
    const char *spelled_home = getenv("HOME");
    const char *homes[] = {home, spelled_home && *spelled_home == '/' ? path_resolve(planner->arena, "/", spelled_home)
                                                                      : home};
    const char *paths[] = {given->name, given->target};
    for (size_t which = 0; which < COUNT_OF(homes) * COUNT_OF(paths); which++) {
        const char *folder = homes[which % 2];
        const char *path = paths[which / 2];
        if (path_within(path, folder) && !equal(path, folder) && !equal(folder, "/"))
            add_seed(planner->arena, seeds, (Seed){path_below(path, folder), given->target});
    }
}

static void add_to_file(Arena *arena, Seeds *seeds, Seed added)
{
    FOR_EACH (seed, *seeds) {
        if (seed->link || !equal(seed->path, added.path))
            continue;
        Builder joined = {.arena = arena};
        builder_add(&joined, seed->content);
        builder_add(&joined, added.content);
        seed->content = builder_text(&joined);
        return;
    }
    add_seed(arena, seeds, added);
}

Seeds plan_seeds(const Planner *planner)
{
    Seeds seeds = {0};
    FOR_EACH (given, planner->prepared->writable)
        add_link(planner, given, &seeds);
    FOR_EACH (given, planner->prepared->readable)
        add_link(planner, given, &seeds);
    FOR_EACH (seed, planner->settings.seeds)
        add_seed(planner->arena, &seeds, *seed);
    FOR_EACH (seed, planner->seeds)
        add_to_file(planner->arena, &seeds, *seed);
    return seeds;
}
