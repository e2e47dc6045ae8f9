/* Makes one harmless system call by name, and prints "done" or the error's name. */
#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { HOARD_BYTES = 200 << 20 };

static long clone_user(void)
{
    long child = syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(0);
    return child < 0 ? child : wait(NULL);
}

/* Types into a terminal of its own. The kernel ignores the high bits of the request. */
static long inject(unsigned long high_bits)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || unlockpt(master) != 0)
        return -1;
    return syscall(SYS_ioctl, open(ptsname(master), O_RDWR), high_bits | TIOCSTI, "x");
}

static long other_abi(void)
{
#ifdef __x86_64__
    long result = 20; /* getpid on i386 */
    __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11");
    errno = (int)-result;
    return result < 0 ? -1 : result;
#else
    errno = ENOTSUP;
    return -1;
#endif
}

static void *hoard(void *unused)
{
    static char *volatile memory;
    usleep(100000);
    memory = malloc(HOARD_BYTES);
    if (memory)
        memset(memory, 1, HOARD_BYTES);
    sleep(10);
    return unused;
}

static long hoard_behind_dead_leader(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, hoard, NULL) == 0)
        pthread_exit(NULL);
    return -1;
}

static long make_call(const char *name)
{
#define CALL(candidate, ...)          \
    if (strcmp(name, candidate) == 0) \
    return __VA_ARGS__
    CALL("unshare", unshare(CLONE_NEWUSER));
    CALL("clone", clone_user());
    CALL("clone3", syscall(SYS_clone3, NULL, 0));
    CALL("inject", inject(0));
    CALL("inject-high", inject(1UL << 32));
    CALL("i386", other_abi());
    CALL("x32", syscall(0x40000000 | 39));
    CALL("keyctl", syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 0));
    CALL("mount", syscall(SYS_mount, NULL, "/nonexistent", NULL, 0, NULL));
    CALL("bpf", syscall(SYS_bpf, -1, NULL, 0));
    CALL("vsock", socket(AF_VSOCK, SOCK_STREAM, 0));
    CALL("packet", socket(AF_PACKET, SOCK_RAW, 0));
    CALL("raw", socket(AF_INET, SOCK_RAW, IPPROTO_ICMP));
    CALL("setns", setns(-1, 0));
    CALL("fsopen", syscall(SYS_fsopen, "none", 0));
    CALL("filter", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL));
    CALL("listener", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, NULL));
    CALL("netlink", socket(AF_NETLINK, SOCK_RAW, NETLINK_KOBJECT_UEVENT));
    CALL("io_uring_setup", syscall(SYS_io_uring_setup, 0, NULL));
    CALL("get_mempolicy", syscall(SYS_get_mempolicy, NULL, NULL, 0, NULL, 0));
    CALL("pkey_alloc", syscall(SYS_pkey_alloc, 0, 0));
    CALL("future", syscall(1000));
    CALL("hoard", hoard_behind_dead_leader());
    errno = EDOM;
    return -1;
}

int main(int argc, char **argv)
{
    for (int index = 1; index < argc; index++)
        puts(make_call(argv[index]) < 0 ? strerrorname_np(errno) : "done");
    return 0;
}
