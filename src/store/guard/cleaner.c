#include "store/guard/cleaner.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

typedef struct {
    GuardRequest request;
    GuardPins pins;
    StringList warnings;
} Opening;

/* In the cleaner. */
static Guard guard;
static const GuardRequest *opened_with;
static int jails_init = -1;

static void finish_alone(Arena *arena)
{
    if (jails_init >= 0 && TEMP_FAILURE_RETRY(poll(&(struct pollfd){jails_init, POLLIN}, 1, -1)) < 0)
        return;
    if (jails_init >= 0 && guard_needs_sweep())
        guard_sweep(arena, &guard);
    guard_drop_survey();
    guard_close(&guard);
}

static void code_root(Codec *codec, GuardRoot *root)
{
    code_string(codec, &root->path);
    code_strings(codec, &root->folders.all);
    code_strings(codec, &root->folders.with_git);
}

static void code_request(Codec *codec, void *call)
{
    GuardRequest *request = &((Opening *)call)->request;
    CODE_LIST(codec, request->roots, code_root);
    code_strings(codec, &request->given);
    code_strings(codec, &request->policies);
    code_strings(codec, &request->read_only);
    code_optional_string(codec, &request->home);
    code_optional_string(codec, &request->store);
    code_optional_string(codec, &request->state);
    code_bool(codec, &request->includes_hooks);
    code_bool(codec, &request->has_mounts);
    code_bool(codec, &request->is_dry_run);
}

/* A pin only makes a path read-only, and the plan drops one that is not in a writable folder. */
static void code_pins(Codec *codec, GuardPins *pins)
{
    code_paths_within(codec, &pins->paths, "/");
    CODE_INTEGER(codec, pins->given_count);
    code_require(codec, pins->given_count <= pins->paths.count);
    code_paths_within(codec, &pins->placeholders, "/");
}

static void code_opened(Codec *codec, void *call)
{
    Opening *opening = call;
    code_pins(codec, &opening->pins);
    code_strings(codec, &opening->warnings);
}

static bool serve_open(Arena *arena, void *call, Error *error)
{
    Opening *opening = call;
    files_on_front_gone(finish_alone);
    opened_with = &opening->request;
    bool is_open = guard_open(arena, &opening->request, &guard, &opening->warnings, error);
    opening->pins = guard.pins;
    return is_open;
}
FILES_JOB(OPEN, Opening, serve_open, code_request, code_opened);

static bool serve_watch(Arena *arena, void *init, Error *error)
{
    (void)arena, (void)error;
    jails_init = *(int *)init;
    return true;
}
FILES_JOB(WATCH, int, serve_watch, code_descriptor, code_nothing);

static void code_set_aside(Codec *codec, SetAside *file)
{
    code_string(codec, &file->path);
    code_string(codec, &file->message);
}

static void code_sweep(Codec *codec, void *call)
{
    Sweep *sweep = call;
    CODE_LIST(codec, sweep->set_aside, code_set_aside);
    code_strings(codec, &sweep->warnings);
    code_strings(codec, &sweep->failures);
}

static bool serve_sweep(Arena *arena, void *sweep, Error *error)
{
    (void)error;
    if (guard_needs_sweep())
        *(Sweep *)sweep = guard_sweep(arena, &guard);
    fd_close(&jails_init);
    return true;
}
FILES_JOB(SWEEP, Sweep, serve_sweep, code_nothing, code_sweep);

static bool serve_close(Arena *arena, void *call, Error *error)
{
    (void)arena, (void)call, (void)error;
    fd_close(&jails_init);
    guard_drop_survey();
    guard_close(&guard);
    return true;
}
FILES_JOB(CLOSE, char, serve_close, code_nothing, code_nothing);

static void code_step(Codec *codec, void *call)
{
    GuardStep *step = call;
    CODE_ENUM(codec, step->kind, STEP_RELEASE);
    CODE_LIST(codec, step->roots, code_root);
    if (step->kind == STEP_BEGIN) {
        code_fd(codec, &step->inotify);
        code_fd(codec, &step->in_use);
    }
}

static void code_stepped(Codec *codec, void *call)
{
    GuardStep *step = call;
    code_sweep(codec, &step->sweep);
    code_look_watches(codec, &step->watches);
    code_pins(codec, &step->pins);
    code_bool(codec, &step->has_newly_locked);
    code_bool(codec, &step->has_writer);
}

static bool serve_step(Arena *arena, void *step, Error *error)
{
    return guard_step(arena, &guard, opened_with, step, error);
}
FILES_JOB(STEP, GuardStep, serve_step, code_step, code_stepped, .is_repeated = true);

/* In the front. */

static bool start(Arena *arena, Files *files, Opening *opening, Error *error)
{
    const GuardRequest *request = &opening->request;
    /* A container may have no init that reaps orphans, so only runs with --guard, as under a hook, make one. */
    FilesStart start = {{.sees_names = true, .moves_across = !request->is_dry_run},
                        request->roots.items->path,
                        .is_cleaner = true,
                        .is_orphan = request->given.count && !request->is_dry_run};
    FOR_EACH (root, request->roots)
        LIST_ADD(arena, request->is_dry_run ? &start.reach.readable : &start.reach.writable, root->path);
    if (request->store)
        LIST_ADD(arena, &start.reach.writable, request->store);
    /* Without that folder, files are set aside where they are. */
    const char *aside = request->state && !request->is_dry_run ? path_resolve(arena, request->state, SET_ASIDE) : NULL;
    if (aside && make_private_folders(arena, aside))
        LIST_ADD(arena, &start.reach.writable, aside);
    return files_start(files, start, error) && files_call(files, OPEN, arena, opening, error);
}

bool cleaner_open(Arena *arena, const GuardRequest *request, GuardCleaner *cleaner, StringList *warnings, Error *error)
{
    Opening opening = {*request};
    if (!request->roots.count || (request->includes_hooks && !request->given.count && !request->policies.count))
        return true;
    bool is_open = start(arena, &cleaner->files, &opening, error);
    cleaner->request = *request;
    cleaner->pins = opening.pins;
    list_extend(arena, warnings, opening.warnings);
    return is_open;
}

bool cleaner_watch(Arena *arena, GuardCleaner *cleaner, pid_t init, Error *error)
{
    if (!cleaner->request.roots.count)
        return true;
    SCOPED_FD jail = pidfd_open(init, 0);
    return jail < 0 ? fail_errno(error, "cannot start the guard's cleaner")
                    : files_call(&cleaner->files, WATCH, arena, &jail, error);
}

/* The baseline outlasts a cleaner, so a second one can still take back what the run has left. */
Sweep cleaner_sweep(Arena *arena, GuardCleaner *cleaner)
{
    Sweep sweep = {arena};
    Error lost;
    Error again;
    if (!cleaner->files.is_running || files_call(&cleaner->files, SWEEP, arena, &sweep, &lost))
        return sweep;
    files_stop(&cleaner->files);
    if (start(arena, &cleaner->files, &(Opening){cleaner->request}, &again))
        (void)files_call(&cleaner->files, SWEEP, arena, &sweep, &again);
    LIST_ADD(arena, &sweep.failures,
             arena_format(arena, "%s, while it guarded %s", lost.message, cleaner->request.roots.items->path));
    return sweep;
}

bool cleaner_step(Arena *arena, GuardCleaner *cleaner, GuardStep *step, Error *error)
{
    return files_call(&cleaner->files, STEP, arena, step, error);
}

void cleaner_close(GuardCleaner *cleaner)
{
    SCOPED_ARENA arena = {0};
    Error error;
    if (cleaner->files.is_running && !files_call(&cleaner->files, CLOSE, &arena, &(char){0}, &error))
        warn_user("%s", error.message);
    files_stop(&cleaner->files);
    *cleaner = (GuardCleaner){0};
}
