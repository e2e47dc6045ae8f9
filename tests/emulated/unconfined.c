/* Only the tests' jailexec-unconfined links this in. It makes up for what qemu-user lacks. */
#include "base/fd.h"
#include "jail/filter.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

bool skip_role_filter(RoleFilter role) __asm__("__wrap_enter_role_filter");
int execute_emulated(const char *path, char *const argv[], char *const environment[]) __asm__("__wrap_execve");

/* It has no seccomp. */
bool skip_role_filter(RoleFilter role)
{
    return role == FILTER_CHECKER;
}

/* It leaves an exec to the kernel, which cannot run another machine's program. A role has one argument at most. */
int execute_emulated(const char *path, char *const argv[], char *const environment[])
{
    SCOPED_ARENA arena = {0};
    struct utsname system;
    const char *program = read_link(&arena, AT_FDCWD, path);
    if (!program || uname(&system) != 0)
        return -1;
    const char *words[] = {arena_format(&arena, "qemu-%s", system.machine), "-0", argv[0], program, argv[1], NULL};
    return execvpe(words[0], (char *const *)words, environment);
}

__attribute__((constructor)) static void announce(void)
{
    warn_user("this build is for tests: its checker is not confined");
}
