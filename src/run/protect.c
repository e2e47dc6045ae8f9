#include "base/fd.h"
#include "base/path.h"
#include "run/layout.h"
#include "run/planner.h"
#include "workspace/git.h"
#include "workspace/guarded.h"

#include <errno.h>
#include <sys/stat.h>

typedef struct {
    Planner *planner;
    Builder ignored; /* git cannot read a masked file, and must not try */
} Protector;

static bool can_be_replaced(const Planner *planner, const char *path)
{
    const Mount *around = mount_around(planner->mounts, path, true);
    return around && (around->kind == MOUNT_HOST || around->kind == MOUNT_COPY) && around->writable &&
           !equal(around->target, path);
}

static void add_mask(Planner *planner, const char *path)
{
    if (plan_shows(planner, path))
        LIST_ADD(planner->arena, &planner->mounts, (Mount){.kind = MOUNT_MASK, .target = path});
}

/* Returns false for what git tracks: a mask would break "git add -A", and the content is in the history anyway. */
static bool hide(Protector *protector, const char *path)
{
    Planner *planner = protector->planner;
    const Mount *around = mount_around(planner->mounts, path, true);
    const char *work_tree = mount_shows_host(around) ? git_work_tree(planner->arena, path, around->target) : NULL;
    if (work_tree && git_tracks(planner->arena, work_tree, path))
        return false;
    /* Without a work tree, the payload may yet run "git init". */
    if (mount_shows_host(around) && !equal(around->target, path))
        builder_add_string(&protector->ignored,
                           git_ignore_line(planner->arena, work_tree ? work_tree : around->target, path));
    add_mask(planner, path);
    return true;
}

static bool is_shown_on_purpose(const Planner *planner, const char *path)
{
    const Mount *around = mount_around(planner->mounts, path, true);
    return around && equal(around->target, path);
}

/* A folder named .env is a venv. A link is hidden where it leads, unless that would hide the very folder it is in. */
static void hide_secret(Protector *protector, const char *path)
{
    struct stat status;
    const char *real = stat(path, &status) == 0 ? path_real(protector->planner->arena, path) : NULL;
    if (real && !(S_ISDIR(status.st_mode) && starts_with(path_name(path), ".env")) &&
        !path_within(path_parent(protector->planner->arena, path), real) &&
        !is_shown_on_purpose(protector->planner, real))
        hide(protector, real);
}

static bool is_secret_name(const Policy *policy, const char *name)
{
    if (starts_with(name, ".env.") && is_word_in(strrchr(name, '.') + 1, "example sample template dist defaults"))
        return false;
    FOR_EACH (pattern, policy->secret_files)
        if (glob_matches(*pattern, name))
            return true;
    return false;
}

static void hide_secrets_in(Protector *protector, const char *folder, Survey survey)
{
    const Planner *planner = protector->planner;
    bool is_whole = survey.paths.count < SURVEYED_ENTRIES;
    FOR_EACH (path, survey.paths)
        if (is_secret_name(planner->policy, path_name(*path)))
            hide_secret(protector, *path);
    /* What the survey may have missed is looked for by name. */
    FOR_EACH (name, planner->policy->secret_files)
        if (!strpbrk(*name, "*?[") && (!is_whole || strchr(*name, '/')) &&
            (!is_whole ||
             list_contains(survey.paths, path_resolve(planner->arena, folder,
                                                      arena_copy(planner->arena, *name, strcspn(*name, "/"))))))
            hide_secret(protector, path_resolve(planner->arena, folder, *name));
}

static void hide_secrets(Protector *protector)
{
    const Planner *planner = protector->planner;
    const Prepared *prepared = planner->prepared;
    StringList others = {0};
    FOR_EACH (path, prepared->readable)
        LIST_ADD(planner->arena, &others, path->target);
    FOR_EACH (path, prepared->writable)
        LIST_ADD(planner->arena, &others, path->target);
    if (plan_shows(planner, prepared->context.home))
        LIST_ADD(planner->arena, &others, prepared->context.home);
    if (prepared->workspace)
        hide_secrets_in(protector, prepared->workspace, planner->ground->survey);
    FOR_EACH (folder, others)
        hide_secrets_in(protector, *folder, survey_folder(planner->arena, *folder, false));
    FOR_EACH (path, prepared->toolchain.credentials)
        add_mask(protector->planner, *path);
}

static bool hide_given(Protector *protector, Error *error)
{
    Planner *planner = protector->planner;
    FOR_EACH (given, planner->prepared->masked) {
        const char *real = path_real(planner->arena, *given);
        if (real && path_within(planner->prepared->context.workspace, real))
            return fail(error, "--mask %s would hide the whole workspace; use --workspace-mode none", *given);
        if (real && !hide(protector, real))
            LIST_ADD(planner->arena, planner->warnings,
                     arena_format(planner->arena, "%s is not masked, as git tracks it", real));
    }
    FOR_EACH (file, planner->prepared->policy_files) {
        if (!equal(file->name, file->target) && can_be_replaced(planner, file->name))
            return fail(error, "the policy %s is reached through a link that the payload could replace; name %s itself",
                        file->name, file->target);
        if (!hide(protector, file->target))
            plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = file->target});
    }
    return true;
}

/* Later runs may use the folder, so it must exist, to be hidden, even if this run does not need it. */
static bool hide_own_folder(Protector *protector, const char *folder, Error *error)
{
    Planner *planner = protector->planner;
    if (!folder || !plan_shows(planner, folder))
        return true;
    if (path_within(planner->prepared->context.workspace, folder))
        return fail(error, "the workspace lies in %s, which is jailexec's own", folder);
    const Mount *around = mount_around(planner->mounts, folder, true);
    if (around->kind == MOUNT_HOST && around->writable && !make_private_folders(planner->arena, folder) &&
        errno != EROFS && errno != EACCES)
        return fail_errno(error, "cannot make %s", folder);
    if (!hide(protector, folder))
        add_mask(planner, folder);
    return true;
}

static void pin_what_the_host_runs(Planner *planner)
{
    const char *workspace = planner->prepared->workspace;
    if (planner->policy->workspace_mode != WORKSPACE_RW)
        return;
    struct stat status;
    const char *git = path_real(planner->arena, path_resolve(planner->arena, workspace, ".git"));
    if (git && can_be_replaced(planner, git) && stat(git, &status) == 0)
        plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = git, .writable = S_ISDIR(status.st_mode)});
    StringList files = guarded_files(planner->arena, workspace);
    FOR_EACH (file, files)
        if (can_be_replaced(planner, *file))
            plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = *file});
}

/* A mount point cannot be renamed, but a folder above it can, and that would swap what the host has at its path. */
static void pin_folders_above_mounts(Planner *planner)
{
    for (size_t index = 0, count = planner->mounts.count; index < count; index++) {
        const Mount mount = planner->mounts.items[index];
        if (mount.kind != MOUNT_HOST && mount.kind != MOUNT_MASK && mount.kind != MOUNT_PIN)
            continue;
        for (const char *folder = path_parent(planner->arena, mount.target); !equal(folder, "/");
             folder = path_parent(planner->arena, folder))
            if (can_be_replaced(planner, folder))
                plan_mount(planner, (Mount){.kind = MOUNT_PIN, .target = folder, .writable = true});
    }
}

static void explain_linked_work_tree(Planner *planner)
{
    const char *workspace = planner->prepared->workspace;
    const char *history = workspace ? git_common_folder(planner->arena, workspace) : NULL;
    if (history && !plan_shows(planner, history))
        LIST_ADD(planner->arena, planner->warnings,
                 arena_format(planner->arena,
                              "git cannot work here, as this work tree's history lies outside it; --rw %s shows that",
                              history));
}

bool plan_protection(Planner *planner, Error *error)
{
    Protector protector = {planner, {.arena = planner->arena}};
    if (!hide_own_folder(&protector, planner->ground->scratch_home, error) ||
        !hide_own_folder(&protector, planner->prepared->state, error) || !hide_given(&protector, error))
        return false;
    hide_secrets(&protector);
    pin_what_the_host_runs(planner);
    pin_folders_above_mounts(planner);
    explain_linked_work_tree(planner);
    if (protector.ignored.length)
        plan_mount(planner, (Mount){.kind = MOUNT_FILE,
                                    .target = JAIL_GIT_IGNORE,
                                    .content = builder_text(&protector.ignored),
                                    .mode = 0444});
    return true;
}
