#include "plan/toolchain_mounts.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/installations.h"
#include "plan/layout.h"
#include "plan/version_files.h"

#include <stdlib.h>
#include <unistd.h>

static void add_folders(Planner *planner, const Toolchain *toolchain)
{
    FOR_EACH (folder, toolchain->folders) {
        struct stat status;
        Mount mount = host_mount(*folder, false, &status);
        mount.as_owner = (status.st_mode & (S_IROTH | S_IXOTH)) != (S_IROTH | S_IXOTH);
        if (!plan_shows(planner, *folder))
            plan_mount(planner, mount);
    }
    FOR_EACH (link, toolchain->links)
        plan_host_link(planner, *link);
    FOR_EACH (search, toolchain->searches)
        LIST_ADD(planner->arena, &planner->toolchain_searches, *search);
}

void plan_toolchain(Planner *planner)
{
    add_folders(planner, &planner->prepared->toolchain);
}

/* uv and others take a venv without an interpreter for a broken one, and delete it. */
static void keep_venv(Planner *planner, const char *venv, const char *hidden)
{
    const Mount *around = mount_around(planner->mounts, venv, true);
    if (!around->writable)
        return;
    /* After "python -m venv ." the venv is the whole workspace, which must stay writable. */
    bool is_kept = !equal(around->target, venv);
    if (is_kept)
        LIST_ADD(planner->arena, &planner->kept_venvs, venv);
    LIST_ADD(planner->arena, planner->warnings,
             arena_format(planner->arena,
                          "the venv %s cannot be used%s, as it rests on %s, which the jail does not show; if you trust "
                          "that, --ro shows it",
                          venv, is_kept ? " or changed" : "", hidden));
}

static void add_venv(Planner *planner, const char *venv)
{
    Arena *arena = planner->arena;
    const Toolchain *known = &planner->prepared->toolchain;
    Finder finder = {arena, &planner->prepared->context, {.writable = known->writable}};
    const char *real = access(path_resolve(arena, venv, "pyvenv.cfg"), F_OK) == 0 ? path_real(arena, venv) : NULL;
    if (!real || !plan_shows(planner, venv))
        return;
    if (!plan_shows(planner, real)) {
        keep_venv(planner, venv, real);
        return;
    }
    FOR_EACH (mount, planner->mounts)
        if (mount_shows_host(mount))
            LIST_ADD(arena, &finder.shown, mount->target);
    const char *python = show_base_python(&finder, real);
    finish_toolchain(&finder);
    add_folders(planner, &finder.found);
    if (python && !plan_shows(planner, python))
        keep_venv(planner, venv, python);
}

/* Tools that manage dotfiles link these. A link that a payload made must not lead us to a file of another kind. */
static bool read_version_file(Arena *arena, const char *path, Text *content)
{
    const char *real = path_real(arena, path);
    const char *name = path_name(path);
    bool is_same_kind = real && ends_with(real, name + (*name == '.'));
    bool is_mises = real && strstr(path, "/mise/") && strstr(real, "mise") && ends_with(real, ".toml");
    return (is_same_kind || is_mises) && read_small_file(arena, real, content);
}

static void warn_of_lost_choice(Planner *planner, const char *path, const char *why)
{
    LIST_ADD(planner->arena, planner->warnings,
             arena_format(planner->arena, "other versions may run than %s chooses, as %s", path, why));
}

/* Returns whether the host has such a file. */
static bool add_version_file(Planner *planner, const char *path, const char *target)
{
    Arena *arena = planner->arena;
    Text content;
    if (access(path, R_OK) != 0 || path_within_any(path, planner->prepared->masked))
        return false;
    if (plan_shows(planner, target))
        return true;
    const char *cure = arena_format(arena, "the jail does not show all of it; --ro %s does", path);
    bool is_read = read_version_file(arena, path, &content);
    if (is_read && equal(path_name(path), "package.json")) {
        if (!strstr(content.start, "\"volta\""))
            return false;
        is_read = false;
    }
    ToolChoices choices = {content, !is_read};
    if (is_read && ends_with(path, ".toml") && !starts_with(path_name(path), "rust-toolchain"))
        choices = mise_tool_choices(arena, content);
    if (choices.lacks_choice)
        warn_of_lost_choice(planner, path, cure);
    if (is_read && path_within(target, JAIL_HOME))
        LIST_ADD(arena, &planner->seeds, (Seed){path_below(target, JAIL_HOME), .content = choices.content});
    else if (is_read)
        plan_mount(planner, (Mount){.kind = MOUNT_FILE, .target = target, .content = choices.content, .mode = 0644});
    return true;
}

static void add_files_above(Planner *planner, const char *workspace)
{
    Arena *arena = planner->arena;
    const Toolchain *toolchain = &planner->prepared->toolchain;
    bool is_moved = !planner->request->has_mounts && planner->policy->workspace_mode == WORKSPACE_COW;
    FOR_EACH (name, toolchain->version_files) {
        for (const char *folder = workspace; !equal(folder, "/");) {
            folder = path_parent(arena, folder);
            const char *path = path_resolve(arena, folder, *name);
            /* These two reach their tools in another way. */
            bool is_passed = (toolchain->pyenv && equal(*name, ".python-version")) ||
                             (equal(folder, planner->prepared->context.home) && equal(*name, ".tool-versions"));
            if (add_version_file(planner, path, path) && is_moved && !is_passed)
                warn_of_lost_choice(planner, path,
                                    "the private copy of the workspace lies elsewhere; use --workspace-mode rw or ro");
        }
    }
}

static void add_global_choices(Planner *planner)
{
    Arena *arena = planner->arena;
    const Toolchain *toolchain = &planner->prepared->toolchain;
    if (list_contains(toolchain->version_files, ".tool-versions"))
        (void)add_version_file(planner, path_resolve(arena, planner->prepared->context.home, ".tool-versions"),
                               JAIL_HOME "/.tool-versions");
    if (!toolchain->mise_settings)
        return;
    StringList names = list_split(arena, "config.toml config.local.toml mise.toml", " ");
    StringList parts = folder_names(arena, path_resolve(arena, toolchain->mise_settings, "conf.d"));
    FOR_EACH (part, parts)
        if (ends_with(*part, ".toml"))
            LIST_ADD(arena, &names, arena_format(arena, "conf.d/%s", *part));
    FOR_EACH (name, names) {
        const char *path = path_resolve(arena, toolchain->mise_settings, *name);
        const char *target = path_resolve(arena, JAIL_HOME "/.config/mise", *name);
        size_t seed = planner->seeds.count;
        if (!add_version_file(planner, path, target) || planner->request->isolation != ISOLATION_LANDLOCK ||
            plan_shows(planner, path))
            continue;
        /* Without mounts, mise also comes upon the host's file, and fails if it cannot read that. */
        Text content = seed < planner->seeds.count ? planner->seeds.items[seed].content : text_of("");
        plan_mount(planner, (Mount){.kind = MOUNT_FILE, .target = path, .content = content, .mode = 0444});
    }
}

/*
 * node_modules remembers the path of its store, and pnpm will work with no other. The host's store is shared with other
 * projects, so the jail gets an empty one at the same path.
 */
static void add_pnpm_store(Planner *planner)
{
    const char *store = planner->prepared->toolchain.pnpm_store;
    if (!store)
        return;
    const char *real = view_resolve(&HOST_VIEW, planner->arena, "/", store).path;
    const Mount *around = mount_around(planner->mounts, store, true);
    const Mount *given = mount_around(planner->mounts, real, true);
    bool is_given = given && given->kind == MOUNT_HOST && given->writable;
    if (!is_given && (!planner->request->has_mounts || (mount_shows_host(around) && access(store, F_OK) != 0)))
        return;
    if (!is_given && !(around && around->writable))
        plan_mount(planner, (Mount){.kind = MOUNT_SCRATCH,
                                    .target = store,
                                    .source = "pnpm",
                                    .mode = 0700,
                                    .writable = true,
                                    .executable = planner->policy->scratch_executable});
    const char *setting = arena_format(planner->arena, "\nstore-dir=%s\n", store);
    LIST_ADD(planner->arena, &planner->seeds, (Seed){".config/pnpm/rc", .content = text_of(setting)});
}

void plan_project_tools(Planner *planner)
{
    add_global_choices(planner);
    if (planner->request->isolation == ISOLATION_NONE)
        return;
    /* Without mounts, a program that is not shown is found, and fails. */
    if (planner->request->has_mounts)
        list_extend(planner->arena, planner->warnings, planner->prepared->toolchain.substitutes);
    FOR_EACH (search, planner->request->searches)
        FOR_EACH (venv, search->venvs)
            add_venv(planner, *venv);
    if (planner->prepared->workspace)
        add_files_above(planner, planner->prepared->workspace);
    add_pnpm_store(planner);
}
