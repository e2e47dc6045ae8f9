#include "session/live/guards.h"

#include "base/fd.h"
#include "base/units.h"
#include "session/guarding.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

/* Another session in the folder must hear of a suspect's change before it takes that for the user's. */
#define SUSPECTS_DELAY 0.015
#define USERS_DELAY 0.05
#define PLACEHOLDER_SECONDS 1

/* A sweep's own changes are events too, so it takes a further pass to find that all is quiet. */
enum { PASSES_MAX = 4, NOTICES_MAX = 100, PAUSE_PER_LOOK = 4 };

struct Charge {
    Charge *next;
    pid_t worker;
    Arena arena;
    LIST_OF(SetAside) files;
};

static GuardCleaner *cleaner_of(const Guards *guards)
{
    return &guards->run->storage.guard;
}

static bool has_cleaner(const Guards *guards)
{
    return cleaner_of(guards)->request.roots.count && !*guards->loss.message;
}

static void notify(Guards *guards, const char *notice)
{
    if (guards->notices.count < NOTICES_MAX && !list_contains(guards->notices, notice))
        LIST_ADD(&guards->notices_arena, &guards->notices, arena_string(&guards->notices_arena, notice));
}

static void charge(Guards *guards, pid_t worker, const Sweep *sweep)
{
    Charge *charge = guards->charges;
    while (charge && charge->worker != worker)
        charge = charge->next;
    if (!charge) {
        charge = memory_or_exit(malloc(sizeof *charge));
        *charge = (Charge){guards->charges, worker};
        guards->charges = charge;
    }
    Arena *arena = &charge->arena;
    FOR_EACH (file, sweep->set_aside)
        if (charge->files.count <= VIOLATIONS_MAX)
            LIST_ADD(arena, &charge->files,
                     (SetAside){arena_string(arena, file->path), arena_string(arena, file->message)});
}

/* Each suspect's record gets the violations. A job's may be hours away, so the next result warns too. */
static void report_sweep(Guards *guards, Arena *arena, const Sweep *sweep, pid_t ending)
{
    bool is_told_now = false;
    for (const Suspect *suspect = guards->suspects; suspect && sweep->set_aside.count; suspect = suspect->next) {
        if (!suspect->is_suspected && !(guards->has_writer && suspect->is_alive))
            continue;
        charge(guards, suspect->worker, sweep);
        is_told_now = is_told_now || suspect->worker == ending;
    }
    FOR_EACH (file, sweep->set_aside)
        if (!is_told_now || sweep->set_aside.count > VIOLATIONS_MAX)
            notify(guards, arena_format(arena, "%s: %s", file->path, file->message));
    FOR_EACH (warning, sweep->warnings)
        notify(guards, *warning);
    FOR_EACH (failure, sweep->failures)
        notify(guards, *failure);
    if (sweep->failures.count && !guards->failure)
        guards->failure = arena_format(&guards->notices_arena, "%s" AFTER_FAILED_SWEEP, sweep->failures.items[0]);
}

/* The baseline is gone with the cleaner, and so the session must end. */
static bool ask(Guards *guards, Arena *arena, GuardStep *step, Error *error)
{
    bool is_done = cleaner_step(arena, cleaner_of(guards), step, error);
    if (!is_done && error->code == ERROR_ROLE_LOST)
        guards->loss = *error;
    if (is_done && (step->kind == STEP_SWEEP || step->kind == STEP_SURVEY))
        subject_set(&guards->lookout.guarded, &step->watches);
    return is_done;
}

/* For the steps that fail only with the cleaner's loss. */
static GuardStep take_step(Guards *guards, Arena *arena, GuardStepKind kind)
{
    GuardStep step = {kind};
    (void)ask(guards, arena, &step, &(Error){0});
    return step;
}

static bool is_suspicious(const Guards *guards)
{
    return guards->has_writer || suspects_sum(guards->suspects).is_suspected;
}

/* The marks are read last, as each change comes after the mark of whoever made it. */
static bool read_changes(Guards *guards)
{
    lookout_read(&guards->lookout);
    suspects_read(guards->suspects);
    return subject_needs_look(&guards->lookout, &guards->lookout.guarded);
}

static void sweep(Guards *guards, Arena *arena, pid_t ending)
{
    guards->lookout.guarded.has_changed = guards->is_shared = false;
    guards->is_stale = true;
    GuardStep step = take_step(guards, arena, STEP_SWEEP);
    report_sweep(guards, arena, &step.sweep, ending);
}

/* Sweeps what the suspects have changed, if it may, and then clears those that have come to rest. */
static void judge(Guards *guards, bool may_sweep, pid_t ending)
{
    SCOPED_ARENA arena = {0};
    for (int pass = 0; pass < PASSES_MAX && has_cleaner(guards); pass++) {
        suspects_read(guards->suspects);
        bool is_alive = suspects_sum(guards->suspects).is_alive;
        bool must_ask = (suspects_begin_clearing(guards->suspects) || guards->has_writer) && is_alive;
        bool has_writer = must_ask && take_step(guards, &arena, STEP_FIND_WRITER).has_writer;
        bool may_have_changed = read_changes(guards) || (guards->has_writer && ending);
        if ((pass ? guards->lookout.guarded.has_changed && guards->lookout.inotify >= 0 : may_have_changed) &&
            is_suspicious(guards)) {
            if (!may_sweep && !guards->is_shared)
                (void)take_step(guards, &arena, STEP_SHARE);
            guards->is_shared = !may_sweep;
            if (!may_sweep)
                return;
            sweep(guards, &arena, ending);
            if (suspects_sum(guards->suspects).is_alive)
                continue;
        }
        guards->has_writer = has_writer;
        suspects_clear(&guards->suspects);
        return;
    }
}

static void keep_pins(Guards *guards, const GuardPins *pins)
{
    Arena *arena = &guards->pins_arena;
    arena_free(arena);
    guards->pins = (GuardPins){.given_count = pins->given_count};
    FOR_EACH (path, pins->paths)
        LIST_ADD(arena, &guards->pins.paths, arena_string(arena, *path));
    FOR_EACH (path, pins->placeholders)
        LIST_ADD(arena, &guards->pins.placeholders, arena_string(arena, *path));
    guards->lookout.placeholders = guards->pins.placeholders;
    guards->lookout.mounted.has_changed = true;
}

/* Makes the files as they are now the baseline, unless a payload may have had a part in them. */
static bool renew(Guards *guards, Error *error)
{
    SCOPED_ARENA arena = {0};
    Subject *guarded = &guards->lookout.guarded;
    if (!has_cleaner(guards) || is_suspicious(guards) ||
        !(guards->is_stale || subject_needs_look(&guards->lookout, guarded)))
        return true;
    GuardStep survey = {STEP_SURVEY, .roots = guard_roots(&arena, &guards->run->storage, guards->masking.searches)};
    guarded->has_changed = false;
    guards->is_stale = true;
    if (!ask(guards, &arena, &survey, error))
        return false;
    report_sweep(guards, &arena, &survey.sweep, 0);
    suspects_read(guards->suspects);
    /* The gate does not see a chmod, with which a job could hide what it plants later. */
    guards->has_writer = survey.has_newly_locked && suspects_sum(guards->suspects).is_alive;
    if (is_suspicious(guards)) {
        guarded->has_changed = true;
        return true;
    }
    guards->is_stale = false;
    keep_pins(guards, &survey.pins);
    return ask(guards, &arena, &(GuardStep){STEP_ADOPT}, error);
}

static bool restore(Guards *guards, Error *error)
{
    return !subject_needs_look(&guards->lookout, &guards->lookout.mounted) ||
           masking_restore(&guards->masking, &guards->pins, error);
}

static void set_in_use(Guards *guards, bool is_in_use)
{
    if (guards->in_use >= 0 && is_in_use != guards->is_in_use &&
        (is_in_use ? eventfd_write(guards->in_use, 1) : eventfd_read(guards->in_use, &(eventfd_t){0})) != 0)
        error_set_errno(&guards->loss, "cannot reach the guard's cleaner");
    if (is_in_use != guards->is_in_use)
        guards->release_at =
            !is_in_use && guards->lookout.placeholders.count ? monotonic_now() + PLACEHOLDER_SECONDS : INFINITY;
    guards->is_in_use = is_in_use;
}

bool guards_open(Guards *guards, Run *run, Error *error)
{
    SCOPED_ARENA arena = {0};
    guards->run = run;
    guards->lookout =
        (Lookout){inotify_init1(IN_NONBLOCK | IN_CLOEXEC), &run->admission.policy, .searched.has_changed = true};
    guards->masking = (Masking){run, &guards->lookout};
    guards->is_in_use = guards->is_stale = true;
    keep_pins(guards, &cleaner_of(guards)->pins);
    if (!has_cleaner(guards))
        return true;
    /* A cleaner that takes a lost one's place must not think the user's later repositories new. */
    FOR_EACH (root, cleaner_of(guards)->request.roots)
        root->folders.with_git = root->folders.all;
    guards->in_use = eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC);
    if (guards->in_use < 0)
        return fail_errno(error, "cannot start the session's guards");
    GuardStep step = {STEP_BEGIN, .inotify = guards->lookout.inotify, .in_use = guards->in_use};
    bool is_open = ask(guards, &arena, &step, error);
    report_sweep(guards, &arena, &step.sweep, 0);
    set_in_use(guards, false);
    return is_open;
}

void guards_forget(Guards *guards)
{
    fd_close(&guards->lookout.inotify);
    fd_close(&guards->in_use);
    for (Suspect *suspect = guards->suspects; suspect; suspect = suspect->next)
        fd_close(&suspect->marks);
}

bool guards_admit(Guards *guards, pid_t worker, Watching watching, int *marks, Error *error)
{
    *marks = has_cleaner(guards) ? suspects_add(&guards->suspects, worker, watching == WATCH_ALL_FILES) : -1;
    return *marks >= 0 || !has_cleaner(guards) || fail_errno(error, "cannot make the guard's socket");
}

static void take_notices(Guards *guards, Arena *arena, StringList *warnings)
{
    list_extend(arena, warnings, guards->notices);
    arena_adopt(arena, &guards->notices_arena);
    guards->notices = (StringList){0};
    guards->failure = NULL;
}

static void warn_if_unwatched(Guards *guards)
{
    const Lookout *lookout = &guards->lookout;
    if (guards->has_warned ||
        (lookout->inotify >= 0 && !lookout->guarded.watches.is_incomplete && !lookout->searched.watches.is_incomplete))
        return;
    guards->has_warned = true;
    notify(guards, "inotify cannot watch all of the session's folders, so commands start slower, and a change of yours "
                   "to a guarded file may be set aside while a job runs; see the sysctls fs.inotify.max_user_*");
}

void guards_before(Guards *guards, Workload others, Arena *arena, Assignment *assignment)
{
    Error error;
    Lookout *lookout = &guards->lookout;
    if (has_cleaner(guards))
        judge(guards, !others.has_command, 0);
    else
        lookout_read(lookout);
    bool must_search = subject_needs_look(lookout, &lookout->searched);
    guards->is_stale |= must_search;
    bool is_ready = (!must_search || masking_search(&guards->masking, arena, &assignment->warnings, &error)) &&
                    renew(guards, &error) && restore(guards, &error);
    set_in_use(guards, true);
    guards->due = fmin(guards->due, monotonic_now() + SUSPECTS_DELAY);
    warn_if_unwatched(guards);
    if (!is_ready || *guards->loss.message)
        assignment->refusal = (Refusal){
            REASON_HOST,
            arena_format(arena, "%s; nothing ran. After 'jailexec session stop %s', a new jail is built",
                         is_ready ? guards->loss.message : error.message, guards->run->front->options->session.name)};
}

static void take_charge(Guards *guards, pid_t worker, Arena *arena, Settlement *settlement)
{
    Charge **place = &guards->charges;
    while (*place && (*place)->worker != worker)
        place = &(*place)->next;
    Charge *charge = *place;
    if (!charge)
        return;
    FOR_EACH (file, charge->files)
        LIST_ADD(arena, &settlement->violations, violation_of(file));
    arena_adopt(arena, &charge->arena);
    *place = charge->next;
    free(charge);
}

void guards_after(Guards *guards, pid_t worker, Arena *arena, const News *end, Settlement *settlement)
{
    if (!end->has_processes)
        suspects_end(guards->suspects, worker);
    judge(guards, true, worker);
    take_charge(guards, worker, arena, settlement);
    if (!settlement->failure)
        settlement->failure = *guards->loss.message ? arena_format(arena, "%s" AFTER_FAILED_SWEEP, guards->loss.message)
                                                    : guards->failure;
    take_notices(guards, arena, &settlement->warnings);
}

void guards_watch(Guards *guards, Loop *loop)
{
    guards->has_events = 0;
    loop_watch(loop, has_cleaner(guards) ? cleaner_of(guards)->files.process.channel.socket : -1, POLLIN,
               &guards->has_lost_cleaner);
    loop_wake_at(loop, fmin(guards->due, guards->release_at));
    if (!guards->is_in_use || !has_cleaner(guards) || guards->due < INFINITY)
        return;
    loop_watch(loop, guards->lookout.inotify, POLLIN, &guards->has_events);
    suspects_watch(guards->suspects, loop);
}

/* While a payload lives, the user's changes must be told from its own as they happen. A failure shows at the next
 * command, which tries again. */
static void look(Guards *guards, Workload workload)
{
    Error error;
    double began = monotonic_now();
    suspects_read(guards->suspects);
    judge(guards, !workload.has_command && !suspects_sum(guards->suspects).is_changing, 0);
    (void)(guards->masking.has_searched && renew(guards, &error) && restore(guards, &error));
    guards->look_seconds = monotonic_now() - began;
}

/* The user's changes wait a little longer, and a folder in which much happens is not looked at all the time. */
static void plan_look(Guards *guards)
{
    bool is_users = read_changes(guards) && !is_suspicious(guards);
    guards->due =
        monotonic_now() + fmax(is_users ? USERS_DELAY : SUSPECTS_DELAY, PAUSE_PER_LOOK * guards->look_seconds);
}

static void release_placeholders(Guards *guards)
{
    SCOPED_ARENA arena = {0};
    guards->release_at = INFINITY;
    guards->is_stale = true;
    guards->lookout.placeholders = (StringList){0};
    (void)take_step(guards, &arena, STEP_RELEASE);
}

bool guards_serve(Guards *guards, Workload workload, Error *error)
{
    if (guards->has_lost_cleaner)
        error_set(&guards->loss, "lost the guard's cleaner");
    if (monotonic_now() >= guards->due) {
        guards->due = INFINITY;
        if (has_cleaner(guards))
            look(guards, workload);
    } else if (guards->due == INFINITY && (guards->has_events || suspects_sum(guards->suspects).has_marks)) {
        plan_look(guards);
    }
    if (!workload.has_command && !workload.has_job && !suspects_sum(guards->suspects).is_alive &&
        !is_suspicious(guards)) {
        set_in_use(guards, false);
        guards->due = INFINITY;
    }
    if (monotonic_now() >= guards->release_at)
        release_placeholders(guards);
    *error = guards->loss;
    return !*error->message;
}

void guards_conclude(Guards *guards, Arena *arena, StringList *warnings)
{
    if (!guards->run)
        return;
    jail_kill(&guards->run->jail);
    for (Suspect *suspect = guards->suspects; suspect; suspect = suspect->next)
        suspects_end(suspect, suspect->worker);
    judge(guards, true, 0);
    set_in_use(guards, *guards->loss.message || guards->failure);
    take_notices(guards, arena, warnings);
}
