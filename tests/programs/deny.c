/*
 * Usage: deny NUMBER ERRNO PROGRAM [ARG...]
 * Runs the program on a host that seems to lack one system call. With "listener" for ERRNO, it runs it under another
 * seccomp listener instead.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    int listens = strcmp(argv[2], "listener") == 0;
    unsigned action = listens ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | (unsigned)strtoul(argv[2], NULL, 10);
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)strtoul(argv[1], NULL, 10), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    long listener =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
            ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listens ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0, &program)
            : -1;
    if (listener >= 0 && (!listens || fcntl((int)listener, F_SETFD, 0) == 0))
        execv(argv[3], argv + 3);
    perror("deny");
    return 2;
}
