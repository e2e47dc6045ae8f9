/* The limits of the caller's cgroups, read from a made-up hierarchy. */
#include "unit.h"

#include "base/fd.h"
#include "base/path.h"
#include "policy/machine.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static char root[] = "/tmp/jailexec-unit-XXXXXX";

static void put(const char *name, const char *content)
{
    SCOPED_ARENA arena = {0};
    const char *path = path_resolve(&arena, root, name);
    assert_true(make_private_folders(&arena, path_parent(&arena, path)));
    SCOPED_FD file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(write_all(file, text_of(content)));
}

static void the_lowest_limit_on_the_way_up_counts(void **state)
{
    (void)state;
    put("a/memory.max", "4096\n");
    put("a/b/memory.max", "8192\n");
    put("a/b/c/memory.max", "max\n");
    put("a/cpu.max", "max 100000\n");
    put("a/b/cpu.max", "75000 50000\n");
    assert_true(cgroup_memory_limit(root, "0::/a/b/c\n") == 4096);
    assert_true(cgroup_cpu_limit(root, "0::/a/b/c\n") == 1.5);
    assert_true(isinf(cgroup_cpu_limit(root, "0::/a\n")));
    assert_true(isinf(cgroup_memory_limit(root, "0::/../a\nnonsense\n")));
}

static void a_container_on_cgroup_v1_finds_its_limits_at_the_top(void **state)
{
    static const char membership[] = "5:cpuset:/\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n0::/\n";
    (void)state;
    put("memory/memory.limit_in_bytes", "1024\n");
    put("cpu/cpu.cfs_quota_us", "50000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/docker/cpu.cfs_quota_us", "-1\n");
    assert_true(cgroup_memory_limit(root, membership) == 1024);
    assert_true(cgroup_cpu_limit(root, membership) == 0.5);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lowest_limit_on_the_way_up_counts),
                                       cmocka_unit_test(a_container_on_cgroup_v1_finds_its_limits_at_the_top)};
    if (!mkdtemp(root))
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 || failures;
}
