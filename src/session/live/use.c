#include "session/live/use.h"

#include "base/fd.h"
#include "base/path.h"
#include "session/emit.h"
#include "session/live/connection.h"
#include "session/steps.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* With -1, the place gets /dev/null. If it kept what it had, output could go to the wrong client. */
static void replace_standard(int place, int *fd)
{
    SCOPED_FD source = *fd >= 0 ? fd_take(fd) : open("/dev/null", O_RDWR | O_CLOEXEC);
    if (source < 0 || dup2(source, place) < 0)
        _exit(EXIT_JAILEXEC_FAILED);
}

static RunOptions options_of(const RunOptions *session, const RunOptions *call)
{
    RunOptions options = *session;
    options.mode = call->mode;
    options.language = call->language;
    options.justification = call->justification;
    options.approved = call->approved;
    options.wants_ledger = session->wants_ledger || call->wants_ledger;
    options.is_raw = call->is_raw;
    options.has_terminal = call->has_terminal;
    options.is_quiet = call->is_quiet;
    options.is_for_people = call->is_for_people;
    options.streams = call->streams;
    return options;
}

/* The request's own settings come after the option, and so can only tighten it. */
static void settle_timeout(Use *use)
{
    const Field *timeout = field_of_flag("timeout");
    Request *request = &use->call.request;
    SettingList settings = {0};
    if (use->assignment.timeout)
        LIST_ADD(&use->arena, &settings, (Setting){timeout, use->assignment.timeout});
    FOR_EACH (setting, request->settings)
        LIST_ADD(&use->arena, &settings, *setting);
    request->settings = settings;
    FOR_EACH (setting, settings)
        use->has_own_timeout = use->has_own_timeout || setting->field == timeout;
}

/* Other workers share its position. */
static bool read_shell(Use *use)
{
    SCOPED_FD file = fd_take(&use->assignment.shell_file);
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    char *bytes = arena_alloc_unset(&use->arena, (size_t)status.st_size, 1);
    Codec codec = {true, .written = {.arena = &use->arena}, .unread = {bytes, (size_t)status.st_size}};
    return pread(file, bytes, codec.unread.length, 0) == status.st_size &&
           codec_read(&codec, code_shell, &use->assignment.shell);
}

Use *use_enter(Session *session, Link *link)
{
    Front *front = &session->front;
    Use *use = memory_or_exit(calloc(1, sizeof *use));
    Call *call = &use->call;
    use->session = session;
    use->assignment = link->order;
    arena_adopt(&use->arena, &link->arena);
    link->has_call = false;
    Channel client = clients_channel(use->assignment.client);
    if (!read_shell(use) || !channel_receive(&client, &use->arena, code_call, call)) {
        use_free(&use);
        return NULL;
    }
    use->options = options_of(&session->options, &call->options);
    settle_timeout(use);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (call->streams[stream] >= 0)
            replace_standard(stream, &call->streams[stream]);
    front->options = &use->options;
    front->records.fd = fd_take(&call->records);
    front->terminal = fd_take(&call->terminal);
    front->steering = fd_take(&call->steering);
    front->cancellation = use->assignment.client;
    use->run = begin_run(front, &use->arena, &call->request);
    use->run->outcome.session = (SessionOutcome){
        session->options.session.name, session_planned_path(session, &use->arena, use->assignment.shell.folder)};
    FOR_EACH (warning, use->assignment.warnings)
        if (!list_contains(use->run->warnings, *warning))
            LIST_ADD(&use->arena, &use->run->warnings, *warning);
    return use;
}

static bool fits_the_jail(const Use *use)
{
    Run *run = use->run;
    const Admission *fixed = &use->session->run->admission;
    const char *differing = run->admission.prepared != fixed->prepared ? "profile or agent_id" : NULL;
    FOR_EACH (setting, use->call.request.settings)
        if (!is_word_in(setting->field->flag, "timeout max-output") &&
            field_exceeds(setting->field, &fixed->policy, &run->admission.policy))
            differing = setting->field->flag;
    return !differing || fail(&run->error,
                              "the request's %s needs another jail than the one that the session has; leave it out, or "
                              "use another session",
                              differing);
}

static bool find_folder(Use *use)
{
    Run *run = use->run;
    const Session *session = use->session;
    const char *given = use->call.request.folder;
    const char *usual = use->assignment.shell.folder;
    use->folder = !given ? usual
                  : *given == '/'
                      ? plan_real_path(run->arena, &session->run->plan, path_resolve(run->arena, "/", given))
                      : path_resolve(run->arena, usual, given);
    use->real_folder = session_find_folder(session, run->arena, use->folder);
    if (!use->real_folder)
        return fail(&run->error, "cannot start in %s, as the jail has no such folder; nothing ran",
                    session_planned_path(session, run->arena, use->folder));
    run->admission.start = session_planned_path(session, run->arena, use->real_folder);
    return true;
}

bool use_admit(Use *use, Reason *reason)
{
    return admit_request(use->run, reason) && fits_the_jail(use) && find_folder(use);
}

/* An interpreter's filter cannot change, and any later cell may be recorded. The guards must hear of each call too. */
static Watching watching_for(const Run *run, Watching fixed, bool is_cell, bool is_guarded)
{
    bool is_recorded = is_cell || run->front->records.fd >= 0 || wants_ledger(run);
    return (is_recorded || is_guarded) && run->submission.policy->watch_files == WATCH_AUTO ? WATCH_ALL_FILES : fixed;
}

void use_join(Use *use, bool is_cell)
{
    Run *run = use->run;
    const Run *whole = use->session->run;
    run->plan = whole->plan;
    run->plan.start = run->admission.start;
    run->plan.watching = watching_for(run, whole->plan.watching, is_cell, whole->storage.guard.request.roots.count);
    run->storage = whole->storage;
    run->storage.arena = run->arena;
    run->launch = whole->launch;
    run->launch.plan = &run->plan;
    run->workspace.sandbox = whole->workspace.sandbox;
    run->began = file_clock_now();
}

static void reset_sink(Sink *sink)
{
    queue_free(&sink->pending);
    sink->error = 0;
}

void use_leave(Use *use, const Answer *answer)
{
    Front *front = &use->session->front;
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        replace_standard(stream, &(int){-1});
    reset_sink(&front->records);
    reset_sink(&front->raw[0]);
    reset_sink(&front->raw[1]);
    fd_close(&front->records.fd);
    fd_close(&front->terminal);
    fd_close(&front->steering);
    front->cancellation = -1;
    front->options = &use->session->options;
    send_answer(use->assignment.client, answer);
    fd_close(&use->assignment.client);
}

void use_free(Use **use)
{
    if (!*use)
        return;
    if ((*use)->run)
        outcome_free(&(*use)->run->outcome);
    fd_close(&(*use)->assignment.client);
    arena_free(&(*use)->arena);
    free(*use);
    *use = NULL;
}
