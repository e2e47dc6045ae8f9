#include "session/launch.h"

#include "base/fd.h"
#include "base/path.h"
#include "session/credentials.h"
#include "session/guarding.h"
#include "session/image.h"
#include "session/inspection.h"
#include "session/settings.h"
#include "store/run.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define SIGN_OF_LIFE_SECONDS 10

static bool is_streamed(const Run *run)
{
    const Request *request = run->submission.request;
    return (run->front->options->streams || request->streams) && !request->operation;
}

static void stream_output(void *context, int stream, Text bytes)
{
    Run *run = context;
    SCOPED_ARENA arena = {0};
    sink_add(&run->front->records, output_record(&arena, &run->submission, stream, bytes));
}

static void take_sample(void *context, double seconds, const Usage *usage)
{
    Run *run = context;
    SCOPED_ARENA arena = {0};
    if (is_streamed(run) && !sink_is_full(&run->front->records))
        sink_add(&run->front->records, sample_record(&arena, &run->submission, seconds, usage));
    if (run->front->options->is_for_people && seconds >= run->last_sign_of_life + SIGN_OF_LIFE_SECONDS) {
        run->last_sign_of_life = seconds;
        sink_add(&run->front->raw[1], text_of(arena_format(&arena, "jailexec: still working, %.0f s\n", seconds)));
    }
    outcome_refuse(&run->outcome, ledger_report_cpu(&run->entry, usage->cpu_seconds));
}

static void note_first_touch(void *context, const char *path, bool keeps_content)
{
    Storage *storage = &((Run *)context)->storage;
    sandbox_note_touch(&storage->client.sandbox, storage->view, path, keeps_content);
}

bool can_merge_output(const Front *front)
{
    struct stat out;
    struct stat err;
    return front->options->is_raw && front->records.fd < 0 && fstat(front->raw[0].fd, &out) == 0 &&
           fstat(front->raw[1].fd, &err) == 0 && out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

bool make_plan(Run *run)
{
    if (!storage_guard(&run->storage, &run->warnings, &run->error))
        return false;
    PlanRequest request = *storage_plan_request(&run->storage);
    if (!prepare_inspection(&run->waiting_relay, run->arena, &request, &run->warnings, &run->error) ||
        !plan_jail(run->arena, &request, &run->submission, &run->plan, &run->script, &run->warnings, &run->error))
        return false;
    run->launch.plan = &run->plan;
    run->launch.workspace = run->admission.prepared->workspace;
    return true;
}

static bool build_jail(Run *run)
{
    Front *front = run->front;
    SCOPED_FD cgroup = -1;
    MountList rest;
    return standby_fit(&front->standby, run->arena, &run->plan, &run->jail, &rest, &run->error) &&
           (front->cgroups < 0 || cgroup_create(front->cgroups, &run->plan, &run->submission.policy->limits,
                                                &run->jail.cgroup, &cgroup, &run->error)) &&
           jail_build(run->arena, &run->jail,
                      &(Building){&run->plan, rest, run->storage.borrowed_overlay, cgroup, &front->standby.mapping},
                      &run->error);
}

/* It must know which process to wait for. Without namespaces, that shows only when the gate is ready. */
static bool start_cleaner(Run *run)
{
    return cleaner_watch(run->arena, &run->storage.guard, run->jail.last_process, &run->error);
}

bool start_jail(Run *run)
{
    Front *front = run->front;
    const Policy *policy = run->submission.policy;
    Isolation isolation = front_isolation(front, policy);
    if (policy->requires_namespaces && isolation != ISOLATION_NAMESPACES)
        return fail(&run->error, "the profile %s needs the isolation namespaces; use the profile medium",
                    policy->profile);
    if (!can_be_workspace(run->admission.prepared->workspace, &run->error) ||
        !standby_take(&front->standby, run->arena, isolation, policy_user(policy), &run->jail, &run->error))
        return false;
    front->latest = run->admission.prepared;
    if (!storage_open(run->arena, front->options, &run->admission, isolation, &run->storage, &run->error))
        return false;
    run->storage.sharing = front->sharing;
    return storage_prepare(&run->storage, &run->jail.host, front->cancellation, &run->workspace, &run->error) &&
           make_plan(run) && storage_begin_run(&run->storage, &run->plan, &run->error) && build_jail(run) &&
           (!run->jail.last_process || start_cleaner(run));
}

StringList argv_in_jail(const Run *run, StringList argv)
{
    const char *given = run->submission.request->operation ? argv.items[argv.count - 1] : "";
    const char *path = *given == '/' ? path_resolve(run->arena, "/", given) : NULL;
    const char *real =
        path && path_within(path, run->plan.folder) ? plan_real_path(run->arena, &run->plan, path) : NULL;
    if (!real || equal(real, path))
        return argv;
    StringList moved = {0};
    list_extend(run->arena, &moved, argv);
    moved.items[moved.count - 1] = ends_with(given, "/") ? arena_format(run->arena, "%s/", real) : real;
    return moved;
}

/* The command need not wait for the jail. */
static bool launch_and_await(Run *run)
{
    plan_command(run->arena, storage_plan_request(&run->storage), &run->submission, &run->assessment, run->script,
                 &run->launch, &run->warnings);
    Command command = {argv_in_jail(run, run->launch.argv), run->launch.environment,
                       .timeout = run->submission.policy->limits.timeout,
                       .operation = run->submission.request->operation};
    if (!run->jail.last_process && !(jail_await_gate(&run->jail, &run->error) && start_cleaner(run)))
        return false;
    run->began = file_clock_now();
    Piping piping = run->plan.has_terminal ? NO_PIPES : can_merge_output(run->front) ? TWO_PIPES : THREE_PIPES;
    return (run->plan.is_session ? jail_host_session(&run->jail, &run->error)
                                 : jail_run(&run->jail, command, piping, &run->error)) &&
           jail_await_ready(run->arena, &run->jail, &run->error);
}

static bool start_over(Run *run)
{
    jail_close(&run->jail);
    storage_close(&run->storage);
    run->warnings.count = 0;
    return start_jail(run) && launch_and_await(run);
}

/* Nothing has run before a jail is ready, so a failure up to then allows another attempt. */
static bool await_strongest_jail(Run *run, bool is_building)
{
    Front *front = run->front;
    const Policy *policy = run->submission.policy;
    /* A jail that has waited may have been killed too lately to look dead. A borrowed overlay serves only once. */
    bool has_loan = front->sharing && front->sharing->loan[LOAN_LOCK] >= 0;
    if ((is_building && launch_and_await(run)) ||
        (run->jail.has_waited && !has_loan && run->error.code != ERROR_BUSY && start_over(run)))
        return true;
    /* That namespaces do not work shows only when they are tried. */
    if (run->error.code != ERROR_NO_NAMESPACES || policy->isolation != ISOLATION_AUTO || policy->requires_namespaces)
        return false;
    SCOPED_FD root = open_resolving(AT_FDCWD, "/", O_PATH, 0);
    if (root < 0 && errno == ENOSYS)
        return fail(&run->error, "jailexec cannot run inside another jail that withholds openat2, as its own does; run "
                                 "this command outside");
    front->denial = arena_copy(&front->arena, run->error.message, strcspn(run->error.message, ";"));
    return policy->image ? refuse_image(policy, front->denial, &run->error) : start_over(run);
}

static void name_weaker_isolation(Run *run)
{
    if (run->plan.isolation == ISOLATION_NONE)
        LIST_ADD(run->arena, &run->warnings, "the isolation is none: the payload has your files and your network");
    else if (run->plan.isolation == ISOLATION_LANDLOCK && run->submission.policy->isolation == ISOLATION_AUTO)
        LIST_ADD(run->arena, &run->warnings,
                 arena_format(run->arena,
                              "using the weaker isolation landlock: %s; 'jailexec doctor' has the cure, and "
                              "--isolation landlock accepts this",
                              run->front->denial));
}

void show_warnings(Run *run)
{
    if (run->submission.left_out)
        LIST_ADD(run->arena, &run->warnings, run->submission.left_out);
    credentials_warn(run->arena, run->submission.policy, run->submission.request, run->submission.code, &run->warnings);
    for (; !run->front->options->is_quiet && run->warnings_shown < run->warnings.count; run->warnings_shown++)
        warn_user("warning: %s", run->warnings.items[run->warnings_shown]);
}

bool launch(Run *run, bool is_building)
{
    if (!await_strongest_jail(run, is_building)) {
        if (run->error.code == ERROR_NO_FOLDER && run->submission.request->folder)
            outcome_decide(&run->outcome, REASON_INPUT, "cwd: %s", run->error.message);
        return false;
    }
    name_weaker_isolation(run);
    if (run->submission.policy->requires_gate && !jail_has_gate(&run->jail))
        return fail(&run->error,
                    "another seccomp listener is in place, and this profile needs the exec gate; run outside "
                    "the other sandbox, or use the profile medium");
    if (policy_inspects(run->submission.policy) && run->jail.handles[HANDLE_RELAY] < 0)
        return fail(&run->error,
                    "another seccomp listener is in place, so the jail has no relay, which --credential and "
                    "--allow-http need; run outside the other sandbox");
    if (run->plan.isolation != ISOLATION_NONE && run->plan.lent_sockets.count && !jail_has_gate(&run->jail))
        return fail(
            &run->error,
            "another seccomp listener is in place, and --lend-socket needs the gate; run outside the other sandbox");
    if (!run->submission.request->operation &&
        !publication_open(&run->publication, run->submission.policy, run->plan.isolation, &run->error))
        return false;
    run->launch.has_jail = true;
    run->launch.has_cgroup = run->jail.cgroup.exists;
    run->launch.landlock_version = run->jail.landlock_version;
    if (run->jail.handles[HANDLE_RELAY] < 0 && run->plan.has_relay)
        run->plan.network = NETWORK_LOOPBACK;
    list_extend(run->arena, &run->warnings, run->jail.warnings);
    settings_begin(run);
    show_warnings(run);
    return storage_lend(&run->storage, &run->jail, &run->plan, &run->error) && jail_go_ahead(&run->jail, &run->error);
}

/* With these, the exec gate tells the host's secrets from files of the same name that the payload makes. */
static void tell_check_of_secrets(Run *run)
{
    CheckContext *context = &run->admission.context;
    context->knows_secrets = true;
    FOR_EACH (search, run->storage.searches) {
        context->knows_secrets = context->knows_secrets && !search->is_cut;
        list_extend(run->arena, &context->secrets, search->secrets);
        list_extend(run->arena, &context->secrets, search->closed);
    }
}

Watch describe_watch(Run *run)
{
    Front *front = run->front;
    const RunOptions *options = front->options;
    const Request *request = run->submission.request;
    bool keeps_bases = run->storage.has_begun && storage_is_cow(&run->storage);
    Watch watch = {
        .jail = &run->jail,
        .plan = &run->plan,
        .prepared = run->admission.prepared,
        .publication = &run->publication,
        .waiting_relay = &run->waiting_relay,
        .disk = storage_disk_budget(&run->storage),
        .began = run->began,
        .cancellation = front->cancellation,
        .steering = front->steering,
        .streams = {.limits = &run->submission.policy->limits,
                    .cancellation = front->cancellation,
                    .input = request->input,
                    .input_text = request->input_text,
                    .keeps_input_open = request->keeps_input_open,
                    .relays_terminal = options->has_terminal,
                    .raw = {options->is_raw ? &front->raw[0] : NULL, options->is_raw ? &front->raw[1] : NULL},
                    .disarms_output = options->is_for_people,
                    .records = &front->records,
                    .context = run,
                    .on_output = is_streamed(run) ? stream_output : NULL},
        .reports = {.checker = &front->checker,
                    .check = &run->admission.context,
                    .approved = run->approved,
                    .argv = run->launch.argv,
                    .is_interpreter = !request->is_program,
                    .is_audit_only = options->is_audit_only,
                    .lent_sockets = run->plan.lent_sockets,
                    .context = run,
                    .on_touch = keeps_bases ? note_first_touch : NULL,
                    .on_start = settings_note_start},
        .on_sample = take_sample};
    tell_check_of_secrets(run);
    return watch;
}

void watch_payload(Run *run)
{
    Watch watch = describe_watch(run);
    watch_run(&watch, &run->outcome);
    settings_conclude(run);
}
