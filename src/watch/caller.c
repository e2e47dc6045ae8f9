#include "watch/caller.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/uio.h>

/* No read crosses a page's end, as the next page may be unmapped. The other two are the kernel's limits for execve. */
enum { SMALLEST_PAGE = 4096, FIRST_READ = 256, ARGUMENT_BYTES_MAX = 2 * 1024 * 1024, ARGV_BYTES_MAX = 6 * 1024 * 1024 };

bool caller_read(const Caller *caller, uint64_t address, void *buffer, size_t length)
{
    struct iovec ours = {buffer, length};
    struct iovec theirs = {(void *)(uintptr_t)address, length};
    ssize_t count = process_vm_readv(caller->thread, &ours, 1, &theirs, 1, 0);
    if (count >= 0 && (size_t)count < length)
        errno = EFAULT;
    return count == (ssize_t)length;
}

const char *caller_string(const Caller *caller, uint64_t address, size_t limit)
{
    Builder string = {.arena = caller->arena};
    while (string.length < limit) {
        char chunk[SMALLEST_PAGE];
        size_t length = SMALLEST_PAGE - (address + string.length) % SMALLEST_PAGE;
        length = string.length || length < FIRST_READ ? length : FIRST_READ;
        if (!caller_read(caller, address + string.length, chunk, length))
            return NULL;
        size_t used = strnlen(chunk, length);
        builder_add(&string, (Text){chunk, used});
        if (used < length)
            return builder_string(&string);
    }
    errno = ENAMETOOLONG;
    return NULL;
}

bool caller_strings(const Caller *caller, uint64_t address, StringList *strings)
{
    for (size_t total = 0; address && total < ARGV_BYTES_MAX; address += sizeof(uintptr_t)) {
        uintptr_t pointer = 0;
        if (!caller_read(caller, address, &pointer, sizeof pointer))
            return false;
        if (!pointer)
            return true;
        const char *string = caller_string(caller, pointer, ARGUMENT_BYTES_MAX);
        if (!string)
            return false;
        LIST_ADD(caller->arena, strings, string);
        total += strlen(string) + sizeof pointer;
    }
    errno = E2BIG;
    return !address;
}

const char *caller_link(const Caller *caller, const char *name)
{
    return read_link(caller->arena, AT_FDCWD, arena_format(caller->arena, "/proc/%d/%s", caller->thread, name));
}

/* These mean one thing to the caller and another to us. */
static const char *without_self(const Caller *caller, const char *path)
{
    static const char *const prefixes[][2] = {{"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}};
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

int caller_open(const Caller *caller, const char *path, int flags)
{
    return open_resolving(caller->root, path, O_PATH | flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}
