#include "base/fd.h"

#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void fd_close(int *fd)
{
    int saved = errno;
    /* Linux releases the descriptor whatever close reports. */
    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
    errno = saved;
}

void folder_close(DIR **folder)
{
    int saved = errno;
    if (*folder)
        (void)closedir(*folder);
    *folder = NULL;
    errno = saved;
}

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

int open_resolving(int folder, const char *path, int flags, unsigned resolve)
{
    enum { ATTEMPTS = 16 };
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = resolve};
    long fd = -1;
    /* EAGAIN: some rename or mount on the machine coincided with a ".." in the path. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        fd = syscall(SYS_openat2, folder, *path ? path : ".", &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return (int)fd;
}

int open_beneath(int folder, const char *path, int flags)
{
    return open_resolving(folder, path, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int open_deep(int folder, const char *path, int flags)
{
    const char *cut = strlen(path) >= PATH_MAX ? memrchr(path + 1, '/', PATH_MAX - 2) : NULL;
    if (!cut)
        return open_resolving(folder, path, flags, RESOLVE_NO_SYMLINKS);
    SCOPED_ARENA arena = {0};
    SCOPED_FD part = open_deep(folder, text_copy(&arena, text_between(path, cut)), O_PATH | O_DIRECTORY);
    return part < 0 ? -1 : open_deep(part, cut + 1, flags);
}

DIR *folder_list(int fd)
{
    SCOPED_FD reading = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = reading < 0 ? NULL : fdopendir(reading);
    if (folder)
        fd_take(&reading);
    return folder;
}

const struct dirent *folder_next(DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry || (!equal(entry->d_name, ".") && !equal(entry->d_name, "..")))
            return entry;
    }
}

bool folder_is_empty(int parent, const char *path)
{
    SCOPED_FD fd = open_deep(parent, path, O_RDONLY | O_DIRECTORY);
    SCOPED_FOLDER *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        fd_take(&fd);
    return folder && !folder_next(folder) && !errno;
}

StringList folder_names(Arena *arena, const char *path)
{
    StringList names = {0};
    SCOPED_FOLDER *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));)
        LIST_ADD(arena, &names, arena_string(arena, entry->d_name));
    return names;
}

static bool works_in_proc;

bool work_in_proc(int proc)
{
    works_in_proc = fchdir(proc) == 0;
    return works_in_proc;
}

const char *proc_folder(void)
{
    return works_in_proc ? "" : "/proc/";
}

FdPath fd_path(int fd)
{
    FdPath link;
    (void)snprintf(link.path, sizeof link.path, "%sself/fd/%d", proc_folder(), fd);
    return link;
}

const char *read_link(Arena *arena, int folder, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, path, target, sizeof target);
    return length < 0 ? NULL : arena_copy(arena, target, (size_t)length);
}

const char *fd_real_path(Arena *arena, int fd)
{
    return fd < 0 ? NULL : read_link(arena, AT_FDCWD, fd_path(fd).path);
}

bool write_all(int fd, Text bytes)
{
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.start, bytes.length));
        if (written < 0)
            return false;
        bytes = text_after(bytes, (size_t)written);
    }
    return true;
}

bool read_exactly(int fd, void *buffer, size_t length)
{
    for (size_t filled = 0; filled < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)buffer + filled, length - filled));
        if (count == 0)
            errno = EPIPE;
        if (count <= 0)
            return false;
        filled += (size_t)count;
    }
    return true;
}

bool read_all(Arena *arena, int fd, size_t limit, Text *content)
{
    Builder whole = {.arena = arena};
    for (;;) {
        char chunk[4096];
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (count <= 0) {
            *content = builder_text(&whole);
            return count == 0;
        }
        if (whole.length + (size_t)count > limit) {
            errno = EFBIG;
            return false;
        }
        builder_add(&whole, (Text){chunk, (size_t)count});
    }
}

bool read_file(Arena *arena, int folder, const char *path, size_t limit, Text *content)
{
    SCOPED_FD fd = openat(folder, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 && read_all(arena, fd, limit, content);
}

bool write_file(int folder, const char *path, const char *content)
{
    SCOPED_FD fd = openat(folder, path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text_of(content));
}

bool make_private_folders(Arena *arena, const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    return errno == ENOENT && make_private_folders(arena, path_parent(arena, path)) &&
           (mkdir(path, 0700) == 0 || errno == EEXIST);
}

bool lock_or_cancel(int fd, int cancellation)
{
    enum { PAUSE_MILLISECONDS = 10 };
    struct pollfd cancelled = {.fd = cancellation, .events = POLLIN};
    while (flock(fd, LOCK_EX | LOCK_NB) != 0)
        if (errno != EWOULDBLOCK || poll(&cancelled, 1, PAUSE_MILLISECONDS) != 0)
            return false;
    return true;
}

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_FDS_MAX * sizeof(int))];
} FdEnvelope;

static bool fits_envelope(size_t count)
{
    if (count > MESSAGE_FDS_MAX)
        errno = EINVAL;
    return count <= MESSAGE_FDS_MAX;
}

bool send_with_fds(int socket, Text message, const int *fds, size_t count)
{
    if (!fits_envelope(count))
        return false;
    FdEnvelope envelope = {.bytes = {0}};
    struct iovec part = {(void *)message.start, message.length};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    if (count) {
        header.msg_control = envelope.bytes;
        header.msg_controllen = CMSG_SPACE(count * sizeof *fds);
        envelope.header.cmsg_len = CMSG_LEN(count * sizeof *fds);
        envelope.header.cmsg_level = SOL_SOCKET;
        envelope.header.cmsg_type = SCM_RIGHTS;
        memcpy(envelope.bytes + CMSG_LEN(0), fds, count * sizeof *fds);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == (ssize_t)message.length;
}

ssize_t receive_with_fds(int socket, void *message, size_t size, int *fds, size_t count)
{
    FdEnvelope envelope = {.bytes = {0}};
    struct iovec part = {message, size};
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = envelope.bytes,
                            .msg_controllen = count ? CMSG_LEN(count * sizeof *fds) : 0};
    for (size_t index = 0; index < count; index++)
        fds[index] = -1;
    ssize_t length = fits_envelope(count) ? TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC)) : -1;
    if (length < 0)
        return -1;
    if (count && header.msg_controllen)
        memcpy(fds, envelope.bytes + CMSG_LEN(0), envelope.header.cmsg_len - CMSG_LEN(0));
    if (header.msg_flags & MSG_CTRUNC) {
        for (size_t index = 0; index < count; index++)
            fd_close(&fds[index]);
        errno = EMFILE;
        return -1;
    }
    return length;
}

int connect_briefly(int socket, const struct sockaddr *address, socklen_t length)
{
    static const struct timeval brief = {.tv_usec = 10000};
    struct timeval own;
    int flags = fcntl(socket, F_GETFL);
    if (flags >= 0 && flags & O_NONBLOCK)
        return connect(socket, address, length) == 0 ? 0 : errno;
    if (getsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &own, &(socklen_t){sizeof own}) != 0 ||
        setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &brief, sizeof brief) != 0)
        return errno;
    int cause = connect(socket, address, length) == 0 ? 0 : errno;
    if (setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &own, sizeof own) != 0)
        return errno;
    return cause == EAGAIN || cause == EINPROGRESS || cause == EALREADY ? EINTR : cause;
}

bool close_all_but(const int *keep, size_t count)
{
    for (unsigned first = 0;;) {
        unsigned kept = UINT_MAX;
        for (size_t index = 0; index < count; index++)
            if (keep[index] >= 0 && (unsigned)keep[index] >= first && (unsigned)keep[index] < kept)
                kept = (unsigned)keep[index];
        if (kept > first && close_range(first, kept - 1, 0) != 0)
            return false;
        if (kept == UINT_MAX)
            return true;
        first = kept + 1;
    }
}
