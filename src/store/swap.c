#include "store/swap.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/files.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/stage.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

typedef enum { SWAP_DONE, SWAP_CONFLICT, SWAP_FAILED } SwapResult;

typedef struct {
    Journal *journal;
    Side side;
    Subtree *host;
    Stager stager;
    const char *conflict;
} Swapper;

static void say(Swapper *swapper, const char *warning)
{
    LIST_ADD(swapper->host->arena, &swapper->journal->warnings, warning);
}

static bool is_being_written(Subtree *host, const char *path)
{
    SCOPED_FD file = subtree_open(host, path);
    return file >= 0 && files_has_writer(file);
}

static bool holds(Swapper *swapper, const char *path, const Step *step, Side side)
{
    const char *now = fingerprint_of(swapper->host, path, step->path);
    return now && equal(now, step->fingerprint[side]);
}

/* What is under the step's temporary name is deleted only if the sandbox has a copy of it. */
static bool dispose(Swapper *swapper, const Step *step, int parent)
{
    Arena *arena = swapper->host->arena;
    const char *path = staged_path(swapper->journal, step);
    struct stat status;
    if (fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT;
    if (holds(swapper, path, step, !swapper->side) || holds(swapper, path, step, swapper->side))
        return unlinkat(parent, path_name(path), 0) == 0;
    const char *kept = keep_aside(swapper->journal->sandbox, parent, path_name(path), step->path);
    if (kept)
        say(swapper, arena_format(arena, "a version of %s that was saved meanwhile is kept as %s", step->path, kept));
    return kept;
}

/* NFS and some others have neither flag. A link fails where the name is taken, as the flag would. */
static bool rename_to_free_name(int parent, const char *from, const char *to)
{
    return renameat2(parent, from, parent, to, RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && linkat(parent, from, parent, to, 0) == 0 && unlinkat(parent, from, 0) == 0);
}

static bool exchange(int parent, const char *staged, const char *name, const char *temporary)
{
    if (renameat2(parent, staged, parent, name, RENAME_EXCHANGE) == 0)
        return true;
    return errno == EINVAL && renameat(parent, staged, parent, temporary) == 0 &&
           renameat(parent, name, parent, staged) == 0 && rename_to_free_name(parent, temporary, name);
}

/* The replaced file is now under the temporary name, where no editor finds it any more. */
static bool was_as_expected(Swapper *swapper, const Step *step)
{
    const char *path = staged_path(swapper->journal, step);
    return (swapper->journal->is_forced || !is_being_written(swapper->host, path)) &&
           holds(swapper, path, step, !swapper->side);
}

static SwapResult take_away_file(Swapper *swapper, Step *step, int parent)
{
    const char *aside = path_name(staged_path(swapper->journal, step));
    if (renameat(parent, path_name(step->path), parent, aside) != 0)
        return errno == ENOENT ? SWAP_DONE : SWAP_FAILED;
    step->has_begun = was_as_expected(swapper, step);
    if (step->has_begun)
        return unlinkat(parent, aside, 0) == 0 ? SWAP_DONE : SWAP_FAILED;
    return rename_to_free_name(parent, aside, path_name(step->path)) || dispose(swapper, step, parent) ? SWAP_CONFLICT
                                                                                                       : SWAP_FAILED;
}

/* Removes what the step wants gone, or what stands in the way of another type. */
static SwapResult clear_place(Swapper *swapper, Step *step)
{
    struct stat status;
    mode_t wanted = step_mode(step, swapper->side);
    if (!subtree_status(swapper->host, step->path, &status))
        return errno_means_absent() ? SWAP_DONE : SWAP_FAILED;
    if (wanted && S_ISDIR(wanted) == S_ISDIR(status.st_mode))
        return SWAP_DONE;
    SCOPED_FD parent = subtree_parent(swapper->host, step->path, W_OK);
    if (parent < 0)
        return SWAP_FAILED;
    if (!S_ISDIR(status.st_mode))
        return holds(swapper, step->path, step, !swapper->side) ? take_away_file(swapper, step, parent) : SWAP_CONFLICT;
    if (!S_ISDIR(step_mode(step, !swapper->side)))
        return SWAP_CONFLICT;
    if (unlinkat(parent, path_name(step->path), AT_REMOVEDIR) == 0)
        return SWAP_DONE;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return SWAP_FAILED;
    /* Going back, a folder that someone has put a file in since is theirs. So is one in which git has its own. */
    return !wanted && (swapper->side == BEFORE || git_path_is_internal(step->path)) ? SWAP_DONE : SWAP_CONFLICT;
}

static SwapResult put_file(Swapper *swapper, Step *step, int parent, bool is_free)
{
    const char *name = path_name(step->path);
    const char *staged = path_name(staged_path(swapper->journal, step));
    const char *temporary = path_name(unfinished_path(swapper->journal, step));
    if (!stage_file(&swapper->stager, step, parent))
        return SWAP_FAILED;
    bool is_placed = is_free ? rename_to_free_name(parent, staged, name) : exchange(parent, staged, name, temporary);
    int cause = errno;
    if (is_placed && (is_free || was_as_expected(swapper, step))) {
        step->has_begun = true;
        return is_free || unlinkat(parent, staged, 0) == 0 ? SWAP_DONE : SWAP_FAILED;
    }
    if ((is_placed && !exchange(parent, staged, name, temporary) && !rename_to_free_name(parent, staged, name)) ||
        (unlinkat(parent, temporary, 0) != 0 && errno != ENOENT) || !dispose(swapper, step, parent))
        return SWAP_FAILED;
    errno = cause;
    return is_placed || errno == EEXIST || errno == ENOENT ? SWAP_CONFLICT : SWAP_FAILED;
}

/* Going back, a folder above may have been removed since. */
static int open_or_make_parent(Swapper *swapper, const char *path)
{
    SCOPED_ARENA arena = {0};
    const char *folder = path_parent(&arena, path);
    int parent = subtree_folder(swapper->host, folder, W_OK);
    if (parent >= 0 || errno != ENOENT || swapper->side == AFTER || equal(folder, "."))
        return parent;
    SCOPED_FD above = open_or_make_parent(swapper, folder);
    return above >= 0 && make_folder_for_owner(above, path_name(folder), 0777)
               ? subtree_folder(swapper->host, folder, W_OK)
               : -1;
}

static SwapResult fill_place(Swapper *swapper, Step *step)
{
    mode_t wanted = step_mode(step, swapper->side);
    const char *now = wanted ? fingerprint_of(swapper->host, step->path, step->path) : ABSENT;
    if (!now)
        return errno == EACCES ? SWAP_CONFLICT : SWAP_FAILED;
    if (equal(now, step->fingerprint[swapper->side]) || (S_ISDIR(wanted) && S_ISDIR(fingerprint_mode(now))))
        return SWAP_DONE;
    /* Going back, filling an empty place harms nothing. Going on, its emptiness may be someone's deletion. */
    mode_t expected = step_mode(step, !swapper->side);
    bool is_free = equal(now, ABSENT) && (swapper->side == BEFORE || !expected || S_ISDIR(expected) != S_ISDIR(wanted));
    if (!is_free && (S_ISDIR(wanted) || S_ISDIR(expected) || !equal(now, step->fingerprint[!swapper->side])))
        return SWAP_CONFLICT;
    SCOPED_FD parent = open_or_make_parent(swapper, step->path);
    if (parent < 0)
        return errno_means_absent() ? SWAP_CONFLICT : SWAP_FAILED;
    if (!S_ISDIR(wanted))
        return put_file(swapper, step, parent, is_free);
    bool is_made = stage_folder(&swapper->stager, step, parent);
    step->has_begun = step->has_begun || is_made;
    return is_made ? SWAP_DONE : errno == EEXIST ? SWAP_CONFLICT : SWAP_FAILED;
}

static bool set_folder_mode(Swapper *swapper, const Step *step)
{
    struct stat status;
    mode_t wanted = step_mode(step, swapper->side);
    if (!S_ISDIR(wanted) || !subtree_status(swapper->host, step->path, &status) || !S_ISDIR(status.st_mode))
        return true;
    /* A step that changes nothing only locks a folder again that an interruption left unlocked. */
    bool is_ours = !step_changes_nothing(step) || status.st_mode == (wanted | S_IRWXU);
    return !is_ours || subtree_set_mode(swapper->host, step->path, wanted);
}

static bool keep_hosts_version(Swapper *swapper, const Step *step)
{
    struct stat status;
    const char *path = step->path;
    Arena *arena = swapper->host->arena;
    /* What is in the way may stand in the place of a folder above. */
    while (!subtree_status(swapper->host, path, &status)) {
        if (!errno_means_absent() || !strchr(path, '/'))
            return errno_means_absent();
        path = path_parent(arena, path);
    }
    if (path != step->path && S_ISDIR(status.st_mode))
        return true;
    SCOPED_FD parent = subtree_parent(swapper->host, path, W_OK);
    const char *kept = parent < 0 ? NULL : keep_aside(swapper->journal->sandbox, parent, path_name(path), path);
    if (kept)
        say(swapper, arena_format(arena, "what the workspace had at %s is kept as %s", path, kept));
    return kept;
}

static bool leave_alone(Swapper *swapper, Step *step)
{
    Sandbox *sandbox = swapper->journal->sandbox;
    mode_t earlier = step_mode(step, BEFORE);
    const char *file = step_file(swapper->journal, step, BEFORE);
    struct stat status;
    step->is_left_alone = true;
    /* The workspace's file may be the very one that was kept, and an earlier attempt may have moved it. */
    if (!earlier || S_ISDIR(earlier) || !subtree_status(&sandbox->own, file, &status) ||
        !is_as_before(swapper->journal, step)) {
        say(swapper, arena_format(sandbox->arena, "%s has changed meanwhile, and is left as it is", step->path));
        return true;
    }
    const char *kept = keep_aside(sandbox, sandbox->own.root, file, step->path);
    if (kept)
        say(swapper, arena_format(sandbox->arena,
                                  "%s has changed meanwhile, and is left as it is; its earlier version is kept as %s",
                                  step->path, kept));
    return kept;
}

typedef SwapResult Action(Swapper *swapper, Step *step);

static bool carry_out(Swapper *swapper, Action *action, Step *step, Error *error)
{
    SwapResult result = step_changes_nothing(step) ? SWAP_DONE : action(swapper, step);
    if (result == SWAP_CONFLICT && swapper->side == AFTER) {
        swapper->conflict = step->path;
        return fail(error, "%s was changed or held open for writing in the workspace during the apply", step->path);
    }
    if (result == SWAP_CONFLICT && swapper->journal->is_forced)
        result = keep_hosts_version(swapper, step) ? action(swapper, step) : SWAP_FAILED;
    if (result == SWAP_CONFLICT)
        result = leave_alone(swapper, step) ? SWAP_DONE : SWAP_FAILED;
    return result == SWAP_DONE || fail_errno(error, "cannot change %s", step->path);
}

/* What an interruption left under a temporary name. */
static SwapResult clear_temporary(Swapper *swapper, const Step *step)
{
    struct stat status;
    const char *unfinished = unfinished_path(swapper->journal, step);
    if (!subtree_status(swapper->host, unfinished, &status) &&
        !subtree_status(swapper->host, staged_path(swapper->journal, step), &status))
        return SWAP_DONE;
    SCOPED_FD parent = subtree_parent(swapper->host, step->path, W_OK);
    return parent >= 0 && (unlinkat(parent, path_name(unfinished), 0) == 0 || errno == ENOENT) &&
                   dispose(swapper, step, parent)
               ? SWAP_DONE
               : SWAP_FAILED;
}

/* Git's objects come first, so that a git which runs meanwhile finds all that a branch or the index names. */
static bool run_passes(Swapper *swapper, Error *error)
{
    Journal *journal = swapper->journal;
    Step *steps = journal->steps.items;
    for (size_t index = 0; swapper->side == BEFORE && index < journal->steps.count; index++)
        if (clear_temporary(swapper, &steps[index]) != SWAP_DONE)
            return fail_errno(error, "cannot change %s", steps[index].path);
    for (size_t index = journal->steps.count; index--;)
        if (!carry_out(swapper, clear_place, &steps[index], error))
            return false;
    for (int pass = 0; pass < 2; pass++)
        FOR_EACH (step, journal->steps)
            if ((S_ISDIR(step_mode(step, swapper->side)) || is_lasting_object(journal, step->path)) == !pass &&
                !carry_out(swapper, fill_place, step, error))
                return false;
    for (size_t index = journal->steps.count; index--;)
        if (!steps[index].is_left_alone && !set_folder_mode(swapper, &steps[index]))
            return fail_errno(error, "cannot change %s", steps[index].path);
    return true;
}

static bool swap_to(Journal *journal, Side side, const char **conflict, Error *error)
{
    Sandbox *sandbox = journal->sandbox;
    Swapper swapper = {journal, side, &sandbox->host};
    bool is_done = stager_begin(&swapper.stager, journal, side, error) && run_passes(&swapper, error);
    *conflict = swapper.conflict;
    if (!subtree_relock(&sandbox->host) && is_done)
        return fail_errno(error, "cannot give a folder its mode back");
    /* A workspace that cannot be listed cannot be opened for this, and the next sync will do. */
    SCOPED_FD workspace = is_done ? open(fd_path(sandbox->host.root).path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return is_done &&
           (workspace < 0 || syncfs(workspace) == 0 || fail_errno(error, "cannot write the workspace to disk"));
}

bool swap_to_after(Journal *journal, const char **conflict, Error *error)
{
    return swap_to(journal, AFTER, conflict, error);
}

bool swap_to_before(Journal *journal, Error *error)
{
    return swap_to(journal, BEFORE, &(const char *){NULL}, error);
}
