#include "session/live/session.h"

#include "base/fd.h"
#include "plan/drivers.h"
#include "session/collect.h"
#include "session/launch.h"
#include "session/steps.h"

#include <fcntl.h>
#include <linux/openat2.h>

static bool open_front(Session *session, Error *error)
{
    RunOptions *options = &session->options;
    if (!front_open(&session->front, options, error))
        return false;
    const char *profile = policy_profile_for(&options->sources, options->agent, error);
    if (!options->sandbox && session->front.own->policy.workspace_mode == WORKSPACE_COW)
        options->sandbox = options->session.name;
    return profile && (!equal(profile, AUTO_PROFILE) ||
                       fail(error, "the profile auto chooses a jail for each request, and a session has one for all; "
                                   "name a profile"));
}

/* The session's own thread of the gate answers no call. It takes the orders that admit commands. */
static bool begin_gate(Run *run)
{
    Watch watch = describe_watch(run);
    Order order = {ORDER_BEGIN_GATE, gate_setup(&watch)};
    return channel_send(&run->jail.gate.channel, code_order, &order) || role_lost("gate", &run->error);
}

bool session_build(Session *session, const RunOptions *options, int cancellation, Reason *reason, Error *error)
{
    Arena *arena = &session->arena;
    *session = (Session){*options};
    /* Its records go where each call says. */
    session->options.is_raw = session->options.is_quiet = session->options.serves_many = true;
    session->options.audit_fd = -1;
    *reason = REASON_INPUT;
    if (!open_front(session, error))
        return false;
    session->front.cancellation = cancellation;
    session->request = request_new(arena);
    session->request.is_program = true;
    LIST_ADD(arena, &session->request.argv, "bash");
    Run *run = session->run = begin_run(&session->front, arena, &session->request);
    bool is_built = admit_request(run, reason);
    *reason = is_built ? REASON_HOST : *reason;
    is_built = is_built && launch(run, start_jail(run)) && begin_gate(run) &&
               workspace_open(&session->workspace, run, options->session.name, &run->error);
    *error = run->error;
    if (!is_built)
        return false;
    session->first = shell_of_environment(arena, run->launch.environment);
    for (Language language = 0; language < LANGUAGE_UNKNOWN; language++)
        session->drivers[language] = driver_path(arena, storage_plan_request(&run->storage), language);
    return true;
}

bool session_conclude(Session *session, StringList *warnings, Error *error)
{
    Run *run = session->run;
    if (!run)
        return true;
    jail_kill(&run->jail);
    publication_close(&run->publication);
    (void)role_stop(&run->waiting_relay);
    workspace_close(&session->workspace, run, warnings);
    if (run->storage.admission)
        storage_conclude(
            &run->storage, &run->jail,
            &(Collection){run->launch.has_jail, &run->outcome, &run->workspace, warnings, &run->plan, run->began});
    FOR_EACH (violation, run->outcome.violations)
        LIST_ADD(run->arena, warnings, arena_format(run->arena, "%s: %s", violation->target, violation->message));
    jail_close(&run->jail);
    storage_close(&run->storage);
    standby_close(&session->front.standby);
    return !run->outcome.reason || fail(error, "%s", run->outcome.message);
}

const char *session_find_folder(const Session *session, Arena *arena, const char *folder)
{
    SCOPED_FD found = *folder == '/' ? open_resolving(session->run->jail.handles[HANDLE_ROOT], folder,
                                                      O_PATH | O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)
                                     : -1;
    return fd_real_path(arena, found);
}

const char *session_planned_path(const Session *session, Arena *arena, const char *path)
{
    (void)plan_locate(arena, &session->run->plan, &path);
    return path;
}
