/*
 * Runs at build time, and prints the seccomp filters as C; compiling them at each start would cost milliseconds. With
 * an argument it prints the lists of jailexec-syscalls(7) instead.
 */
#include "base/arena.h"
#include "jail/generator/manual.h"
#include "jail/generator/payload.h"
#include "jail/generator/roles.h"
#include "jail/generator/table.h"

#include <linux/filter.h>
#include <stdio.h>
#include <stdlib.h>

static void print_filter(const char *name, unsigned number, scmp_filter_ctx filter)
{
    static struct sock_filter steps[BPF_MAXINSNS];
    FILE *compiled = tmpfile();
    require(compiled && seccomp_export_bpf(filter, fileno(compiled)) == 0 && fseek(compiled, 0, SEEK_SET) == 0, name);
    size_t count = fread(steps, sizeof *steps, COUNT_OF(steps), compiled);
    require(count <= FILTER_STEPS_MAX && !ferror(compiled) && fclose(compiled) == 0, name);
    printf("static const struct sock_filter %s_%u[] = {\n", name, number);
    for (size_t index = 0; index < count; index++) {
        struct sock_filter step = steps[index];
        if (step.code == (BPF_RET | BPF_K) && step.k == FALL_THROUGH)
            step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(count - index - 1));
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    }
    printf("};\n");
    seccomp_release(filter);
}

static bool can_occur(unsigned traits)
{
    if (traits & FORBIDS_NOTHING || !(traits & HAS_GATE))
        return !(traits & ~(unsigned)FORBIDS_NOTHING);
    return traits & SKIPS_FILES ? !(traits & SHARES_HOST) : !(traits & SKIPS_MOVES);
}

static void print_entry(const char *name, unsigned number)
{
    printf("    [%u] = {COUNT_OF(%s_%u), (struct sock_filter *)%s_%u},\n", number, name, number, name, number);
}

static void print_rows(const char *name, const Syscall *table)
{
    printf("static const unsigned char %s[] = {\n", name);
    for (int number = 0; number <= LAST_COMMON_SYSCALL; number++)
        printf("    %u,\n", row_of(table, number));
    printf("};\n");
}

static void print_extra_filters(void)
{
    for (unsigned traits = 0; traits <= EXTRA_FILTER_TRAITS; traits++)
        if (can_occur(traits))
            print_filter("EXTRA_FILTER", traits, extra_filter(traits));
    printf("static const struct sock_fprog EXTRA_FILTERS[] = {\n");
    for (unsigned traits = 0; traits <= EXTRA_FILTER_TRAITS; traits++)
        if (can_occur(traits))
            print_entry("EXTRA_FILTER", traits);
    printf("};\n");
    print_filter("ROOT_FILTER", 0, root_filter());
    printf("static const struct sock_fprog ROOT_FILTERS[] = {\n");
    print_entry("ROOT_FILTER", 0);
    printf("};\n");
}

static void print_code(void)
{
    for (unsigned traits = 0; traits < JAIL_FILTER_COUNT; traits++)
        if (can_occur(traits))
            print_filter("JAIL_FILTER", traits, traits & FORBIDS_NOTHING ? open_filter() : jail_filter(traits));
    for (RoleFilter role = 0; role < ROLE_FILTER_COUNT; role++)
        print_filter("ROLE_FILTER", role, role_filter(role));
    printf(
        "/* The kernel refuses an empty one. */\nstatic const struct sock_fprog JAIL_FILTERS[JAIL_FILTER_COUNT] = {\n");
    for (unsigned traits = 0; traits < JAIL_FILTER_COUNT; traits++)
        if (can_occur(traits))
            print_entry("JAIL_FILTER", traits);
    printf("};\nstatic const struct sock_fprog ROLE_FILTERS[] = {\n");
    for (RoleFilter role = 0; role < ROLE_FILTER_COUNT; role++)
        print_entry("ROLE_FILTER", role);
    printf("};\n");
    print_extra_filters();
    print_rows("SYSCALL_ROWS", SYSCALLS);
    print_rows("EXTRA_SYSCALL_ROWS", EXTRA_SYSCALLS);
}

int main(int argc, char **argv)
{
    (void)argv;
    /* The filters are for the kernels that the binary will meet, not for the one that builds it. */
    require(seccomp_api_set(6) == 0, "the API level");
    (argc > 1 ? print_manual : print_code)();
    require(fflush(stdout) == 0, "the output");
    return EXIT_SUCCESS;
}
