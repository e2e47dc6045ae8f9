#include "unit.h"

#include "base/process.h"
#include "check/command/programs.h"
#include "check/pattern.h"
#include "jail/filter.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static Arena arena;
static Policy policy;
static const CheckContext CONTEXT = {.policy = &policy, .workspace = "/home/me/w[1]", .home = "/home/me"};

static Command command_of(const char *line)
{
    return parse_command(&arena, list_split(&arena, line, " "), "-C --mode", OPTIONS_ANYWHERE);
}

static void path_patterns_are_anchored_or_float(void **state)
{
    (void)state;
    assert_true(path_must_match(&CONTEXT, "/etc/**", "/etc") &&
                path_must_match(&CONTEXT, "~/.ssh/*", "/home/me/.ssh/id"));
    assert_true(path_must_match(&CONTEXT, "./**/.git", "/home/me/w[1]/a/b/.git") &&
                path_must_match(&CONTEXT, "*.pub", "/a/b.pub"));
    assert_false(path_must_match(&CONTEXT, "/etc/*", "/etc/a/b") || path_must_match(&CONTEXT, "./x", "/home/me/w1/x"));
}

static void wildcards_in_a_path_expand_as_in_the_shell(void **state)
{
    (void)state;
    assert_true(path_may_match(&CONTEXT, "/etc/shadow", "/e*/sh?dow") && path_may_match(&CONTEXT, ".env", "/a/.e*"));
    assert_false(path_may_match(&CONTEXT, "./.git", "/home/me/w[1]/*") || path_may_match(&CONTEXT, "id_rsa", "/a/*"));
    assert_false(path_must_match(&CONTEXT, "/etc/shadow", "/etc/*"));
}

static void command_patterns_read_options_as_getopt_does(void **state)
{
    (void)state;
    Command command = command_of("git -C push clean -xfd --dry --mode=a b");
    assert_true(command_matches("git clean -f|--force b", &command) &&
                command_matches("git --dry-run --mode=a", &command));
    assert_false(command_matches("git push", &command) || command_matches("git b", &command) ||
                 command_matches("git clean !--dry-run", &command));
    assert_true(args_match("b clean", &command));
}

static void only_literal_loopback_addresses_count(void **state)
{
    (void)state;
    assert_true(is_loopback_address("http://user:pw@127.0.0.9:80/a") && is_loopback_address("[::1]:80") &&
                is_loopback_address("LOCALHOST/?u=http://example.com"));
    assert_false(
        is_loopback_address("http://localhost.example.com") || is_loopback_address("example.com/?http://localhost") ||
        is_loopback_address("http://localhost:80@example.com") || is_loopback_address("http://localhost" UNKNOWN));
}

static void the_parser_filter_kills_whoever_opens_a_file(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0)
        _exit(enter_role_filter(FILTER_CHECKER) && open("/dev/null", O_RDONLY) >= 0);
    int status = await_child(child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(path_patterns_are_anchored_or_float),
        cmocka_unit_test(wildcards_in_a_path_expand_as_in_the_shell),
        cmocka_unit_test(command_patterns_read_options_as_getopt_does),
        cmocka_unit_test(only_literal_loopback_addresses_count),
        cmocka_unit_test(the_parser_filter_kills_whoever_opens_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
