/*
 * The system calls that the filters know. One that is not listed here goes to the supervisor, which names it as a
 * violation and refuses it; so does any call of another ABI. A name that the architecture lacks is passed over.
 */
#pragma once

#include <netinet/in.h>
#include <stdint.h>
#include <sys/ioctl.h>

static const char ALLOWED[] =
    /* Files */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3 "
    "flock fsync fdatasync sync_file_range fadvise64 readahead ftruncate sendfile splice tee "
    "copy_file_range pipe pipe2 stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents "
    "getdents64 getcwd chdir fchdir readlink readlinkat "
    "umask chown fchown lchown fchownat utime utimes futimesat utimensat getxattr "
    "lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr removexattr lremovexattr "
    "fremovexattr inotify_init inotify_init1 inotify_add_watch inotify_rm_watch "
    /* Memory */
    "brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall munlockall membarrier mseal "
    "map_shadow_stack shmat shmdt shmctl "
    /* Processes */
    "fork vfork exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp getsid setpgid setsid prctl "
    "arch_prctl set_tid_address set_robust_list rseq futex futex_waitv futex_wait futex_wake futex_requeue getrlimit "
    "setrlimit getrusage times getpriority setpriority ioprio_get ioprio_set sched_yield sched_getaffinity "
    "sched_getparam sched_setparam sched_getscheduler sched_setscheduler sched_getattr sched_setattr "
    "sched_get_priority_max sched_get_priority_min sched_rr_get_interval getcpu pidfd_open pidfd_send_signal "
    /* Identity: with no capability, these can change nothing. */
    "getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid setregid setresuid setresgid "
    "setfsuid setfsgid setgroups capget capset "
    /* A program may confine itself further. */
    "landlock_create_ruleset landlock_add_rule landlock_restrict_self "
    /* Signals and time */
    "kill tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait "
    "rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 restart_syscall pause alarm nanosleep "
    "clock_nanosleep clock_gettime clock_getres gettimeofday time getitimer setitimer timer_create timer_settime "
    "timer_gettime timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime "
    /* Waiting and talking */
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd "
    "eventfd2 listen accept accept4 shutdown getsockname getpeername getsockopt setsockopt recvfrom "
    "recvmsg recvmmsg bind uname sysinfo getrandom";

/* The supervisor looks at these and lets them go on. */
static const char WATCHED[] = "execve execveat memfd_create shmget truncate mkdir mkdirat rmdir unlink "
                              "unlinkat rename renameat renameat2 link linkat symlink symlinkat";

/*
 * Honest programs try these and cope without them. clone3 and openat2 keep their flags in memory, where a filter
 * cannot look; on ENOSYS libc uses the older call.
 */
static const char ABSENT[] =
    "clone3 openat2 io_uring_setup io_uring_enter io_uring_register io_setup mbind get_mempolicy set_mempolicy "
    "set_mempolicy_home_node migrate_pages move_pages pkey_alloc pkey_free pkey_mprotect vmsplice cachestat "
    "name_to_handle_at get_robust_list memfd_secret msgget semget mq_open statmount listmount getxattrat setxattrat "
    "listxattrat removexattrat file_getattr file_setattr lsm_get_self_attr lsm_list_modules process_madvise";

/* The set of cores is a limit, and syncing would stall the host's disks. Both are only ever hints. */
static const char IGNORED[] = "sched_setaffinity sync syncfs";

/* Without namespaces, these would reach the host's files, processes and System V segments. */
static const char ON_OTHERS[] = "chown fchown lchown fchownat utime utimes futimesat utimensat setpriority ioprio_set "
                                "sched_setparam sched_setscheduler sched_setattr setsockopt";
static const char EXTENDED_ATTRIBUTES[] =
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr getxattr lgetxattr listxattr llistxattr";
static const char SHARED_ABSENT[] = "shmget shmat shmdt shmctl inotify_init inotify_init1";
static const char SIGNALLING[] = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_open pidfd_send_signal";

static const char PARSER[] =
    "read write brk mmap munmap mremap madvise clock_gettime restart_syscall sigaltstack exit_group";

/*
 * By type and number, the low 16 bits. The first three type into a terminal or load a line discipline. The others
 * reserve disk space past the limit for a file: FS_IOC_RESVSP, FS_IOC_RESVSP64 and FS_IOC_ZERO_RANGE.
 */
static const uint32_t FORBIDDEN_IOCTLS[] = {
    TIOCSTI, TIOCLINUX, TIOCSETD, _IO('X', 40), _IO('X', 42), _IO('X', 57),
    /* Without namespaces also those that choose who gets SIGIO, and that change a file that is open for reading: its
       flags, project, version, verity and encryption, and Btrfs' subvolumes. */
    FIOSETOWN, SIOCSPGRP, _IO('f', 2), _IO('X', 32), _IO('v', 2), _IO('f', 4), _IO('f', 133), _IO('f', 19),
    _IO(0x94, 1), _IO(0x94, 14), _IO(0x94, 15), _IO(0x94, 23), _IO(0x94, 24), _IO(0x94, 26), _IO(0x94, 63)};

enum { ALWAYS_FORBIDDEN_IOCTLS = 6 };
