#include "store/sandbox.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/units.h"
#include "base/user.h"
#include "jail/reach.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/git/layout.h"
#include "store/journal.h"
#include "store/mark.h"
#include "store/migrate.h"
#include "store/run.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define HEADING "jailexec sandbox "
/* A shorter wait, as between the requests of --jobs, is not worth a message. */
#define SILENT_WAIT_SECONDS 0.25

enum { ABOUT_BYTES_MAX = 65536, PAUSE_MILLISECONDS = 10 };

bool sandbox_name_is_valid(const char *name, Error *error)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return (*name && !is_one_of(*name, ".-") && !name[strspn(name, letters)] && strlen(name) <= SANDBOX_NAME_MAX) ||
           fail(error,
                "'%.120s' cannot name a sandbox; use up to 100 letters, digits, '_', '.' and '-', with a letter or "
                "digit first",
                name);
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

StringList sandbox_names(Arena *arena, const char *state)
{
    StringList all = folder_names(arena, path_resolve(arena, state, "sandboxes"));
    StringList names = {0};
    FOR_EACH (name, all)
        if (access(arena_format(arena, "%s/sandboxes/%s/about", state, *name), F_OK) == 0)
            LIST_ADD(arena, &names, *name);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

const char *sandbox_own_workspace(Arena *arena, const char *state, const char *name)
{
    return arena_format(arena, "%s/sandboxes/%s/" SANDBOX_INPUT, state, name);
}

bool sandbox_fail(const Sandbox *sandbox, Error *error)
{
    return fail_errno(error, "cannot write to %s", sandbox->path);
}

static bool fail_missing(const Sandbox *sandbox, Error *error)
{
    if (errno == ENOENT)
        return fail_as(error, ERROR_ABSENT, "there is no sandbox '%s'; 'jailexec sandbox list' names those there are",
                       sandbox->name);
    return fail_errno(error, "cannot open the sandbox %s", sandbox->path);
}

bool sandbox_locate(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error)
{
    const char *path = arena_format(arena, "%s/sandboxes/%s", state, name);
    *sandbox = (Sandbox){arena,
                         name,
                         path,
                         "",
                         .own = {arena, -1, .workspace = &sandbox->host},
                         .host = {arena, -1},
                         .database = {arena, subpath(arena, path, DATABASE_FILE)},
                         .mark = -1};
    return sandbox_name_is_valid(name, error);
}

static bool fail_to_wait(const Sandbox *sandbox, const SandboxRequest *request, Error *error)
{
    if (errno == ECANCELED)
        return fail(error, "the wait for the sandbox '%s' was cancelled", sandbox->name);
    if (errno != EAGAIN)
        return fail_missing(sandbox, error);
    return fail_as(
        error, ERROR_BUSY,
        "the sandbox '%s' is in use by another command, which has not ended within %s; try again, or fork it",
        sandbox->name, describe_duration(sandbox->arena, request->patience));
}

/* A session that ends meanwhile leaves `session` unset, and the lock is to be had. */
static bool meet_session(Sandbox *sandbox, const SandboxRequest *request, Error *error)
{
    const char *session = mark_open(sandbox) ? mark_session(sandbox) : NULL;
    if (session && !request->joins_session)
        return fail_as(error, ERROR_IN_SESSION,
                       "the session '%s' has the sandbox '%s' open; end it first with 'jailexec session stop %s', "
                       "which keeps its changes. Until then, run commands with --session %s; 'jailexec sandbox' can "
                       "diff, apply, and drop paths",
                       session, sandbox->name, session, session);
    if (session && !mark_take_turn(sandbox, SILENT_WAIT_SECONDS, request->cancellation)) {
        if (errno == EAGAIN && request->patience)
            warn_user("waiting for the sandbox '%s', which another command is using", sandbox->name);
        if (!mark_take_turn(sandbox, request->patience, request->cancellation))
            return fail_to_wait(sandbox, request, error);
    }
    sandbox->session = session ? mark_session(sandbox) : NULL;
    if (!sandbox->session)
        fd_close(&sandbox->mark);
    return true;
}

static bool wait_for_lock(Sandbox *sandbox, const SandboxRequest *request, double start, Error *error)
{
    struct pollfd cancelled = {.fd = request->cancellation, .events = POLLIN};
    for (bool has_spoken = false; flock(sandbox->own.root, LOCK_EX | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK)
            return fail_missing(sandbox, error);
        if (!meet_session(sandbox, request, error) || sandbox->session)
            return sandbox->session;
        double waited = monotonic_now() - start;
        errno = waited >= request->patience ? EAGAIN : ECANCELED;
        if (errno == EAGAIN || poll(&cancelled, 1, PAUSE_MILLISECONDS) != 0)
            return fail_to_wait(sandbox, request, error);
        if (!has_spoken && (has_spoken = waited >= SILENT_WAIT_SECONDS))
            warn_user("waiting for the sandbox '%s', which another command is using", sandbox->name);
    }
    /* A command may still be at work beside a session that was killed. */
    return !mark_open(sandbox) || mark_remove(sandbox, request->patience, request->cancellation) ||
           fail_to_wait(sandbox, request, error);
}

/* Whoever had the lock before may have dropped the sandbox. */
bool sandbox_lock(Arena *arena, const SandboxRequest *request, Sandbox *sandbox, Error *error)
{
    struct stat status = {0};
    double start = monotonic_now();
    if (!sandbox_locate(arena, request->state, request->name, sandbox, error))
        return false;
    while (!status.st_nlink) {
        fd_close(&sandbox->own.root);
        if (request->workspace && !make_private_folders(arena, sandbox->path))
            return fail(error, "cannot make %s (%m); name another state folder with --state", sandbox->path);
        sandbox->own.root = open(sandbox->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (sandbox->own.root < 0)
            return fail_missing(sandbox, error);
        if (!wait_for_lock(sandbox, request, start, error))
            return false;
        if (fstat(sandbox->own.root, &status) != 0)
            return fail_missing(sandbox, error);
    }
    return status.st_uid == file_user() || fail(error, "the sandbox %s belongs to another user", sandbox->path);
}

bool sandbox_read_about(Sandbox *sandbox, Error *error)
{
    Arena *arena = sandbox->arena;
    Text rest;
    bool is_open = sandbox->own.root >= 0;
    if (!read_plain_file(arena, is_open ? sandbox->own.root : AT_FDCWD,
                         is_open ? "about" : subpath(arena, sandbox->path, "about"), ABOUT_BYTES_MAX, &rest))
        return fail_missing(sandbox, error);
    Text heading = text_take_line(&rest);
    long layout = text_starts_with(heading, HEADING) ? strtol(heading.start + strlen(HEADING), NULL, 10) : 0;
    if (layout > SANDBOX_LAYOUT)
        return fail(error,
                    "the sandbox '%s' has layout version %ld, and this jailexec reads up to %d; use a newer jailexec",
                    sandbox->name, layout, SANDBOX_LAYOUT);
    sandbox->layout = (int)layout;
    sandbox->is_copy = text_is(text_take_line(&rest), "copy");
    if (layout == 1)
        sandbox->run_start = parse_run_start(text_take_line(&rest).start);
    if (layout < 1 || !rest.length)
        return fail(error, "%s/about is damaged; remove that folder", sandbox->path);
    sandbox->workspace = arena_copy(arena, rest.start, rest.length - 1);
    return true;
}

bool sandbox_write_about(const Sandbox *sandbox, Error *error)
{
    const char *about = arena_format(sandbox->arena, HEADING "%d\n%s\n%s\n", SANDBOX_LAYOUT,
                                     sandbox->is_copy ? "copy" : "overlay", sandbox->workspace);
    return replace_file(sandbox->own.root, "about", text_of(about)) || sandbox_fail(sandbox, error);
}

bool sandbox_peek(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error)
{
    return sandbox_locate(arena, state, name, sandbox, error) && sandbox_read_about(sandbox, error);
}

/* A sandbox can be read without its workspace. */
void sandbox_open_workspace(Sandbox *sandbox)
{
    if (*sandbox->workspace && sandbox->host.root < 0)
        sandbox->host.root = reach_open(sandbox->workspace, O_PATH | O_DIRECTORY);
}

bool sandbox_has_workspace(const Sandbox *sandbox, Error *error)
{
    return sandbox->host.root >= 0 || !*sandbox->workspace ||
           fail(error, "%s, the workspace of the sandbox '%s', is not there; if it has moved, name it with --workspace",
                sandbox->workspace, sandbox->name);
}

const char *sandbox_repository_top(const Sandbox *sandbox)
{
    const char *top = *sandbox->workspace && !path_within(sandbox->workspace, sandbox->path)
                          ? git_work_tree(sandbox->arena, subpath(sandbox->arena, sandbox->workspace, "any"), "/")
                          : NULL;
    return top ? top : sandbox->workspace;
}

bool sandbox_join(Arena *arena, const char *state, const char *name, int lent, Sandbox *sandbox, Error *error)
{
    bool is_read = sandbox_peek(arena, state, name, sandbox, error);
    sandbox->own.root =
        lent >= 0 || !is_read ? lent : open(sandbox->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (!is_read || (sandbox->own.root < 0 && !fail_missing(sandbox, error)))
        return false;
    facts_load(sandbox);
    sandbox_open_workspace(sandbox);
    (void)find_run(sandbox);
    return true;
}

/* Without `about`, whatever is here is left from a drop or a fork that was cut short. */
static bool create(Sandbox *sandbox, const char *state, Error *error)
{
    sandbox->layout = SANDBOX_LAYOUT;
    if (!tree_empty(sandbox->own.root) ||
        (equal(sandbox->workspace, sandbox_own_workspace(sandbox->arena, state, sandbox->name)) &&
         mkdirat(sandbox->own.root, SANDBOX_INPUT, 0755) != 0))
        return sandbox_fail(sandbox, error);
    return sandbox_write_about(sandbox, error);
}

/* A workspace that was renamed is known again when a command is given in it. Returns whether it has moved. */
static bool follow_workspace(Sandbox *sandbox, const SandboxRequest *request)
{
    Arena *arena = sandbox->arena;
    const char *identity = sandbox->facts.workspace_identity;
    const char *here = request->moved_to    ? request->moved_to
                       : request->workspace ? request->workspace
                                            : path_real(arena, ".");
    if (!here || !*sandbox->workspace || equal(here, sandbox->workspace))
        return false;
    /* A link that was left under the old name does not count. */
    const char *old = path_real(arena, sandbox->workspace);
    bool has_stayed =
        old && equal(old, sandbox->workspace) && *identity && equal(folder_identity(arena, old), identity);
    if (has_stayed || (!request->moved_to && (!*identity || !equal(folder_identity(arena, here), identity))))
        return false;
    warn_user("the workspace of the sandbox '%s' is now %s", sandbox->name, here);
    sandbox->workspace = here;
    return true;
}

bool sandbox_follow_workspace(Sandbox *sandbox, const SandboxRequest *request, bool *has_moved, Error *error)
{
    const char *named = request->moved_to ? request->moved_to : request->workspace;
    *has_moved = follow_workspace(sandbox, request);
    return !named || equal(named, sandbox->workspace) ||
           fail(error, "the sandbox '%s' belongs to the workspace %s; use another name, or 'jailexec sandbox drop %s'",
                sandbox->name, *sandbox->workspace ? sandbox->workspace : "none", sandbox->name);
}

static bool recover(Sandbox *sandbox, bool has_moved, Error *error)
{
    keep_reserve(sandbox);
    if (sandbox->layout < SANDBOX_LAYOUT && !migrate_layout_1(sandbox, error))
        return false;
    if (has_moved && !(sandbox_write_about(sandbox, error) && facts_save(sandbox, error)))
        return false;
    bool was_interrupted = store_has_moves(sandbox);
    if (was_interrupted && !store_carry_out(sandbox, error))
        return false;
    if (!finish_interrupted(sandbox, error) ||
        (find_run(sandbox) && !sandbox_end_run(sandbox, BYTES_UNKNOWN, &(FileChanges){0}, &(StringList){0}, error)))
        return false;
    return !was_interrupted || (sandbox_clear_run(sandbox, error) && facts_measure(sandbox, error));
}

/* A session whose workspace is not copy-on-write has no run, and leaves the sandbox's changes to us. */
static bool recover_beside_session(Sandbox *sandbox, Error *error)
{
    sandbox->is_live = find_run(sandbox);
    return (sandbox->is_live || store_carry_out(sandbox, error)) && finish_interrupted(sandbox, error);
}

bool sandbox_enter(Arena *arena, const SandboxEntry *entry, Sandbox *sandbox, Error *error)
{
    struct stat before;
    Error trouble;
    if (!sandbox_locate(arena, entry->state, entry->name, sandbox, error))
        return false;
    if ((sandbox->own.root = reach_open(sandbox->path, O_RDONLY | O_DIRECTORY)) < 0)
        return fail_missing(sandbox, error);
    if (!entry->is_new && !sandbox_read_about(sandbox, error))
        return false;
    sandbox->workspace = entry->workspace;
    if (entry->is_new && !create(sandbox, entry->state, error))
        return false;
    facts_load(sandbox);
    if (entry->has_moved)
        sandbox->facts.workspace_identity = folder_identity(arena, sandbox->workspace);
    sandbox_open_workspace(sandbox);
    if (!entry->mends)
        return true;
    if (fstat(sandbox->own.root, &before) != 0)
        return fail_missing(sandbox, error);
    if (entry->has_session ? !recover_beside_session(sandbox, &trouble) : !recover(sandbox, entry->has_moved, &trouble))
        sandbox->trouble = arena_string(arena, trouble.message);
    /* Mending is no use of the sandbox. */
    (void)futimens(sandbox->own.root, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, before.st_mtim});
    return !sandbox->is_live || sandbox_read_run(sandbox, error);
}

bool sandbox_is_whole(Sandbox *sandbox, Error *error)
{
    return !journal_numbers(sandbox, true).count ||
           fail(error, "an apply of the sandbox '%s' was interrupted, and 'jailexec sandbox list' rolls it back",
                sandbox->name);
}

bool sandbox_is_sound(const Sandbox *sandbox, Error *error)
{
    return !sandbox->trouble ||
           fail(error, "%s; until that is mended, 'jailexec sandbox diff %s' still gives its changes", sandbox->trouble,
                sandbox->name);
}

bool sandbox_mark_used(const Sandbox *sandbox, Error *error)
{
    return futimens(sandbox->own.root, NULL) == 0 || sandbox_fail(sandbox, error);
}

void sandbox_close(Sandbox *sandbox)
{
    if (!subtree_relock(&sandbox->own) || !subtree_relock(&sandbox->host))
        warn_user("cannot give a folder its mode back: %m");
    database_close(&sandbox->database);
    fd_close(&sandbox->mark);
    fd_close(&sandbox->host.root);
    fd_close(&sandbox->own.root);
}
