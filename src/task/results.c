#include "task/results.h"

#include "base/fd.h"
#include "base/path.h"
#include "session/helper.h"
#include "store/entry.h"
#include "store/git/paths.h"
#include "task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define USUAL_FOLDER "results"
#define BUNDLE "task.bundle"

/* The front makes the folders, and the role "files" fills them. */
typedef struct {
    const char *output; /* as the user knows it */
    const char *real_output;
    const char *aside;       /* for what is left out */
    const char *repository;  /* whose bundle is to be saved; NULL saves the files */
    StringList repositories; /* the result: those with new commits */
    /* In the role. */
    Arena *arena;
    int folder;
    Error *error;
    LinkMemory links;
} Saver;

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
    const char *place = path_resolve(saver->arena, saver->aside, change->path);
    const char *above = path_parent(saver->arena, place);
    SCOPED_FD from = subtree_parent(&sandbox->own, change->source, X_OK);
    SCOPED_FD to =
        from >= 0 && make_private_folders(saver->arena, above) ? reach_open(above, O_PATH | O_DIRECTORY) : -1;
    if (to < 0 || linkat(from, path_name(change->source), to, path_name(place), 0) != 0)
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

/* A repository without a commit has no bundle. */
static bool save_bundle(Saver *saver, Sandbox *sandbox)
{
    struct stat status;
    if (!subtree_status(&sandbox->own, SANDBOX_SCRATCH "/home/" BUNDLE, &status) || !S_ISREG(status.st_mode))
        return true;
    const char *path = bundle_name(saver->arena, saver->repository);
    if (!save_copy(saver, sandbox, SANDBOX_SCRATCH "/home/" BUNDLE, path, 0))
        return false;
    warn_user("it holds the agent's commits; 'git fetch %s/%s BRANCH' or 'git clone' gets them", saver->output, path);
    return true;
}

static bool serve_save(Arena *arena, void *call, Error *error)
{
    Saver *saver = call;
    SCOPED_FD folder = saver->folder = reach_open(saver->real_output, O_PATH | O_DIRECTORY);
    saver->arena = saver->links.arena = arena;
    saver->error = error;
    if (folder < 0)
        return fail_errno(error, "cannot open the folder %s", saver->output);
    return saver->repository ? save_bundle(saver, served_sandbox())
                             : save_files(saver, served_sandbox(), &saver->repositories);
}

static void code_saver(Codec *codec, void *call)
{
    Saver *saver = call;
    code_string(codec, &saver->output);
    code_string(codec, &saver->real_output);
    code_string(codec, &saver->aside);
    code_optional_string(codec, &saver->repository);
}

static void code_repositories(Codec *codec, void *call)
{
    code_strings(codec, &((Saver *)call)->repositories);
}
FILES_JOB(SAVE, Saver, serve_save, code_saver, code_repositories);

/* Git runs in the task's own sandbox, where the repository is. */
static bool make_bundle(Arena *arena, const RunOptions *given, const Sandbox *sandbox, const char *repository,
                        Error *error)
{
    RunOptions options = {.state = given->state, .sandbox = sandbox->name};
    SCOPED_FD output = -1;
    const char *script = arena_format(arena,
                                      "set -e; rm -rf ~/" BUNDLE "; cd ./%s; export GIT_DIR=. GIT_WORK_TREE=.; "
                                      "[ -z \"$(git rev-list -1 --all)\" ] || git bundle create -q ~/" BUNDLE " --all",
                                      shell_quote(arena, repository));
    FOR_EACH (flag, given->sources.flags)
        if (is_word_in(flag->field->flag, "isolation disk"))
            LIST_ADD(arena, &options.sources.flags, *flag);
    helper_set(arena, &options, "workspace", sandbox->workspace);
    return run_helper(arena, options, script, text_of(""), &output, error) ||
           fail(error, "cannot bundle the commits in %s: %s", repository, error->message);
}

static bool save_all(Arena *arena, const RunOptions *options, const SandboxRequest *request, Saver saver, Error *error)
{
    SCOPED_CLIENT client = CLIENT_CLOSED;
    SandboxNeeds needs = {.follows_guards = true, .writable = {(const char *[]){saver.real_output, saver.aside}, 2}};
    Saver files = saver;
    if (!client_open(arena, request, needs, &client, error) || !sandbox_is_sound(&client.sandbox, error) ||
        !client_call(&client, SAVE, &files, error))
        return false;
    FOR_EACH (repository, files.repositories) {
        Saver bundle = saver;
        bundle.repository = *repository;
        client_close(&client);
        if (!make_bundle(arena, options, &client.sandbox, *repository, error) ||
            !client_open(arena, request, needs, &client, error) || !client_call(&client, SAVE, &bundle, error))
            return false;
    }
    return client_do(&client, SANDBOX_REMOVE, error);
}

static bool make_output(Arena *arena, Saver *saver, bool *is_new, Error *error)
{
    const char *given = saver->output;
    saver->output = given ? given : USUAL_FOLDER;
    for (unsigned number = 2; !(*is_new = mkdir(saver->output, 0777) == 0) && errno == EEXIST && !given; number++)
        saver->output = arena_format(arena, USUAL_FOLDER "-%u", number);
    if ((!*is_new && errno != EEXIST) || !(saver->real_output = path_real(arena, saver->output)))
        return fail_errno(error, "cannot make the folder %s", saver->output);
    return make_private_folders(arena, saver->aside) || fail_errno(error, "cannot make the folder %s", saver->aside);
}

bool save_task_results(Arena *arena, const RunOptions *options, const char *name, const char *output, Error *error)
{
    SandboxRequest request = {state_folder(arena, options->state), name, .cancellation = -1, .patience = INFINITY};
    Saver saver = {output, .aside = arena_format(arena, "%s/set-aside/%s", request.state, name)};
    bool is_new = false;
    bool is_saved = make_output(arena, &saver, &is_new, error) && save_all(arena, options, &request, saver, error);
    /* These fail, as they should, if anything is in the folder. */
    (void)rmdir(saver.aside);
    if (is_new)
        (void)rmdir(saver.output);
    return is_saved || fail(error, "%s; the results stay in the sandbox %s", error->message, name);
}
