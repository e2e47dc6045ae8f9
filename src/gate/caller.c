#include "gate/caller.h"

#include "base/fd.h"
#include "base/process.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/uio.h>

enum { BLOCK_BYTES = 1024, FDINFO_BYTES_MAX = 4096 };
/* These are the kernel's limits for execve, with the usual stack of 8 MiB. */
enum { ARGUMENT_BYTES_MAX = 128 * 1024, ARGV_BYTES_MAX = 2 * 1024 * 1024 };

uint64_t caller_argument(const Caller *caller, unsigned position)
{
    assert(position);
    return caller->arguments[position - 1];
}

/* creat takes no flags, so they are filled in. */
int caller_open_flags(const Caller *caller)
{
    return caller->call->flags ? (int)caller_argument(caller, caller->call->flags) : O_WRONLY | O_CREAT | O_TRUNC;
}

/* While the call is still pending, the caller's id cannot have been reused, so what was read is the caller's. */
static bool still_waits(const Caller *caller)
{
    return ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->notification) == 0;
}

bool caller_read(const Caller *caller, uint64_t address, void *buffer, size_t length)
{
    struct iovec ours = {buffer, length};
    struct iovec theirs = {(void *)(uintptr_t)address, length};
    ssize_t count = process_vm_readv(caller->thread, &ours, 1, &theirs, 1, 0);
    if (count >= 0 && (size_t)count < length)
        errno = EFAULT;
    return count == (ssize_t)length && still_waits(caller);
}

/* The block last read. An argv's pointers lie together, and so do its strings. A block never crosses a page. */
typedef struct {
    uint64_t address;
    bool is_filled;
    char bytes[BLOCK_BYTES];
} Block;

/* Beside the string that was wanted, a block may hold the payload's secrets. */
static void wipe_block(Block *block)
{
    explicit_bzero(block->bytes, sizeof block->bytes);
}

#define SCOPED_BLOCK __attribute__((cleanup(wipe_block))) Block

/* From `address` to the end of its block; empty if that cannot be read. */
static Text rest_of_block(const Caller *caller, Block *block, uint64_t address)
{
    size_t offset = address % BLOCK_BYTES;
    if (!block->is_filled || block->address != address - offset) {
        block->address = address - offset;
        block->is_filled = caller_read(caller, block->address, block->bytes, sizeof block->bytes);
    }
    return (Text){block->bytes + offset, block->is_filled ? BLOCK_BYTES - offset : 0};
}

static const char *read_string(const Caller *caller, Block *block, uint64_t address, size_t limit)
{
    Builder string = {.arena = caller->arena};
    while (string.length < limit) {
        Text rest = rest_of_block(caller, block, address + string.length);
        if (!rest.length)
            return NULL;
        size_t used = strnlen(rest.start, rest.length);
        builder_add(&string, (Text){rest.start, used});
        if (used < rest.length)
            return builder_string(&string);
    }
    errno = ENAMETOOLONG;
    return NULL;
}

const char *caller_string(const Caller *caller, uint64_t address, size_t limit)
{
    SCOPED_BLOCK block = {0};
    return read_string(caller, &block, address, limit);
}

bool caller_strings(const Caller *caller, uint64_t address, StringList *strings)
{
    SCOPED_BLOCK pointers = {0};
    SCOPED_BLOCK words = {0};
    errno = EFAULT;
    for (size_t total = 0; address; address += sizeof(uintptr_t)) {
        uintptr_t pointer = 0;
        Text rest = rest_of_block(caller, &pointers, address);
        if (rest.length < sizeof pointer)
            return false;
        memcpy(&pointer, rest.start, sizeof pointer);
        const char *string = pointer ? read_string(caller, &words, pointer, ARGUMENT_BYTES_MAX) : NULL;
        if (!string)
            return !pointer;
        LIST_ADD(caller->arena, strings, string);
        total += strlen(string) + 1 + sizeof pointer;
        if (total > ARGV_BYTES_MAX) {
            errno = E2BIG;
            return false;
        }
    }
    return true;
}

const char *caller_link(const Caller *caller, const char *name)
{
    const char *target = read_link(caller->arena, AT_FDCWD, arena_format(caller->arena, "%d/%s", caller->thread, name));
    return target && still_waits(caller) ? target : NULL;
}

/* Resolves /proc/self and /dev/fd for the caller. Opened here, they would name the gate's own process. */
static const char *without_self(const Caller *caller, const char *path)
{
    static const char *const prefixes[][2] = {{"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}};
    static const char *const streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t fd = 0; fd < COUNT_OF(streams); fd++)
        path = equal(path, streams[fd]) ? arena_format(caller->arena, "/dev/fd/%zu", fd) : path;
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        if (!starts_with(path, prefixes[index][0]))
            continue;
        const char *name = arena_format(caller->arena, "%s%s", prefixes[index][1], path + strlen(prefixes[index][0]));
        const char *rest = strchrnul(name + (starts_with(name, "fd/") ? strlen("fd/") : 0), '/');
        const char *target = caller_link(caller, text_copy(caller->arena, text_between(name, rest)));
        return target ? arena_format(caller->arena, "%s%s", target, rest) : path;
    }
    return path;
}

const char *caller_path(const Caller *caller, int folder, const char *path)
{
    if (*path == '/')
        return without_self(caller, path);
    const char *base = caller_link(caller, folder == AT_FDCWD ? "cwd" : arena_format(caller->arena, "fd/%d", folder));
    return base && *path ? arena_format(caller->arena, "%s/%s", base, path) : base;
}

int caller_folder(const Caller *caller, unsigned position)
{
    return position ? (int)caller_argument(caller, position) : AT_FDCWD;
}

const char *caller_given_path(const Caller *caller, unsigned folder, unsigned path)
{
    const char *given = path ? caller_string(caller, caller_argument(caller, path), PATH_MAX) : "";
    return given ? caller_path(caller, caller_folder(caller, folder), given) : NULL;
}

/* Only a process's first thread has a pidfd. */
static int open_process(const Caller *caller)
{
    int process = pidfd_open(caller->thread, 0);
    return process >= 0 ? process : pidfd_open((pid_t)status_number(caller->thread, "Tgid"), 0);
}

int caller_give_numbered(const Caller *caller, int fd, int flags)
{
    struct seccomp_notif_addfd request = {caller->notification, SECCOMP_ADDFD_FLAG_SEND, (unsigned)fd, 0,
                                          (unsigned)flags & O_CLOEXEC};
    return fd >= 0 ? ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) : -1;
}

int caller_give(const Caller *caller, int fd, int flags)
{
    return caller_give_numbered(caller, fd, flags) >= 0 ? ANSWERED : errno;
}

int caller_return(const Caller *caller, int value)
{
    struct seccomp_notif_resp response = {.id = caller->notification, .val = value};
    return ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0 ? ANSWERED : errno;
}

bool caller_replace(const Caller *caller, int fd, int socket)
{
    static const char label[] = "\nflags:";
    Text facts;
    if (!read_file(caller->arena, AT_FDCWD, arena_format(caller->arena, "%d/fdinfo/%d", caller->thread, fd),
                   FDINFO_BYTES_MAX, &facts))
        return false;
    const char *line = strstr(facts.start, label);
    unsigned flags = line ? (unsigned)strtoul(line + strlen(label), NULL, 8) : 0;
    struct seccomp_notif_addfd request = {caller->notification, SECCOMP_ADDFD_FLAG_SETFD, (unsigned)socket,
                                          (unsigned)fd, flags & O_CLOEXEC};
    return fcntl(socket, F_SETFL, flags & O_NONBLOCK) == 0 &&
           ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) >= 0;
}

int caller_descriptor(const Caller *caller, int fd)
{
    SCOPED_FD process = open_process(caller);
    return process >= 0 && still_waits(caller) ? pidfd_getfd(process, fd, 0) : -1;
}

int caller_open(const Caller *caller, const char *path, int flags)
{
    return open_resolving(caller->root, path, O_PATH | flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}
