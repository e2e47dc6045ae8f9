#include "jail/file_operation.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_with(int cause)
{
    errno = cause;
    return false;
}

/* A FIFO or a device could keep us waiting, in the open or after it. */
static int open_regular(const char *path, int flags, struct stat *status)
{
    SCOPED_FD file = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
    if (file < 0 || fstat(file, status) != 0)
        return -1;
    errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status->st_mode) ? fd_take(&file) : -1;
}

static bool copy(int from, int to)
{
    static char block[64 * KIB];
    for (size_t total = 0;;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(from, block, sizeof block));
        if (count <= 0)
            return count == 0;
        total += (size_t)count;
        if (total > FILE_BYTES_MAX)
            return fail_with(EFBIG);
        if (!write_all(to, (Text){block, (size_t)count}))
            return false;
    }
}

static bool read_out(const char *path)
{
    struct stat status;
    SCOPED_FD file = open_regular(path, O_RDONLY, &status);
    return file >= 0 && ((uint64_t)status.st_size <= FILE_BYTES_MAX || fail_with(EFBIG)) && copy(file, STDOUT_FILENO);
}

/* A folder that is there is left alone, as the gate would count an attempt on a read-only one as a violation. */
static bool make_parents(Arena *arena, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = text_copy(arena, text_between(path, slash));
        if (access(folder, F_OK) != 0 && mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

static bool write_in(Arena *arena, const char *path)
{
    struct stat status;
    if (ends_with(path, "/"))
        return fail_with(EISDIR);
    SCOPED_FD file = make_parents(arena, path) ? open_regular(path, O_WRONLY | O_CREAT | O_TRUNC, &status) : -1;
    return file >= 0 && copy(STDIN_FILENO, file) && close(fd_take(&file)) == 0;
}

static char letter_of(mode_t mode)
{
    return S_ISREG(mode) ? ENTRY_FILE : S_ISDIR(mode) ? ENTRY_FOLDER : S_ISLNK(mode) ? ENTRY_LINK : ENTRY_OTHER;
}

static bool list(Arena *arena, const char *path)
{
    SCOPED_FOLDER *folder = opendir(path);
    Builder listing = {.arena = arena};
    size_t count = 0;
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = folder_next(folder));) {
        struct stat status;
        if (++count > FILE_ENTRIES_MAX)
            return fail_with(EFBIG);
        /* As with ls, a name is shown even if nothing more can be learnt of it. */
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            status = (struct stat){.st_mode = (mode_t)DTTOIF(entry->d_type)};
        builder_format(&listing, "%c%jd/%s", letter_of(status.st_mode), (intmax_t)status.st_size, entry->d_name);
        builder_add_char(&listing, '\0');
    }
    return !errno && write_all(STDOUT_FILENO, builder_text(&listing));
}

/*
 * A payload begins when the gate allows its first execve, which the gate judges as the request's argv. This one names
 * no file, so being allowed shows as ENOENT.
 */
static bool await_gate(void)
{
    execve("", (char *[]){(char *)"", NULL}, (char *[]){NULL});
    return errno == ENOENT;
}

_Noreturn void perform_file_operation(FileOperation operation, const char *path)
{
    Arena arena = {0};
    if (await_gate() && (operation == FILE_READ    ? read_out(path)
                         : operation == FILE_WRITE ? write_in(&arena, path)
                                                   : list(&arena, path)))
        _exit(0);
    int cause = errno;
    /* The exit status says the same. */
    (void)write_all(STDERR_FILENO, text_of(arena_format(&arena, "jailexec: %s: %s\n", path, strerror(cause))));
    _exit(cause);
}
