#include "jail/syscalls.h"

/* The generator skips a name that this architecture lacks. A name that no architecture has fails the build. */
const Syscall SYSCALLS[] = {
    /* Files */
    {"read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3 "
     "flock fsync fdatasync sync_file_range fadvise64 readahead ftruncate sendfile splice tee copy_file_range pipe "
     "pipe2 stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents getdents64 getcwd "
     "chdir fchdir readlink readlinkat umask inotify_add_watch inotify_rm_watch",
     CALL_PLAIN, ALLOWED},
    {"inotify_init inotify_init1", CALL_PLAIN, ALLOWED, .shared = ABSENT},
    {"getxattr lgetxattr listxattr llistxattr setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr",
     CALL_PLAIN, ALLOWED, .shared = UNSUPPORTED},
    {"fgetxattr flistxattr", CALL_PLAIN, ALLOWED},
    {"open", CALL_OPEN, CONDITIONAL, JUDGED, .path = 1, .flags = 2, .mode = 3},
    {"openat", CALL_OPEN, CONDITIONAL, JUDGED, .folder = 1, .path = 2, .flags = 3, .mode = 4},
    {"creat", CALL_OPEN, CONDITIONAL, JUDGED, .path = 1, .mode = 2},
    {"mknod", CALL_MAKE, CONDITIONAL, JUDGED, .path = 1, .mode = 2},
    {"mknodat", CALL_MAKE, CONDITIONAL, JUDGED, .folder = 1, .path = 2, .mode = 3},
    {"mkdir", CALL_MAKE, WATCHED, .path = 1},
    {"mkdirat", CALL_MAKE, WATCHED, .folder = 1, .path = 2},
    {"symlink", CALL_MAKE, WATCHED, .path = 2},
    {"symlinkat", CALL_MAKE, WATCHED, .folder = 2, .path = 3},
    {"link", CALL_LINK, WATCHED, .source = 1, .path = 2},
    {"linkat", CALL_LINK, WATCHED, .source_folder = 1, .source = 2, .folder = 3, .path = 4},
    {"rename", CALL_RENAME, WATCHED, .source = 1, .path = 2},
    {"renameat", CALL_RENAME, WATCHED, .source_folder = 1, .source = 2, .folder = 3, .path = 4},
    {"renameat2", CALL_RENAME, WATCHED, .source_folder = 1, .source = 2, .folder = 3, .path = 4, .flags = 5},
    {"unlink", CALL_UNLINK, WATCHED, .path = 1},
    {"unlinkat", CALL_UNLINK, WATCHED, .folder = 1, .path = 2},
    {"rmdir", CALL_REMOVE_FOLDER, WATCHED, .path = 1},
    {"fallocate", CALL_ALLOCATE, CONDITIONAL},
    {"ioctl", CALL_IOCTL, CONDITIONAL},
    {"fcntl", CALL_FCNTL, CONDITIONAL},

    /* Attributes, which Landlock does not guard. The new value follows the path, or else the descriptor. */
    {"truncate", CALL_SET_LENGTH, WATCHED, .path = 1},
    {"chmod", CALL_SET_MODE, CONDITIONAL, JUDGED, .path = 1, .mode = 2},
    {"fchmod", CALL_SET_MODE, CONDITIONAL, JUDGED, .folder = 1, .mode = 2},
    {"fchmodat", CALL_SET_MODE, CONDITIONAL, JUDGED, .folder = 1, .path = 2, .mode = 3},
    {"fchmodat2", CALL_SET_MODE, CONDITIONAL, JUDGED, .folder = 1, .path = 2, .mode = 3, .flags = 4},
    {"chown", CALL_SET_OWNER, ALLOWED, JUDGED, .path = 1},
    {"lchown", CALL_SET_OWNER, ALLOWED, JUDGED, .path = 1},
    {"fchown", CALL_SET_OWNER, ALLOWED, JUDGED, .folder = 1},
    {"fchownat", CALL_SET_OWNER, ALLOWED, JUDGED, .folder = 1, .path = 2, .flags = 5},
    {"utime", CALL_SET_SECONDS, ALLOWED, JUDGED, .path = 1},
    {"utimes", CALL_SET_MICROSECONDS, ALLOWED, JUDGED, .path = 1},
    {"futimesat", CALL_SET_MICROSECONDS, ALLOWED, JUDGED, .folder = 1, .path = 2},
    {"utimensat", CALL_SET_NANOSECONDS, ALLOWED, JUDGED, .folder = 1, .path = 2, .flags = 4},

    /* Memory */
    {"brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall munlockall membarrier mseal "
     "map_shadow_stack",
     CALL_PLAIN, ALLOWED},
    {"memfd_create", CALL_MEMFD, WATCHED},
    {"shmget", CALL_MAKE_IPC, WATCHED, .shared = ABSENT},
    {"shmat shmdt shmctl", CALL_PLAIN, ALLOWED, .shared = ABSENT},

    /* Processes */
    {"fork vfork exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp getsid setpgid setsid prctl "
     "arch_prctl set_tid_address set_robust_list rseq futex futex_waitv futex_wait futex_wake futex_requeue getrlimit "
     "setrlimit getrusage times getpriority ioprio_get sched_yield sched_getaffinity sched_getparam sched_getscheduler "
     "sched_getattr sched_get_priority_max sched_get_priority_min sched_rr_get_interval getcpu",
     CALL_PLAIN, ALLOWED},
    {"execve", CALL_EXEC, WATCHED, .path = 1},
    {"execveat", CALL_EXEC, WATCHED, .folder = 1, .path = 2},
    {"clone", CALL_CLONE, CONDITIONAL},
    {"unshare", CALL_UNSHARE, CONDITIONAL},
    {"personality", CALL_PERSONALITY, CONDITIONAL},
    {"prlimit64", CALL_SET_LIMIT, CONDITIONAL},
    {"sched_setparam sched_setscheduler sched_setattr", CALL_ON_PROCESS, ALLOWED, JUDGED},
    {"setpriority", CALL_ON_PROCESS_BY_NICE, ALLOWED, JUDGED},
    {"ioprio_set", CALL_ON_PROCESS_BY_IO, ALLOWED, JUDGED},
    /* The payload has no capability, so these calls cannot change its ids or rights. */
    {"getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid setregid setresuid setresgid "
     "setfsuid setfsgid setgroups capget capset",
     CALL_PLAIN, ALLOWED},
    /* A program may confine itself further. */
    {"landlock_create_ruleset landlock_add_rule landlock_restrict_self", CALL_PLAIN, ALLOWED},
    {"seccomp", CALL_SECCOMP, CONDITIONAL},

    /* Signals and time */
    {"kill", CALL_KILL, ALLOWED, .shared_old = JUDGED},
    {"tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", CALL_ON_PROCESS, ALLOWED, .shared_old = JUDGED},
    {"pidfd_open pidfd_send_signal", CALL_PLAIN, ALLOWED, .shared_old = ABSENT},
    {"rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack signalfd "
     "signalfd4 restart_syscall pause alarm nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time "
     "getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create "
     "timerfd_settime timerfd_gettime",
     CALL_PLAIN, ALLOWED},

    /* Waiting and sockets */
    {"poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd "
     "eventfd2 listen accept accept4 shutdown getsockname getpeername getsockopt recvfrom recvmsg recvmmsg uname "
     "sysinfo getrandom",
     CALL_PLAIN, ALLOWED},
    {"socket", CALL_SOCKET, CONDITIONAL},
    {"socketpair", CALL_SOCKET_PAIR, CONDITIONAL},
    {"setsockopt", CALL_SET_OPTION, ALLOWED, .shared = CONDITIONAL},
    {"bind", CALL_BIND, ALLOWED, .old = JUDGED},
    {"connect", CALL_CONNECT, JUDGED},
    {"sendto sendmmsg", CALL_SEND, CONDITIONAL, .flags = 4},
    {"sendmsg", CALL_SEND, CONDITIONAL, .flags = 3},

    /*
     * Honest programs try these and cope without them. clone3 and openat2 keep their flags in memory, where a filter
     * cannot look; on ENOSYS libc uses the older call.
     */
    {"clone3 openat2 io_uring_setup io_uring_enter io_uring_register io_setup mbind get_mempolicy set_mempolicy "
     "set_mempolicy_home_node migrate_pages move_pages pkey_alloc pkey_free pkey_mprotect vmsplice cachestat "
     "name_to_handle_at get_robust_list memfd_secret msgget semget mq_open statmount listmount getxattrat setxattrat "
     "listxattrat removexattrat file_getattr file_setattr lsm_get_self_attr lsm_list_modules process_madvise",
     CALL_PLAIN, ABSENT},
    /*
     * The payload may not widen its set of cores, which is a limit, and a sync would stall the host's disks. Programs
     * work without either, so these calls pretend to succeed.
     */
    {"sched_setaffinity sync syncfs", CALL_PLAIN, IGNORED},
    {NULL},
};

const Syscall EXTRA_SYSCALLS[] = {
    {"ptrace", CALL_TRACE, CONDITIONAL, CONDITIONAL,
     .why_safe =
         "For debuggers, strace and the sanitizers' leak check. Landlock lets a process trace only those in its "
         "own domain or a narrower one, so only the payload's. With namespaces init shares that domain, but is "
         "not dumpable, and the gate has no id in the jail. Since Linux 4.8 the filter runs after a tracer has "
         "changed a call, and suspending it needs CAP_SYS_ADMIN. Threads that held each other at their exits "
         "could never be killed. So the gate refuses PTRACE_O_TRACEEXIT to a thread that is traced, and on one "
         "that has asked for it."},
    {"process_vm_readv process_vm_writev", CALL_PLAIN, ALLOWED, ALLOWED,
     .why_safe = "For the same tools. The kernel checks them as it does an attach. They can change an argument after "
                 "the gate has read it, as a thread always could."},
    {"personality", CALL_PERSONALITY, CONDITIONAL, CONDITIONAL,
     .why_safe = "ADDR_NO_RANDOMIZE and PER_LINUX32, for gdb, setarch and ThreadSanitizer. They change only the "
                 "caller's own address layout and the machine's name. Calls of another ABI stay forbidden."},
    {"socket", CALL_SOCKET, CONDITIONAL, CONDITIONAL,
     .why_safe = "Routing netlink, by which programs list interfaces and addresses, and ICMP echo sockets, for ping. "
                 "Both reach only the jail's own network, which has no route out, and each change through netlink "
                 "needs CAP_NET_ADMIN. Without namespaces they would reach the host's, and are refused."},
    {"semget msgget", CALL_MAKE_IPC, WATCHED,
     .why_safe = "System V semaphores and message queues, for fakeroot and databases. They belong to the jail's own "
                 "IPC namespace, end with it, and count as memory. Without namespaces they would be the host's, and "
                 "are absent."},
    {"semop semtimedop semctl msgsnd msgrcv msgctl", CALL_PLAIN, ALLOWED,
     .why_safe = "They act only on those objects. Raising a queue's size needs CAP_SYS_RESOURCE."},
    {"chown lchown fchown fchownat", CALL_SET_OWNER, JUDGED,
     .why_safe = "Nothing more is allowed. The gate refuses another owner with EPERM, as for any user, where a user "
                 "namespace would say EINVAL. fakeroot depends on that."},
    {"setuid setgid", CALL_SET_ID, JUDGED, .why_safe = "The same, for programs that try to become another user."},
    {"setreuid setregid", CALL_SET_TWO_IDS, JUDGED,
     .why_safe = "The same. setresuid still says EINVAL: make calls it for each job, which is not to wait."},
    {"inotify_init inotify_init1", CALL_NEW_WATCHER, .shared = JUDGED,
     .why_safe = "Without namespaces the gate makes the instance, so that it can add the watches."},
    {"inotify_add_watch", CALL_ADD_WATCH, .shared = JUDGED,
     .why_safe = "Landlock does not judge a watch. So without namespaces the gate opens the path, checks that the jail "
                 "shows it, and adds the watch to that very file."},
    {NULL},
};

const Syscall ROOT_SYSCALLS[] = {
    {"chown lchown fchown fchownat setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups "
     "capset",
     CALL_PLAIN, IGNORED,
     .why_safe = "They succeed and do nothing. The jail has one id, and package managers and servers give up if they "
                 "cannot hand a file or themselves to another."},
    {NULL},
};

/* Memory, the clock, and the channel to the front. */
#define EVERY_ROLE \
    "brk mmap munmap mremap madvise clock_gettime restart_syscall sigaltstack exit_group sendmsg recvmsg poll ppoll "

/* The gate looks at the payload's processes and files, makes a few calls for it, and runs the meter in a thread. */
#define EVERY_GATE                                                                                                    \
    EVERY_ROLE "clone exit futex mprotect rt_sigprocmask rt_sigaction set_robust_list rseq getpid gettid geteuid "    \
               "getrandom sysinfo read write lseek close fcntl ioctl openat openat2 fstat newfstatat statx fstatfs "  \
               "getdents64 readlink readlinkat getxattr chmod fchmodat process_vm_readv pidfd_open pidfd_getfd kcmp " \
               "clock_getres memfd_create inotify_init1 inotify_add_watch socketpair shutdown connect getsockopt "    \
               "setsockopt utimensat unlinkat sched_getaffinity "

/* A files process reads and writes files, and its SQLite takes locks and sleeps. */
#define EVERY_FILES                                                                                             \
    EVERY_ROLE                                                                                                  \
    "read write pread64 pwrite64 lseek close fcntl ioctl flock open openat openat2 stat lstat fstat "           \
    "newfstatat statx fstatfs access faccessat faccessat2 getdents64 getcwd readlink readlinkat mkdir mkdirat " \
    "mknodat symlinkat linkat renameat renameat2 unlink unlinkat rmdir chmod fchmod fchmodat fchownat fchown "  \
    "utimensat ftruncate fallocate sendfile fsync fdatasync syncfs getxattr fgetxattr flistxattr fsetxattr "    \
    "geteuid getegid getpid getrandom sysinfo gettimeofday clock_nanosleep futex memfd_create inotify_add_watch"

const RoleSyscalls ROLE_SYSCALLS[ROLE_FILTER_COUNT] = {
    [FILTER_CHECKER] = {"checker", EVERY_ROLE "read write"},
    /* The meter reads the totals of System V IPC. The rest is for the overlay, such as moving a folder up. */
    [FILTER_GATE] = {"gate", EVERY_GATE "shmctl semctl msgctl faccessat2 renameat mkdirat fchmod fchownat flistxattr "
                                        "fgetxattr fsetxattr"},
    [FILTER_FALLBACK_GATE] = {"gate without namespaces", EVERY_GATE "socket linkat truncate getpgid"},
    [FILTER_RELAY] = {"relay", EVERY_ROLE "read write writev close fcntl ioctl pipe2 splice socket connect accept4 "
                                          "shutdown sendto recvfrom getsockname getpeername getsockopt setsockopt "
                                          "epoll_create1 epoll_ctl epoll_wait epoll_pwait getrandom sysinfo"},
    [FILTER_FILES] = {"files", EVERY_FILES " inotify_add_watch"},
    [FILTER_CLEANER] = {"cleaner", EVERY_FILES},
    /* A thread decompresses and hashes. */
    [FILTER_UNPACKER] =
        {"files, as it unpacks an image", EVERY_FILES
         " clone exit mprotect rt_sigprocmask rt_sigaction set_robust_list rseq gettid sched_getaffinity shutdown"},
};
