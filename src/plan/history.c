#include "plan/history.h"

#include "base/path.h"

/* Not the logs, which repeat the addresses that were given to "git pull", credentials and all. */
static const char COMMON_PARTS[] = "HEAD objects refs packed-refs reftable shallow info";
static const char OWN_PARTS[] = "HEAD commondir refs reftable info";

static bool shows(MountList mounts, const char *path)
{
    return mount_shows_host(mount_around(mounts, path, true));
}

static bool can_write(MountList mounts, const char *path)
{
    return shows(mounts, path) && mount_around(mounts, path, true)->writable;
}

/* Without mounts, a private copy lies where git finds no repository above it. */
static bool is_moved(const OuterRepository *repository, MountList mounts, const char *workspace, bool has_mounts)
{
    return !has_mounts && !equal(workspace, repository->top) &&
           mount_around(mounts, workspace, true)->kind == MOUNT_COPY;
}

static void add_parts(Planner *planner, const char *folder, const char *parts)
{
    StringList names = list_split(planner->arena, parts, " ");
    FOR_EACH (name, names) {
        struct stat status;
        const char *path = path_resolve(planner->arena, folder, *name);
        if (lstat(path, &status) == 0 && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
            plan_mount(planner, host_mount(path, false, &status));
    }
}

static void add_file(Planner *planner, const char *folder, const char *name, Text content)
{
    const char *path = path_resolve(planner->arena, folder, name);
    plan_mount(planner, (Mount){.kind = MOUNT_FILE, .target = path, .content = content, .mode = 0444});
}

/* A repository of the whole home holds its settings, and is no project's. */
static bool may_show(const Planner *planner, const OuterRepository *repository)
{
    const Prepared *prepared = planner->prepared;
    FOR_EACH (masked, prepared->masked) {
        const char *real = path_real(planner->arena, *masked);
        if (real && (path_within(repository->own, real) || path_within(real, repository->common)))
            return false;
    }
    return planner->policy->shows_history && planner->request->isolation != ISOLATION_NONE && repository->is_trusted &&
           !path_within(prepared->context.home, repository->top) &&
           !is_moved(repository, planner->mounts, prepared->workspace, planner->request->has_mounts);
}

static bool add_history(Planner *planner, Error *error)
{
    Arena *arena = planner->arena;
    const OuterRepository *repository = &planner->prepared->repository;
    OuterFiles files;
    if (!repository->top || plan_shows(planner, repository->common) || !may_show(planner, repository))
        return true;
    bool shows_top = plan_shows(planner, repository->top);
    if (!git_outer_files(arena, repository, shows_top ? repository->top : planner->prepared->workspace, &files, error))
        return false;
    if (!files.is_usable)
        return true;
    planner->has_history = true;
    add_parts(planner, repository->common, COMMON_PARTS);
    add_parts(planner, repository->own, OWN_PARTS);
    add_file(planner, repository->common, "config", files.settings);
    /* The settings above take this file in. Without mounts, git would find the host's, and fail to read it. */
    add_file(planner, repository->own, "config.worktree", text_of(""));
    if (files.index.length)
        add_file(planner, repository->own, "index", files.index);
    if (!shows_top && !path_within(repository->own, path_resolve(arena, repository->top, ".git")) &&
        !equal(repository->top, planner->prepared->workspace))
        add_parts(planner, repository->top, ".git");
    FOR_EACH (link, repository->links)
        plan_host_link(planner, *link);
    return true;
}

/* A subfolder may have nothing to do with git, so there only a failure brings advice. */
bool plan_history(Planner *planner, Error *error)
{
    const OuterRepository *repository = &planner->prepared->repository;
    if (!add_history(planner, error))
        return false;
    if (repository->top && equal(repository->top, planner->prepared->workspace) && !planner->has_history &&
        !plan_shows(planner, repository->common) && planner->request->isolation != ISOLATION_NONE)
        LIST_ADD(planner->arena, planner->warnings,
                 arena_format(planner->arena,
                              "git cannot work here, as this work tree's history lies outside it; --rw %s shows that",
                              repository->common));
    return true;
}

static bool has_history(Arena *arena, const OuterRepository *repository, const JailPlan *plan)
{
    const Mount *settings = mount_around(plan->mounts, path_resolve(arena, repository->common, "config"), true);
    return settings && settings->kind == MOUNT_FILE;
}

/* With the real index and only a part of the work tree, "git commit -a" would delete the rest. So git must not find
 * that. */
StringList history_variables(Arena *arena, const OuterRepository *repository, const JailPlan *plan)
{
    StringList variables = {0};
    if (!repository->top)
        return variables;
    bool is_copy = has_history(arena, repository, plan);
    if (is_copy || shows(plan->mounts, repository->top))
        LIST_ADD(arena, &variables, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1");
    if (is_copy)
        LIST_ADD(arena, &variables, "GIT_OPTIONAL_LOCKS=0");
    return variables;
}

const char *history_advice(Arena *arena, const OuterRepository *repository, const JailPlan *plan)
{
    if (!repository->top || plan->isolation == ISOLATION_NONE)
        return NULL;
    bool is_direct =
        mount_around(plan->mounts, plan->folder, true)->kind == MOUNT_HOST && can_write(plan->mounts, plan->folder);
    StringList flags = {0};
    if (!equal(plan->folder, repository->top) && !can_write(plan->mounts, repository->top))
        LIST_ADD(arena, &flags,
                 is_direct ? arena_format(arena, "--rw %s", shell_quote(arena, repository->top))
                           : arena_format(arena, "--workspace %s --start-in %s", shell_quote(arena, repository->top),
                                          shell_quote(arena, plan->start)));
    if (!path_within(repository->common, repository->top) && !can_write(plan->mounts, repository->common))
        LIST_ADD(arena, &flags, arena_format(arena, "--rw %s", shell_quote(arena, repository->common)));
    if (!flags.count)
        return NULL;
    return arena_format(arena, "git %s here, as the repository lies outside the workspace; %s lets it write",
                        has_history(arena, repository, plan) ? "can only read" : "cannot work",
                        list_join(arena, flags, " "));
}
