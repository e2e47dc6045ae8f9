#include "store/image/skopeo.h"

#include "base/fd.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The folder goes by its descriptor, as skopeo would take a ':' in its path for the start of a tag. */
static void execute(const char *reference, int layout)
{
    SCOPED_ARENA arena = {0};
    const char *arguments[] = {"skopeo",
                               "copy",
                               isatty(STDERR_FILENO) ? "--quiet=false" : "--quiet",
                               "--remove-signatures",
                               arena_format(&arena, SKOPEO_TRANSPORT "%s", reference),
                               arena_format(&arena, "oci:%s:image", fd_path(layout).path),
                               NULL};
    if (fcntl(layout, F_SETFD, 0) == 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvp(arguments[0], (char **)arguments);
}

bool skopeo_copy(const char *reference, const char *layout, Error *error)
{
    SCOPED_FD socket = -1;
    SCOPED_FD folder = mkdir(layout, S_IRWXU) == 0 ? open(layout, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    pid_t child = folder < 0 ? -1 : fork_connected(&socket);
    int cause = 0;
    if (child == 0) {
        execute(reference, folder);
        cause = errno;
        _exit(write_all(socket, (Text){(char *)&cause, sizeof cause}) ? EXIT_NOT_FOUND : EXIT_JAILEXEC_FAILED);
    }
    if (child < 0)
        return fail_errno(error, "cannot start skopeo");
    bool has_started = !read_exactly(socket, &cause, sizeof cause);
    int status = await_child(child);
    if (!has_started)
        return fail(error,
                    "that needs skopeo, which cannot be started (%s); install it, or pipe 'docker save' into 'jailexec "
                    "image import'",
                    strerror(cause));
    return status == 0 || (WIFEXITED(status) ? fail(error, "skopeo has failed with status %d", WEXITSTATUS(status))
                                             : fail(error, "skopeo was killed"));
}
