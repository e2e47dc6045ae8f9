#include "session/reports.h"

#include "base/fd.h"
#include "base/secrets.h"
#include "base/units.h"
#include "session/lending.h"
#include "session/verdict.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

enum { RETRIED_MAX = 4096, RETRIED_BYTES_MAX = 512 };

void outcome_lose(Outcome *outcome, const char *role)
{
    Error error;
    (void)role_lost(role, &error);
    outcome_decide(outcome, REASON_HOST, "%s", error.message);
}

int reports_open(Reports *reports, const ReportSetup *setup, const Channel *gate, Outcome *outcome)
{
    int gates = -1;
    *reports = (Reports){setup, gate, outcome, .notes = {-1, gate->limit, gate->patience}};
    if (!channel_pair(&reports->notes.socket, &gates))
        outcome_decide(outcome, REASON_HOST, "cannot make the gate's socket: %m");
    return gates;
}

static void send_wish(const Reports *reports, Wish wish)
{
    if (send(reports->notes.socket, &wish, sizeof wish, MSG_NOSIGNAL | MSG_DONTWAIT) != sizeof wish)
        outcome_lose(reports->outcome, "gate");
}

void reports_renew(Reports *reports, Outcome *outcome)
{
    reports->outcome = outcome;
    reports->usage = (Usage){0};
    reports->violations = reports->retried_count = 0;
    reports->retried = (Map){0};
    send_wish(reports, (Wish){WISH_RENEW});
}

/* Once a run has been ended, the gate gets no answer, so the waiting call of the payload never goes on. */
static void send_answer(const Reports *reports, const Order *answer)
{
    if (!reports->outcome->reason && !reports->is_ending && !channel_send(reports->gate, code_order, answer))
        outcome_lose(reports->outcome, "gate");
}

static void answer_gate(const Reports *reports, bool is_yes, bool is_clean)
{
    send_answer(reports, &(Order){ORDER_ANSWER, .is_yes = is_yes, .is_clean = is_clean});
}

static bool is_repeated_refusal(Reports *reports, const Violation *violation)
{
    Arena *arena = reports->outcome->arena;
    if (!violation->is_retried || strlen(violation->target) > RETRIED_BYTES_MAX)
        return false;
    if (map_get(&reports->retried, violation->target))
        return true;
    if (reports->retried_count < RETRIED_MAX) {
        reports->retried_count++;
        map_put(arena, &reports->retried, arena_string(arena, violation->target), reports);
    }
    return false;
}

static void count_violation(Reports *reports, Violation violation)
{
    outcome_add_violation(reports->outcome, violation);
    if (!reports->setup->is_audit_only && !violation.is_harmless && !is_repeated_refusal(reports, &violation) &&
        ++reports->violations >= reports->setup->check->policy->limits.violations)
        outcome_decide(reports->outcome, REASON_BEHAVIOUR,
                       "reached the profile's limit of %u violation%s; the last: %s", reports->violations,
                       reports->violations == 1 ? "" : "s", violation.message);
}

bool reports_take_common(Reports *reports, const Report *report)
{
    if (report->kind == REPORT_VIOLATION)
        count_violation(reports, report->violation);
    if (report->kind == REPORT_LIMIT)
        outcome_decide(reports->outcome, report->reason, "%s", report->text);
    return report->kind == REPORT_VIOLATION || report->kind == REPORT_LIMIT;
}

/* `violation` has no message if the program may start. */
static void decide_start(Reports *reports, Violation violation, bool is_fatal)
{
    bool refuses = violation.message && !reports->setup->is_audit_only;
    outcome_add_program(reports->outcome, reports->start.shown, refuses);
    if (!refuses && reports->setup->on_start)
        reports->setup->on_start(reports->setup->context, reports->start.argv, reports->start.folder);
    if (is_fatal && refuses)
        outcome_decide(reports->outcome, REASON_BEHAVIOUR, "%s", violation.message);
    if (violation.message) {
        violation.target = list_shell_quote(&reports->start_arena, reports->start.shown);
        violation.was_allowed = !refuses;
        count_violation(reports, violation);
    }
    reports->active_at = monotonic_now();
    answer_gate(reports, !refuses, !violation.message);
    arena_free(&reports->start_arena);
}

static void take_failed_check(Reports *reports, const Error *error)
{
    if (error->code == ERROR_UNCHECKABLE)
        decide_start(reports, (Violation){VIOLATION_EXEC, .message = error->message}, false);
    else
        outcome_decide(reports->outcome, REASON_HOST, "%s", error->message);
}

/*
 * Whether a rule is waived because the program acts only on a repository that this run created. A push is not waived if
 * the network leads anywhere, because it could still destroy what a server has.
 */
static bool is_spared(const Reports *reports, const Rule *rule)
{
    const Policy *policy = reports->setup->check->policy;
    bool has_way_out =
        policy->network == NETWORK_PUBLIC ||
        (policy->network == NETWORK_ALLOWLIST && (policy->reachable_hosts.count || policy->private_ranges.count));
    FOR_EACH (word, reports->start.argv)
        if (has_way_out && strstr(*word, "push"))
            return false;
    return rule->allows_new_repository && reports->start.acts_on_new_repository;
}

static void take_check(Reports *reports, const CheckReport *report)
{
    FindingList all =
        findings_of(&reports->start_arena, reports->setup->check->policy, report, reports->setup->approved);
    FindingList findings = {0};
    FOR_EACH (finding, all)
        if (!is_spared(reports, finding->rule))
            LIST_ADD(&reports->start_arena, &findings, *finding);
    const Finding *decisive = strictest_finding(findings);
    bool is_fatal = false;
    FOR_EACH (finding, findings) {
        if (finding->rule->fatal && !finding->is_approved) {
            decisive = finding;
            is_fatal = true;
        }
    }
    decide_start(reports,
                 decisive ? (Violation){VIOLATION_EXEC, NULL, decisive->message, decisive->rule->id, decisive->hint}
                          : (Violation){0},
                 is_fatal);
}

void reports_watch(Reports *reports, Loop *loop)
{
    const Checker *checker = reports->setup->checker;
    loop_watch(loop, checker->input ? checker->process.channel.socket : -1, POLLIN, &reports->has_answer);
    loop_wake_at(loop, checker->input ? checker->deadline : INFINITY);
}

void reports_serve_checker(Reports *reports)
{
    Checker *checker = reports->setup->checker;
    Error error;
    if (!checker->input || reports->outcome->reason)
        return;
    reports->active_at = monotonic_now();
    if (!reports->has_answer && monotonic_now() < checker->deadline)
        return;
    CheckReport *report = arena_alloc_unset(&reports->start_arena, 1, sizeof *report);
    if (!checker_take_answer(checker, report, &error))
        take_failed_check(reports, &error);
    else if (!checker->input)
        take_check(reports, report);
}

/* Takes over `arena`, because the question must last until the checker answers. */
static void ask_checker(Reports *reports, Arena *arena, const ProgramStart *start)
{
    Error error;
    arena_free(&reports->start_arena);
    reports->start_arena = *arena;
    *arena = (Arena){0};
    reports->start = *start;
    reports->question = (CheckInput){.code = text_of(""),
                                     .argv = start->argv,
                                     .is_program = true,
                                     .folder = start->folder,
                                     .is_starting = true,
                                     .real_path = start->real_path,
                                     .starter = start->starter};
    if (!checker_ask(reports->setup->checker, reports->setup->check, &reports->question, &error))
        take_failed_check(reports, &error);
}

static void take_touch(const Reports *reports, const Report *report)
{
    Outcome *outcome = reports->outcome;
    Touch touch = report->touch;
    /* A session's gate resets its count a little later than the worker does, so it may send a few past the cap. */
    if (outcome->touched.count < TOUCHED_MAX) {
        touch.path = arena_string(outcome->arena, touch.path);
        LIST_ADD(outcome->arena, &outcome->touched, touch);
    }
    if (report->is_question && reports->setup->on_touch && !outcome->reason)
        reports->setup->on_touch(reports->setup->context, touch.path, report->keeps_content);
}

static void take_sample(Reports *reports, const Report *report)
{
    Usage *peak = &reports->outcome->peak;
    Usage usage = report->usage;
    usage.cpu_seconds = fmax(usage.cpu_seconds - reports->earlier_cpu_seconds, 0);
    *peak = (Usage){fmax(peak->cpu_seconds, usage.cpu_seconds), MAX(peak->memory, usage.memory),
                    MAX(peak->disk, usage.disk), MAX(peak->processes, usage.processes)};
    reports->usage = usage;
    reports->samples++;
    *(report->is_busy ? &reports->active_at : &reports->quiet_at) = monotonic_now();
}

static void take_leftovers(Reports *reports, const Report *report)
{
    Outcome *outcome = reports->outcome;
    reports->has_leftovers = true;
    FOR_EACH (command, report->commands)
        LIST_ADD(outcome->arena, &outcome->killed, secrets_trim_cut(outcome->arena, *command, LEFTOVER_BYTES_MAX));
    FOR_EACH (path, report->unfinished)
        LIST_ADD(outcome->arena, &outcome->unfinished, arena_string(outcome->arena, *path));
}

/* Overwrites the kept path in place, so that a flood of reports takes no more memory. */
static void keep_path(const Reports *reports, const char **kept, const char *path)
{
    if (!*kept)
        *kept = arena_alloc(reports->outcome->arena, PATH_MAX, 1);
    Text start = utf8_prefix(text_of(path), PATH_MAX - 1);
    *(char *)mempcpy((char *)*kept, start.start, start.length) = '\0';
}

/* Returns false for a report that a working gate would not send now. */
static bool take_report(Reports *reports, const Report *report)
{
    Outcome *outcome = reports->outcome;
    switch (report->kind) {
    case REPORT_INTERPRETER:
        outcome_add_program(outcome, reports->setup->argv, false);
        return reports->setup->is_interpreter;
    case REPORT_TOUCH:
        if (strlen(report->touch.path) > 3 * (size_t)PATH_MAX)
            return false;
        take_touch(reports, report);
        return true;
    case REPORT_COPY_UP:
        keep_path(reports, &outcome->copied_path, report->text);
        outcome->copied_bytes = report->bytes;
        return true;
    case REPORT_FOREIGN_OWNER:
        outcome->met_foreign_owner = true;
        return true;
    case REPORT_MOVING:
    case REPORT_MOVED:
        reports->is_moving = report->kind == REPORT_MOVING && !outcome->reason;
        if (report->kind == REPORT_MOVED && *report->text)
            keep_path(reports, &outcome->unrenamed_folder, report->text);
        return true;
    case REPORT_ACTIVE:
        reports->active_at = monotonic_now();
        return true;
    case REPORT_SAMPLE:
        take_sample(reports, report);
        return true;
    case REPORT_LEFTOVERS:
        if (!reports->is_ending || reports->has_leftovers)
            return false;
        take_leftovers(reports, report);
        return true;
    case REPORT_MEASURED:
        if (reports->is_measuring && report->bytes)
            outcome_decide(outcome, REASON_DISK, DISK_IS_FULL, "",
                           describe_size(outcome->arena, reports->setup->check->policy->limits.disk));
        reports->is_measuring = false;
        return true;
    case REPORT_FINISHED:
        if (!reports->may_finish)
            return false;
        outcome->peak.disk = MAX(outcome->peak.disk, report->usage.disk);
        outcome->disk_at_end = MIN(report->bytes, report->usage.disk);
        reports->has_finished = true;
        return true;
    default:
        return reports_take_common(reports, report);
    }
}

static bool take_note(Reports *reports, const Report *note)
{
    if (note->kind == REPORT_START)
        outcome_add_program(reports->outcome, note->start.shown, false);
    errno = EBADMSG;
    return !note->is_question &&
           (note->kind == REPORT_START || (note->kind == REPORT_TOUCH && take_report(reports, note)));
}

/* Reads only the notes that have already arrived, so that a gate which never stops sending cannot block the front. */
static bool receive_notes(Reports *reports)
{
    int waiting = 0;
    if (ioctl(reports->notes.socket, FIONREAD, &waiting) != 0)
        return false;
    for (int most = waiting / (int)sizeof(size_t); most && waiting; most--) {
        SCOPED_ARENA arena = {0};
        Report note = {0};
        if (!channel_receive(&reports->notes, &arena, code_report, &note) || !take_note(reports, &note) ||
            ioctl(reports->notes.socket, FIONREAD, &waiting) != 0)
            return false;
    }
    return true;
}

static void connect_for_gate(const Reports *reports, const Report *report)
{
    SCOPED_FD socket = report->socket;
    int failure = EACCES;
    FOR_EACH (lent, reports->setup->lent_sockets) {
        if (equal(lent->path, report->text) && !reports->outcome->reason && !reports->is_ending) {
            failure = connect_to_lent(lent, socket);
            break;
        }
    }
    send_answer(reports, &(Order){ORDER_ANSWER, .is_yes = true, .failure = failure});
}

static bool receive_report(Reports *reports)
{
    SCOPED_ARENA arena = {0};
    Report report = {0};
    if (!receive_notes(reports) || !channel_receive(reports->gate, &arena, code_report, &report))
        return false;
    if (report.kind == REPORT_START && report.is_question && !reports->setup->checker->input) {
        if (!reports->is_ending && !reports->outcome->reason)
            ask_checker(reports, &arena, &report.start);
        return true;
    }
    if (report.kind == REPORT_CONNECT) {
        connect_for_gate(reports, &report);
        return true;
    }
    if (!take_report(reports, &report)) {
        errno = EBADMSG;
        return false;
    }
    if (report.is_question)
        answer_gate(reports, true, false);
    return true;
}

void reports_serve_gate(Reports *reports)
{
    if (!receive_report(reports))
        outcome_lose(reports->outcome, "gate");
}

/* Stops a checker that is still working. Its answer would come too late, and be taken for the next question's. */
static void drop_question(const Reports *reports)
{
    if (reports->setup->checker->input)
        checker_stop(reports->setup->checker);
}

void reports_end(Reports *reports, OrderKind kind)
{
    reports->is_ending = true;
    reports->may_finish = kind == ORDER_FINISH;
    drop_question(reports);
    if (!channel_send(reports->gate, code_order, &(Order){kind}))
        outcome_lose(reports->outcome, "gate");
}

void reports_await_move(Reports *reports)
{
    double deadline = monotonic_now() + reports->gate->patience;
    while (reports->is_moving && monotonic_now() < deadline && channel_has_message(reports->gate, deadline) &&
           receive_report(reports))
        continue;
}

void reports_drain(Reports *reports)
{
    while (channel_has_message(reports->gate, 0) && receive_report(reports))
        continue;
    (void)receive_notes(reports);
}

void reports_catch_up(Reports *reports, uint64_t written_bytes)
{
    SCOPED_LOOP loop = NEW_LOOP;
    reports_drain(reports);
    reports->is_measuring = written_bytes && !reports->outcome->reason && !reports->is_ending;
    if (reports->is_measuring)
        send_wish(reports, (Wish){WISH_MEASURE, (uint32_t)MIN(written_bytes / KIB, UINT32_MAX)});
    while (!reports->outcome->reason && (reports->is_measuring || reports->setup->checker->input)) {
        short has_report = 0;
        double deadline = monotonic_now() + reports->gate->patience;
        loop_watch(&loop, reports->gate->socket, POLLIN, &has_report);
        loop_wake_at(&loop, deadline);
        reports_watch(reports, &loop);
        bool has_waited = loop_wait(&loop);
        reports_serve_checker(reports);
        errno = ETIMEDOUT;
        if (has_report)
            reports_serve_gate(reports);
        else if (!has_waited || (monotonic_now() >= deadline && !reports->setup->checker->input))
            outcome_lose(reports->outcome, "gate");
    }
}

void reports_close(Reports *reports)
{
    drop_question(reports);
    fd_close(&reports->notes.socket);
    arena_free(&reports->start_arena);
}
