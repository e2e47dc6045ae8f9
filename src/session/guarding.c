#include "session/guarding.h"

#include "base/fd.h"
#include "plan/layout.h"

static bool is_written_directly(const Storage *storage, const char *folder)
{
    const Prepared *prepared = storage->admission->prepared;
    struct stat status;
    bool is_writable = storage->admission->policy.workspace_mode == WORKSPACE_RW && equal(folder, prepared->workspace);
    FOR_EACH (path, prepared->writable)
        is_writable = is_writable || equal(path->target, folder);
    FOR_EACH (path, prepared->readable)
        is_writable = is_writable && !equal(path->target, folder);
    return is_writable && stat(folder, &status) == 0 && S_ISDIR(status.st_mode);
}

bool storage_guard(Storage *storage, StringList *warnings, Error *error)
{
    const Prepared *prepared = storage->admission->prepared;
    GuardRequest request = {.given = prepared->guarded,
                            .policies = prepared->policy_guards,
                            .home = equal(prepared->context.home, JAIL_HOME) ? NULL : prepared->context.home,
                            .state = prepared->state,
                            .includes_hooks = storage->options->includes_hooks,
                            .has_mounts = storage->has_mounts,
                            .is_dry_run = storage->options->mode == MODE_DRY_RUN};
    FOR_EACH (search, storage->searches)
        if (is_written_directly(storage, search->folder))
            LIST_ADD(storage->arena, &request.roots, (GuardRoot){search->folder, search->folders});
    if (!request.roots.count)
        return true;
    FOR_EACH (path, prepared->readable)
        LIST_ADD(storage->arena, &request.read_only, path->target);
    Error unusable;
    SCOPED_FD store = request.is_dry_run ? -1 : scratch_open_home(storage->scratch_home, &unusable);
    request.store = store < 0 ? NULL : storage->scratch_home;
    return cleaner_open(storage->arena, &request, &storage->guard, warnings, error);
}

/* The user may have made a repository in any of the folders since the search. */
GuardRoots guard_roots(Arena *arena, const Storage *storage, SearchResults searches)
{
    GuardRoots roots = {0};
    FOR_EACH (root, storage->guard.request.roots)
        FOR_EACH (search, searches)
            if (equal(search->folder, root->path))
                LIST_ADD(arena, &roots, (GuardRoot){root->path, {search->folders.all, search->folders.all}});
    return roots;
}

Violation violation_of(const SetAside *file)
{
    return (Violation){VIOLATION_FILE, file->path, file->message, .hint = "leave it to the operator",
                       .is_undone = true};
}
