/* A jail outlives its commands. This program is the front, and is started again as the gate and the checker. */
#include "unit.h"

#include "base/path.h"
#include "base/units.h"
#include "check/process.h"
#include "fallback/jail.h"
#include "gate/namespaces.h"
#include "policy/load.h"
#include "session/watch.h"

#include <stdlib.h>
#include <unistd.h>

enum { JAIL_USER_ID = 1000 };

static Arena arena;
static Error error;
static Policy policy;

#define REQUIRE(step) assert_string_equal((step) ? "" : error.message, "")

static JailPlan small_plan(Isolation isolation, const char *scratch_folder)
{
    JailPlan plan = {isolation,
                     .folder = "/tmp",
                     .start = "/tmp",
                     .scratch_folder = scratch_folder,
                     .scratch_bytes = MIB,
                     .user = JAIL_USER_ID,
                     .cores = 1,
                     .descriptors = USUAL_DESCRIPTORS,
                     .tasks = 64,
                     .cpu_seconds = 60};
    StringList folders = list_split(&arena, "/usr /bin /lib /lib64", " ");
    FOR_EACH (folder, folders) {
        const char *real = path_real(&arena, *folder);
        if (real)
            LIST_ADD(&arena, &plan.mounts, (Mount){MOUNT_SYSTEM, *folder, real, .executable = true});
    }
    LIST_ADD(&arena, &plan.mounts, (Mount){MOUNT_DEVICE, "/dev/null", "/dev/null"});
    LIST_ADD(&arena, &plan.mounts, (Mount){MOUNT_SCRATCH, "/tmp", "tmp", .mode = 0700, .writable = true});
    return plan;
}

static void ignore_sample(void *context, double seconds, const Usage *usage)
{
    (void)context, (void)seconds, (void)usage;
}

static Outcome run(Jail *jail, const JailPlan *plan, const char *code, const char *variable)
{
    Checker checker = {0};
    Outcome outcome = {&arena};
    Command command = {list_split(&arena, "/bin/sh -c", " "), list_split(&arena, variable, " "), .timeout = 60};
    LIST_ADD(&arena, &command.argv, code);
    REQUIRE(jail_run(jail, command, THREE_PIPES, &error) && jail_await_ready(&arena, jail, &error) &&
            jail_go_ahead(jail, &error));
    watch_run(&(Watch){jail,
                       plan,
                       &(RoleProcess){0},
                       &(Publication){.count = 0},
                       {.limit = MIB},
                       .cancellation = -1,
                       .streams = {&policy.limits, .input = -1, .records = &(Sink){.fd = -1}},
                       .reports = {&checker, &(CheckContext){.policy = &policy, .workspace = "/tmp", .home = "/tmp"},
                                   .argv = command.argv, .is_interpreter = true},
                       .on_sample = ignore_sample},
              &outcome);
    checker_stop(&checker);
    for (size_t stream = 0; stream < COUNT_OF(outcome.output); stream++) {
        queue_free(&outcome.output[stream].head);
        queue_free(&outcome.output[stream].tail);
    }
    assert_string_equal(outcome.reason ? outcome.message : "", "");
    return outcome;
}

static void run_two_commands(const JailOperations *operations, const Role *gate, JailPlan plan)
{
    Jail jail;
    OwnerMapping mapping = {.fd = -1};
    REQUIRE(policy_load(&arena, &(PolicySources){0}, "medium", NULL, &policy, &error));
    REQUIRE(jail_open(&jail, operations, gate, &error) && jail_assign_user(&jail, plan.user, &error) &&
            jail_build(&arena, &jail, &(Building){&plan, plan.mounts, -1, -1, &mapping}, &error) &&
            jail_await_gate(&jail, &error));

    Outcome first = run(&jail, &plan, "/bin/sleep 60 & echo $! $ONE >file; exit 3", "ONE=kept");
    assert_int_equal(first.exit_code, 3);
    assert_int_equal(first.killed.count, 1);

    /* The first one's file is there, but neither its variable nor its process. */
    const char *check =
        "read sleeper word <file; /bin/test $word.$ONE.$TWO = kept..new && ! kill -0 $sleeper && exit 4";
    Outcome second = run(&jail, &plan, check, "TWO=new");
    assert_int_equal(second.exit_code, 4);
    assert_int_equal(second.killed.count, 0);
    assert_true(second.programs.count);
    jail_close(&jail);
}

static void a_jail_with_namespaces_runs_two_commands(void **state)
{
    (void)state;
    run_two_commands(&WITH_NAMESPACES, &GATE_ROLE, small_plan(ISOLATION_NAMESPACES, NULL));
}

static void a_jail_without_namespaces_runs_two_commands(void **state)
{
    (void)state;
    char scratch[] = "/tmp/jailexec-unit-XXXXXX";
    assert_non_null(mkdtemp(scratch));
    run_two_commands(&WITHOUT_NAMESPACES, &FALLBACK_GATE_ROLE, small_plan(ISOLATION_LANDLOCK, scratch));
    assert_int_equal(unlink(path_resolve(&arena, scratch, "tmp/file")), 0);
    assert_int_equal(rmdir(path_resolve(&arena, scratch, SCRATCH_EMPTY)), 0);
    assert_int_equal(rmdir(path_resolve(&arena, scratch, "tmp")) || rmdir(scratch), 0);
}

int main(int argc, char **argv)
{
    role_run_if_named(&CHECKER_ROLE, argc, argv);
    role_run_if_named(&GATE_ROLE, argc, argv);
    role_run_if_named(&FALLBACK_GATE_ROLE, argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jail_with_namespaces_runs_two_commands),
        cmocka_unit_test(a_jail_without_namespaces_runs_two_commands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
