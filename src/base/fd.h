/* Descriptors and whole files. A failure returns false or -1 and sets errno. */
#pragma once

#include "base/codec.h"

#include <dirent.h>
#include <sys/socket.h>
#include <sys/types.h>

/* Closes `*fd` if it is open and sets it to -1. errno is preserved. */
void fd_close(int *fd);
void folder_close(DIR **folder);
/* Hands the descriptor to a new owner. */
int fd_take(int *fd);

#define SCOPED_FD __attribute__((cleanup(fd_close))) int
#define SCOPED_FOLDER __attribute__((cleanup(folder_close))) DIR

/* openat2(2), always close-on-exec. */
int open_resolving(int folder, const char *path, int flags, unsigned resolve);
/* Opens a path that may neither leave `folder` nor pass through a link. */
int open_beneath(int folder, const char *path, int flags);
/* Opens a path of any length that passes through no link. */
int open_deep(int folder, const char *path, int flags);
/* A fresh listing of the folder that `fd` refers to; `fd` stays open. */
DIR *folder_list(int fd);
/* The next entry but "." and ".."; at the end NULL, with errno 0 unless reading failed. */
const struct dirent *folder_next(DIR *folder);

/* False too if that cannot be told. */
bool folder_is_empty(int parent, const char *path);
/* None if the folder cannot be read. */
StringList folder_names(Arena *arena, const char *path);

/* Makes a proc mount the current folder for good, as the gate has none at /proc. */
bool work_in_proc(int proc);
/* "/proc/", or "" after the above. */
const char *proc_folder(void);

typedef struct {
    char path[32];
} FdPath;

/* A path for calls that take no O_PATH descriptor. */
FdPath fd_path(int fd);
/* The link's target, or NULL. */
const char *read_link(Arena *arena, int folder, const char *path);
/* Where the open file lies, or NULL. With -1, errno stays as it is. */
const char *fd_real_path(Arena *arena, int fd);

bool write_all(int fd, Text bytes);
/* Fails with EPIPE at an early end. */
bool read_exactly(int fd, void *buffer, size_t length);
/* Reads to the end and adds a NUL. Fails with EFBIG past `limit` bytes. */
bool read_all(Arena *arena, int fd, size_t limit, Text *content);
bool read_file(Arena *arena, int folder, const char *path, size_t limit, Text *content);
/* Writes to a file that exists, as under /proc. */
bool write_file(int folder, const char *path, const char *content);

/* Like "mkdir -p", with mode 0700. */
bool make_private_folders(Arena *arena, const char *path);
/* Waits for an exclusive flock, unless `cancellation` (or -1) becomes readable. */
bool lock_or_cancel(int fd, int cancellation);

/* With a count over MESSAGE_FDS_MAX, these two fail with EINVAL. */

bool send_with_fds(int socket, Text message, const int *fds, size_t count);
/* Returns the message's length. Places in `fds` for which none came are set to -1. */
ssize_t receive_with_fds(int socket, void *message, size_t size, int *fds, size_t count);

/* Connects a socket that is another process's. Returns 0 or an errno: EINTR, if it would have waited for long. */
int connect_briefly(int socket, const struct sockaddr *address, socklen_t length);

/* Closes every descriptor from 0 up that is not in `keep`. */
bool close_all_but(const int *keep, size_t count);
