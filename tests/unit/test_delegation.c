/* The trees are made of plain folders and files, so no cgroup of the machine is touched. */
#include "unit.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "jail/delegation.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { ORDINARY_ID = 54321 };

/* `cgroups` has parents first. After a path, '*' marks it as delegated, '+' puts us in it, and '!' another process. */
typedef struct {
    const char *cgroups;
    const char *chosen;
} Case;

static const Case OURS[] = {
    {"job.scope*+", "job.scope"},
    {"user@7.service* user@7.service/init.scope! user@7.service/job.scope*+", "user@7.service/job.scope"},
    {"job.scope* job.scope/jailexec-supervisor+! job.scope/jailexec-run-1!", "job.scope"},
    {"job.service* job.service/main+ job.service/.control!", "job.service"},
};

static const Case NOT_OURS[] = {
    {"job.scope+"},
    {"job job/jailexec-supervisor+"},
    {"job.scope*+!"},
    {"job.scope*+ job.scope/container!"},
    {"user@7.service*+"},
    {"user@7.service* user@7.service/job.scope+"},
    {"user@7.service* user@7.service/init.scope! user@7.service/job.service+"},
    {"user@7.service* user@7.service/jailexec-supervisor+"},
    {"user@7.service* user@7.service/app.slice user@7.service/app.slice/job.scope+"},
    {"app.slice* app.slice/job+"},
    {"container* container/init.scope+"},
    {"runtime.service* runtime.service/daemon! runtime.service/job+"},
    {"agent.service* agent.service/main+!"},
};

/* Returns the one that we are in. */
static const char *make_tree(Arena *arena, const char *top, const char *cgroups)
{
    const char *own = NULL;
    StringList words = list_split(arena, cgroups, " ");
    FOR_EACH (word, words) {
        const char *path = path_resolve(arena, top, arena_copy(arena, *word, strcspn(*word, "*+!")));
        assert_int_equal(mkdir(path, 0755), 0);
        assert_true(!strchr(*word, '*') || setxattr(path, "user.delegate", "1", 1, 0) == 0);
        own = strchr(*word, '+') ? path : own;
        const char *processes = arena_format(arena, "%s%s", own == path ? arena_format(arena, "%d\n", getpid()) : "",
                                             strchr(*word, '!') ? "0\n" : "");
        SCOPED_FD list = creat(path_resolve(arena, path, "cgroup.procs"), 0644);
        assert_true(list >= 0 && write_all(list, text_of(processes)));
    }
    return own;
}

static void try_case(const Case *given)
{
    SCOPED_ARENA arena = {0};
    /* /tmp is often a tmpfs, which takes the mark only from Linux 6.6 on. */
    char top[] = "/var/tmp/jailexec-unit-XXXXXX";
    assert_non_null(mkdtemp(top));
    const char *chosen = delegated_cgroup(&arena, top, make_tree(&arena, top, given->cgroups));
    SCOPED_FD folder = open(top, O_RDONLY | O_DIRECTORY);
    assert_true(tree_empty(folder) && rmdir(top) == 0);
    assert_string_equal(arena_format(&arena, "%s: %s", given->cgroups, chosen ? path_below(chosen, top) : "none"),
                        arena_format(&arena, "%s: %s", given->cgroups, given->chosen ? given->chosen : "none"));
}

static void try_as_each_user(const Case *cases, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        try_case(&cases[index]);
        if (getuid() == 0) {
            assert_int_equal(seteuid(ORDINARY_ID), 0);
            try_case(&cases[index]);
            assert_int_equal(seteuid(0), 0);
        }
    }
}

static void a_cgroup_that_was_delegated_to_us_is_chosen(void **state)
{
    (void)state;
    try_as_each_user(OURS, COUNT_OF(OURS));
}

static void a_cgroup_with_another_manager_is_not(void **state)
{
    (void)state;
    try_as_each_user(NOT_OURS, COUNT_OF(NOT_OURS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgroup_that_was_delegated_to_us_is_chosen),
        cmocka_unit_test(a_cgroup_with_another_manager_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
