#include "jail/orphans.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILDREN "/proc/thread-self/children"

enum { PAUSE_MICROSECONDS = 100 };

/* Each is held by a descriptor before its parent is checked, so its id cannot have passed to another process. */
static void kill_descendants(pid_t top)
{
    SCOPED_ARENA arena = {0};
    IdList found = {0};
    LIST_ADD(&arena, &found, top);
    for (size_t index = 0; index < found.count; index++) {
        IdList children = {0};
        add_children(&arena, found.items[index], &children);
        FOR_EACH (child, children) {
            SCOPED_FD process = pidfd_open(*child, 0);
            if (process >= 0 && status_number(*child, "PPid") == found.items[index] &&
                pidfd_send_signal(process, SIGKILL, NULL, 0) == 0)
                LIST_ADD(&arena, &found, *child);
        }
    }
}

/* A child's id cannot pass on until we reap it. */
bool end_children(bool (*is_chosen)(pid_t child))
{
    SCOPED_ARENA arena = {0};
    LIST_OF(pid_t) killed = {0};
    Text children;
    StringList ids =
        list_split(&arena, read_file(&arena, AT_FDCWD, CHILDREN, SIZE_MAX, &children) ? children.start : "", " \n");
    FOR_EACH (id, ids) {
        pid_t child = (pid_t)strtol(*id, NULL, 10);
        if (!is_chosen(child))
            continue;
        /* Killing the whole group also catches a process that is forking. If getpgid fails, the child has gone. */
        pid_t group = getpgid(child);
        if (group > 1 && group != getpgrp())
            (void)kill(-group, SIGKILL);
        if (kill(child, SIGKILL) == 0)
            LIST_ADD(&arena, &killed, child);
    }
    /* A tracer can keep a killed child from us, and may be that child's own descendant. So nothing is waited for. */
    bool has_reaped = false;
    FOR_EACH (child, killed) {
        if (waitpid(*child, NULL, __WALL | WNOHANG) == 0)
            kill_descendants(*child);
        else
            has_reaped = true;
    }
    if (killed.count && !has_reaped)
        (void)usleep(PAUSE_MICROSECONDS);
    return killed.count;
}

bool can_end_children(Error *error)
{
    return access(CHILDREN, R_OK) == 0 ||
           fail(error, "cannot read " CHILDREN " (%m); mount /proc, on a kernel with CONFIG_PROC_CHILDREN");
}
