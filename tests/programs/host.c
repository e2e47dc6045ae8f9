/*
 * Usage: host docker|ubuntu PROGRAM [ARG...]
 * Runs the program as on a host that keeps namespaces from it. Default Docker denies them, every mount and pidfd_getfd,
 * and leaves root a few capabilities. Ubuntu lets a user namespace be made, and fails what is done in it.
 */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FAIL(call, cause) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (cause))
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define MOUNTS(cause)                                                                                         \
    FAIL(SYS_mount, cause), FAIL(SYS_fsopen, cause), FAIL(SYS_open_tree, cause), FAIL(SYS_move_mount, cause), \
        FAIL(SYS_pivot_root, cause)

#define DOCKERS_CAPABILITIES 0xA80425FBULL

int main(int argc, char **argv)
{
    struct sock_filter ubuntu[] = {LOAD(nr), MOUNTS(EACCES), ALLOW};
    struct sock_filter docker[] = {
        LOAD(nr),
        MOUNTS(EPERM),
        FAIL(SYS_unshare, EPERM),
        FAIL(SYS_setns, EPERM),
        FAIL(SYS_pidfd_getfd, EPERM),
        FAIL(SYS_clone3, ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        LOAD(args),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        ALLOW};
    if (argc < 3)
        return 2;
    int is_docker = strcmp(argv[1], "docker") == 0;
    struct sock_fprog program = {is_docker ? sizeof docker / sizeof *docker : sizeof ubuntu / sizeof *ubuntu,
                                 is_docker ? docker : ubuntu};
    for (unsigned capability = 0; is_docker && geteuid() == 0 && capability <= CAP_LAST_CAP; capability++)
        if (!(DOCKERS_CAPABILITIES >> capability & 1) && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) != 0)
            return 2;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0)
        execv(argv[2], argv + 2);
    perror("host");
    return 2;
}
