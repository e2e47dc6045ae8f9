/* The front against roles that die, talk nonsense or will not stop. The test holds the gate's end of each channel. */
#include "unit.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"
#include "check/process.h"
#include "policy/load.h"
#include "session/reports.h"
#include "session/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static Arena arena;

/* How the run ends if the gate sends that report after `order`. With ORDER_BEGIN_GATE, the command still runs. */
static Reason reason_after(OrderKind order, Report report)
{
    Policy policy = {.limits.violations = 10};
    ReportSetup setup = {&(Checker){0}, &(CheckContext){.policy = &policy}};
    Outcome outcome = {.arena = &arena};
    Channel front = {-1, REPORT_BYTES_MAX, 1};
    Channel gate = front;
    Reports reports;
    assert_true(channel_pair(&front.socket, &gate.socket));
    reports_open(&reports, &setup, &front, &outcome);
    if (order != ORDER_BEGIN_GATE)
        reports_end(&reports, order);
    assert_true(channel_send(&gate, code_report, &report));
    reports_serve_gate(&reports);
    assert_true(!outcome.reason || (!reports.has_finished && !outcome.disk_at_end && !outcome.violations.count));
    reports_close(&reports);
    fd_close(&front.socket);
    fd_close(&gate.socket);
    return outcome.reason;
}

static void the_gate_finishes_only_when_it_is_told_to(void **state)
{
    (void)state;
    Report finished = {REPORT_FINISHED, .usage.disk = 1, .bytes = 1};
    assert_int_equal(reason_after(ORDER_BEGIN_GATE, finished), REASON_HOST);
    assert_int_equal(reason_after(ORDER_STOP, finished), REASON_HOST);
    assert_int_equal(reason_after(ORDER_FINISH, finished), REASON_NONE);
}

static const char *sentence_of(size_t length)
{
    return memset(arena_alloc(&arena, length + 1, 1), 'a', length);
}

static void a_violation_has_a_bounded_size(void **state)
{
    (void)state;
    const char *longest = sentence_of(SENTENCE_BYTES_MAX);
    const char *longer = sentence_of(SENTENCE_BYTES_MAX + 1);
    Report report = {REPORT_VIOLATION, .violation = {VIOLATION_FILE, "a", longest, .hint = longest}};
    assert_int_equal(reason_after(ORDER_BEGIN_GATE, report), REASON_NONE);
    report.violation.hint = longer;
    assert_int_equal(reason_after(ORDER_BEGIN_GATE, report), REASON_HOST);
    report.violation = (Violation){VIOLATION_FILE, "a", longer};
    assert_int_equal(reason_after(ORDER_BEGIN_GATE, report), REASON_HOST);
}

static void write_more(void *context, int stream, Text bytes)
{
    static int turns;
    (void)stream, (void)bytes;
    assert_true(++turns > 100 || write_all(*(int *)context, text_of("more")));
}

static void output_is_not_followed_after_the_payloads_death(void **state)
{
    (void)state;
    Jail jail = JAIL_CLOSED;
    Outcome outcome = {.arena = &arena};
    Streams streams;
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_true(write_all(ends[1], text_of("last words")));
    jail.streams[1] = ends[0];
    StreamSetup setup = {&(Limits){.max_output = KIB}, .input = -1, .context = &ends[1], .on_output = write_more};
    streams_open(&streams, &setup, &jail, &outcome);
    streams_close(&streams);
    assert_true(text_is(capture_text(&arena, &outcome.output[0]), "last words"));
    outcome_free(&outcome);
    fd_close(&ends[0]);
    fd_close(&ends[1]);
}

/* Otherwise it could still write to the workspace after the guards have looked. */
static void a_released_gate_cannot_stay(void **state)
{
    (void)state;
    Jail jail = JAIL_CLOSED;
    int status = 0;
    jail.is_empty = true;
    jail.gate.id = fork();
    if (jail.gate.id == 0)
        _exit((int)sleep(5));
    assert_true(jail.gate.id > 0);
    jail_release(&jail);
    assert_int_equal(waitpid(jail.gate.id, &status, 0), jail.gate.id);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static bool takes_gate_for_ready(JailEvent event)
{
    Jail jail = JAIL_CLOSED;
    Channel gate = TRUSTING_CHANNEL(-1);
    Error error;
    jail.gate.channel = gate;
    assert_true(channel_pair(&jail.gate.channel.socket, &gate.socket) && channel_send(&gate, code_jail_event, &event));
    bool is_ready = jail_await_gate(&jail, &error);
    assert_true(is_ready ? jail.last_process == event.number : error.code == ERROR_ROLE_LOST && !jail.last_process);
    fd_close(&jail.gate.channel.socket);
    fd_close(&gate.socket);
    return is_ready;
}

static void a_gate_is_ready_when_it_names_its_init(void **state)
{
    (void)state;
    assert_true(takes_gate_for_ready((JailEvent){JAIL_READY, 2, NO_HANDLES}));
    assert_false(takes_gate_for_ready((JailEvent){JAIL_READY, -1, NO_HANDLES}));
    assert_false(takes_gate_for_ready((JailEvent){JAIL_EXITED, 2}));
}

static void a_killed_checker_is_replaced_at_once(void **state)
{
    (void)state;
    static CheckReport report;
    static Policy policy;
    Error error;
    Checker checker = {0};
    CheckContext context = {.policy = &policy, .workspace = "/home/me/work", .home = "/home/me"};
    CheckInput input = {.language = LANGUAGE_BASH, .code = text_of("sudo ls"), .folder = context.workspace};
    assert_true(policy_load(&arena, &(PolicySources){0}, "medium", NULL, &policy, &error));
    assert_true(checker_check(&checker, &context, &input, &report, &error));

    assert_int_equal(kill(checker.process.id, SIGKILL), 0);
    report = (CheckReport){0};
    assert_true(checker_check(&checker, &context, &input, &report, &error));
    assert_string_equal(policy.rules.items[report.findings[0].rule].id, "privilege.escalate");
    checker_stop(&checker);
}

static bool may_make_socket(RoleFilter role, int family, int type, int protocol)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!enter_role_filter(role) ? 2 : socket(family, type | SOCK_CLOEXEC, protocol) >= 0 || errno != EPERM);
    int status = await_child(child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) < 2);
    return WEXITSTATUS(status);
}

static void a_role_makes_only_the_sockets_of_its_job(void **state)
{
    (void)state;
    assert_true(may_make_socket(FILTER_RELAY, AF_INET6, SOCK_STREAM, 0));
    assert_true(may_make_socket(FILTER_RELAY, AF_INET, SOCK_DGRAM, IPPROTO_UDP));
    assert_false(may_make_socket(FILTER_RELAY, AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE));
    assert_false(may_make_socket(FILTER_RELAY, AF_UNIX, SOCK_STREAM, 0));
    assert_true(may_make_socket(FILTER_FALLBACK_GATE, AF_UNIX, SOCK_SEQPACKET, 0));
    assert_false(may_make_socket(FILTER_FALLBACK_GATE, AF_UNIX, SOCK_DGRAM, 0));
    assert_false(may_make_socket(FILTER_FALLBACK_GATE, AF_INET, SOCK_DGRAM, 0));
    assert_false(may_make_socket(FILTER_GATE, AF_INET, SOCK_STREAM, 0));
}

int main(int argc, char **argv)
{
    role_run_if_named(&CHECKER_ROLE, argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gate_finishes_only_when_it_is_told_to),
        cmocka_unit_test(a_violation_has_a_bounded_size),
        cmocka_unit_test(output_is_not_followed_after_the_payloads_death),
        cmocka_unit_test(a_released_gate_cannot_stay),
        cmocka_unit_test(a_gate_is_ready_when_it_names_its_init),
        cmocka_unit_test(a_killed_checker_is_replaced_at_once),
        cmocka_unit_test(a_role_makes_only_the_sockets_of_its_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
