#include "store/guard/steps.h"

#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>

/* A cleaner serves one session. */
static struct {
    int inotify;
    int in_use;
    Arena arena; /* of the guard, once one has been adopted */
    Guard survey;
    Arena survey_arena;
    LookWatcher watcher;
    Arena watcher_arena;
} session = {-1, -1};

bool guard_needs_sweep(void)
{
    return session.in_use < 0 || poll(&(struct pollfd){session.in_use, POLLIN}, 1, 0) != 0;
}

void guard_drop_survey(void)
{
    guard_close(&session.survey);
    arena_free(&session.survey_arena);
    session.survey = (Guard){0};
}

/* Without inotify no watch can be set, and the watcher says so. */
static LookWatcher *new_watcher(const GuardRequest *request)
{
    arena_free(&session.watcher_arena);
    session.watcher = (LookWatcher){&session.watcher_arena, session.inotify};
    FOR_EACH (root, request->roots)
        LIST_ADD(&session.watcher_arena, &session.watcher.roots, root->path);
    return &session.watcher;
}

/* A run that joined it hours later would take back all that the user has done since. */
static void leave_baselines(Arena *arena, Guard *guard, Sweep *sweep)
{
    bool was_abandoned = false;
    FOR_EACH (watched, guard->watched)
        was_abandoned = was_abandoned || watched->baseline.was_abandoned;
    if (was_abandoned)
        *sweep = guard_sweep(arena, guard);
    FOR_EACH (watched, guard->watched) {
        watched->baseline.was_abandoned = false;
        baseline_leave(&watched->baseline);
    }
}

static bool has_newly_locked(const Guard *old, const Guard *new)
{
    for (size_t index = 0; index < old->watched.count && index < new->watched.count; index++)
        FOR_EACH (file, new->watched.items[index].baseline.inventory.files)
            if ((*file)->kind == GUARDED_LOCKED &&
                !guarded_before(&old->watched.items[index].baseline.inventory, *file))
                return true;
    return false;
}

static bool survey(Arena *arena, const Guard *guard, const GuardRequest *request, GuardStep *step, Error *error)
{
    GuardRequest renewed = *request;
    renewed.roots = step->roots;
    guard_drop_survey();
    arena_adopt(&session.survey_arena, arena);
    session.survey.watcher = new_watcher(request);
    bool is_open = guard_open(&session.survey_arena, &renewed, &session.survey, &(StringList){0}, error);
    leave_baselines(arena, &session.survey, &step->sweep);
    step->pins = session.survey.pins;
    step->watches = session.watcher.watches;
    step->has_newly_locked = has_newly_locked(guard, &session.survey);
    return is_open;
}

static void adopt(Guard *guard)
{
    guard_close(guard);
    arena_free(&session.arena);
    arena_adopt(&session.arena, &session.survey_arena);
    *guard = session.survey;
    session.survey = (Guard){0};
}

static bool has_writer(void)
{
    FOR_EACH (path, session.watcher.files) {
        SCOPED_FD file = open_deep(AT_FDCWD, *path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
        if (file >= 0 && files_has_writer(file))
            return true;
    }
    return false;
}

bool guard_step(Arena *arena, Guard *guard, const GuardRequest *request, GuardStep *step, Error *error)
{
    switch (step->kind) {
    case STEP_BEGIN:
        session.inotify = step->inotify;
        session.in_use = step->in_use;
        leave_baselines(arena, guard, &step->sweep);
        break;
    case STEP_SURVEY:
        return survey(arena, guard, request, step, error);
    case STEP_ADOPT:
        adopt(guard);
        break;
    case STEP_SHARE:
        FOR_EACH (watched, guard->watched)
            if (watched->is_shared)
                baseline_share(&watched->baseline);
        break;
    case STEP_SWEEP:
        guard->watcher = new_watcher(request);
        step->sweep = guard_sweep(arena, guard);
        step->watches = session.watcher.watches;
        leave_baselines(arena, guard, &step->sweep);
        break;
    case STEP_FIND_WRITER:
        step->has_writer = has_writer();
        break;
    case STEP_RELEASE:
        guard_drop_survey();
        FOR_EACH (watched, guard->watched) {
            placeholder_release(&watched->placeholder);
            watched->placeholder.path = NULL;
        }
        break;
    }
    return true;
}
