#include "task/results.h"

#include "base/fd.h"
#include "base/path.h"
#include "session/helper.h"
#include "store/entry.h"
#include "store/git/paths.h"
#include "store/lifecycle.h"
#include "store/store.h"
#include "task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define USUAL_FOLDER "results"
#define BUNDLE "task.bundle"

typedef struct {
    Arena *arena;
    const RunOptions *options;
    const char *state;
    const char *name;
    const char *output; /* once the folder is made, its name */
    int folder;
    Error *error;
    LinkMemory links;
} Saver;

static bool open_output(Saver *saver)
{
    const char *given = saver->output;
    const char *name = given ? given : USUAL_FOLDER;
    for (unsigned number = 2; saver->folder < 0; number++) {
        bool is_made = mkdir(name, 0777) == 0 || (given && errno == EEXIST);
        if (is_made ? (saver->folder = open(name, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0 : errno != EEXIST)
            return fail_errno(saver->error, "cannot make the folder %s", name);
        saver->output = name;
        name = arena_format(saver->arena, USUAL_FOLDER "-%u", number);
    }
    return true;
}

/* A file's further names cost the agent nothing, so they must cost the host nothing either. */
static bool link_or_copy(Saver *saver, Spot from, int to, const char *path, const struct stat *made)
{
    struct stat status;
    if (fstatat(from.folder, from.name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    const char *twin = link_recall(&saver->links, &status);
    SCOPED_FD beside = twin ? open_deep(saver->folder, path_parent(saver->arena, twin), O_PATH | O_DIRECTORY) : -1;
    if (twin)
        return beside >= 0 && linkat(beside, path_name(twin), to, path_name(path), 0) == 0;
    link_remember(&saver->links, &status, path);
    return entry_copy(from, (Spot){to, path_name(path)}, made->st_mode, made);
}

/* Removing the empty file again leaves the folders above it made, and its name known to be free. */
static bool save_copy(Saver *saver, Sandbox *sandbox, const char *source, const char *path, mode_t mode)
{
    struct stat made;
    if (!open_output(saver))
        return false;
    SCOPED_FD place = create_beneath(saver->arena, saver->folder, path, mode & S_IXUSR);
    SCOPED_FD to = place < 0 ? -1 : open_deep(saver->folder, path_parent(saver->arena, path), O_PATH | O_DIRECTORY);
    SCOPED_FD from = to < 0 ? -1 : subtree_parent(&sandbox->own, source, X_OK);
    if (from < 0 || fstat(place, &made) != 0 || unlinkat(to, path_name(path), 0) != 0 ||
        !link_or_copy(saver, (Spot){from, path_name(source)}, to, path, &made))
        return fail_errno(saver->error, "cannot copy %s out", path);
    warn_user("saved %s/%s", saver->output, path);
    return true;
}

static bool set_aside(Saver *saver, Sandbox *sandbox, const Change *change, const char *why)
{
    const char *place = arena_format(saver->arena, "%s/set-aside/%s/%s", saver->state, saver->name, change->path);
    SCOPED_FD from = subtree_parent(&sandbox->own, change->source, X_OK);
    if (from < 0 || !make_private_folders(saver->arena, path_parent(saver->arena, place)) ||
        linkat(from, path_name(change->source), AT_FDCWD, place, 0) != 0)
        return fail_errno(saver->error, "cannot set %s aside", change->path);
    warn_user("%s is left out, as %s; it is kept as %s", change->path, why, place);
    return true;
}

/* The folder of git's, a submodule's too, that has got new objects; or NULL. */
static const char *repository_with_commits(Arena *arena, const Change *change)
{
    const char *git = S_ISREG(change->mode) ? git_store_of(arena, change->path) : NULL;
    return git && git_path_is_internal(git) ? git : NULL;
}

/* "app/.git" gives "app.bundle", and "app/.git/modules/lib" gives "app.lib.bundle". */
static const char *bundle_name(Arena *arena, const char *git)
{
    StringList parts = {0};
    const char *top = git;
    for (; git_path_is_internal(top); top = path_parent(arena, top))
        continue;
    LIST_ADD(arena, &parts, equal(top, ".") ? "commits" : top);
    StringList inner = list_split(arena, equal(top, ".") ? git : path_below(git, top), "/");
    list_extend(arena, &parts, list_from(inner, inner.count > 2 ? 2 : inner.count));
    return arena_format(arena, "%s.bundle", list_join(arena, parts, "."));
}

static bool save_files(Saver *saver, Sandbox *sandbox, StringList *repositories)
{
    Selection all = {0};
    Changes pending = {0};
    Map held = {0};
    StringList deleted = {0};
    if (!sandbox_select(sandbox, &all, &pending, saver->error) ||
        !sandbox_hold(sandbox, &all, pending, changes_to_workspace(sandbox, &all, pending), &held, saver->error))
        return false;
    FOR_EACH (change, pending) {
        const char *repository = repository_with_commits(saver->arena, change);
        if (repository && !list_contains(*repositories, repository))
            LIST_ADD(saver->arena, repositories, repository);
        if (git_path_is_internal(lower_case(saver->arena, change->path)) || S_ISDIR(change->mode))
            continue;
        const char *why = change->hold == HOLD_UNFINISHED ? "it was still being written"
                          : map_get(&held, change->path)  ? "your own tools could run it unasked"
                          : S_ISREG(change->mode)         ? NULL
                                                          : "it is a link or a special file";
        if (!change->mode)
            LIST_ADD(saver->arena, &deleted, change->path);
        else if (why ? !set_aside(saver, sandbox, change, why)
                     : !save_copy(saver, sandbox, change->source, change->path, change->mode))
            return false;
    }
    FOR_EACH (path, deleted)
        warn_user("the agent deleted %s from its copy; yours stays", *path);
    if (!pending.count)
        warn_user("the agent made no files");
    return true;
}

/* Git runs in the task's own sandbox, where the repository is. One without a commit has nothing to save. */
static bool save_bundle(Saver *saver, const char *workspace, const char *repository)
{
    Arena *arena = saver->arena;
    RunOptions options = {.state = saver->options->state, .sandbox = saver->name};
    SCOPED_FD output = -1;
    SCOPED_SANDBOX sandbox = SANDBOX_CLOSED;
    struct stat status;
    const char *script = arena_format(arena,
                                      "set -e; rm -rf ~/" BUNDLE "; cd ./%s; export GIT_DIR=. GIT_WORK_TREE=.; "
                                      "[ -z \"$(git rev-list -1 --all)\" ] || git bundle create -q ~/" BUNDLE " --all",
                                      list_shell_quote(arena, (StringList){&repository, 1}));
    FOR_EACH (flag, saver->options->sources.flags)
        if (is_word_in(flag->field->flag, "isolation disk"))
            LIST_ADD(arena, &options.sources.flags, *flag);
    helper_set(arena, &options, "workspace", workspace);
    if (!run_helper(arena, options, script, text_of(""), &output, saver->error))
        return fail(saver->error, "cannot bundle the commits in %s: %s", repository, saver->error->message);
    if (!sandbox_open_named(arena, saver->state, saver->name, &sandbox, saver->error))
        return false;
    if (!subtree_status(&sandbox.own, SANDBOX_SCRATCH "/home/" BUNDLE, &status) || !S_ISREG(status.st_mode))
        return true;
    const char *path = bundle_name(arena, repository);
    if (!save_copy(saver, &sandbox, SANDBOX_SCRATCH "/home/" BUNDLE, path, 0))
        return false;
    warn_user("it holds the agent's commits; 'git fetch %s/%s BRANCH' or 'git clone' gets them", saver->output, path);
    return true;
}

static bool save_all(Saver *saver)
{
    SCOPED_SANDBOX sandbox = SANDBOX_CLOSED;
    StringList repositories = {0};
    if (!sandbox_open_named(saver->arena, saver->state, saver->name, &sandbox, saver->error) ||
        !sandbox_is_sound(&sandbox, saver->error) || !save_files(saver, &sandbox, &repositories))
        return false;
    sandbox_close(&sandbox);
    FOR_EACH (repository, repositories)
        if (!save_bundle(saver, sandbox.workspace, *repository))
            return false;
    return sandbox_open_named(saver->arena, saver->state, saver->name, &sandbox, saver->error) &&
           sandbox_remove(&sandbox, saver->error);
}

bool save_task_results(Arena *arena, const RunOptions *options, const char *name, const char *output, Error *error)
{
    Saver saver = {arena, options, state_folder(arena, options->state), name, output, -1, error, {arena}};
    bool is_saved = save_all(&saver);
    fd_close(&saver.folder);
    return is_saved || fail(error, "%s; the results stay in the sandbox %s", error->message, name);
}
