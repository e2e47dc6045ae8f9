/*
 * The one table of system calls. The program in generator/ makes the filters and jailexec-syscalls(7) from it, and the
 * gate looks each call up in it. A call that it does not list goes to the gate, which refuses it as a violation.
 */
#pragma once

#include <stddef.h>

/* What a filter does with a call. */
typedef enum {
    AS_USUAL, /* only in the columns for exceptions */
    ALLOWED,
    CONDITIONAL, /* the call's kind says which arguments are allowed */
    WATCHED,     /* the gate looks at it and lets it go on; also in mode none */
    JUDGED,      /* the gate decides */
    ABSENT,      /* it fails with ENOSYS, as on an older kernel */
    UNSUPPORTED, /* it fails with EOPNOTSUPP */
    IGNORED,     /* it succeeds and does nothing */
} Treatment;

/* What a call does. This chooses its conditions in the filter, and its handler in the gate. */
typedef enum {
    CALL_PLAIN,
    CALL_EXEC,
    CALL_OPEN,
    CALL_MAKE,
    CALL_LINK,
    CALL_RENAME,
    CALL_UNLINK,
    CALL_REMOVE_FOLDER,
    CALL_SET_MODE,
    CALL_SET_OWNER,
    CALL_SET_SECONDS,
    CALL_SET_MICROSECONDS,
    CALL_SET_NANOSECONDS,
    CALL_SET_LENGTH,
    CALL_ALLOCATE,
    CALL_IOCTL,
    CALL_FCNTL,
    CALL_MEMFD,
    CALL_MAKE_IPC,
    CALL_NEW_WATCHER,
    CALL_ADD_WATCH,
    CALL_SOCKET,
    CALL_SOCKET_PAIR,
    CALL_SET_OPTION,
    CALL_BIND,
    CALL_CONNECT,
    CALL_SEND,
    CALL_CLONE,
    CALL_UNSHARE,
    CALL_SECCOMP,
    CALL_PERSONALITY,
    CALL_TRACE,
    CALL_SET_ID,
    CALL_SET_TWO_IDS,
    CALL_SET_LIMIT,
    CALL_KILL,
    CALL_ON_PROCESS,
    CALL_ON_PROCESS_BY_NICE,
    CALL_ON_PROCESS_BY_IO,
    CALL_KIND_COUNT,
} CallKind;

typedef struct {
    const char *names; /* with spaces between */
    CallKind kind;
    Treatment usual;
    Treatment shared;     /* without namespaces, where the host's files and processes are within reach */
    Treatment old;        /* where Landlock is older than ABI 9, and cannot guard sockets */
    Treatment shared_old; /* where both hold */
    /* The positions of its arguments, counted from 1 so that 0 is none. A link or a rename also has a source. */
    unsigned char folder, path, flags, mode, source_folder, source;
    const char *why_safe; /* of an extra call, for the manual */
} Syscall;

/* SECCOMP_IOCTL_NOTIF_SET_FLAGS and its flag, which are newer than Debian 12's headers. */
#define LISTENER_SET_FLAGS _IOW('!', 4, uint64_t)
#define LISTENER_SYNC_WAKE_UP 1UL

/* Each ends with a row that has no names. */
extern const Syscall SYSCALLS[];
/*
 * What all profiles but "high" allow as well. These rows make a short filter of their own, which is put in front of the
 * other. What it does not match, and a row that is AS_USUAL, falls through to that.
 */
extern const Syscall EXTRA_SYSCALLS[];
/* For --root, in the same way, and in front of both. */
extern const Syscall ROOT_SYSCALLS[];

/* The payload has a filter for each set of these that can occur. */
typedef enum {
    HAS_GATE = 1 << 0,
    SHARES_HOST = 1 << 1, /* there are no namespaces */
    HAS_OLD_LANDLOCK = 1 << 2,
    SKIPS_FILES = 1 << 3, /* the gate is not shown how files are opened, made and deleted */
    SKIPS_MOVES = 1 << 4, /* nor how they are linked and renamed */
    FORBIDS_NOTHING = 1 << 5,
    JAIL_FILTER_COUNT = 1 << 6,
    SERVES_ROOT = 1 << 7, /* this one chooses no filter, but puts that of ROOT_SYSCALLS in front */
} FilterTrait;

/* The traits on which the filter of the extra calls depends. */
enum { EXTRA_FILTER_TRAITS = HAS_GATE | SHARES_HOST };

/* A third of what the kernel takes, so that any three filters can be joined. */
enum { FILTER_STEPS_MAX = 1365 };

typedef enum {
    FILTER_CHECKER,
    FILTER_GATE,
    FILTER_FALLBACK_GATE,
    FILTER_RELAY,
    FILTER_FILES,
    FILTER_CLEANER,
    FILTER_UNPACKER,
    ROLE_FILTER_COUNT
} RoleFilter;

typedef struct {
    const char *name;
    const char *calls; /* a few are allowed only with certain arguments; see add_role_call */
} RoleSyscalls;

extern const RoleSyscalls ROLE_SYSCALLS[ROLE_FILTER_COUNT];
