#include "fallback/orphans.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only children are signalled, whose ids cannot pass on until we reap them. */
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
    FOR_EACH (child, killed)
        (void)TEMP_FAILURE_RETRY(waitpid(*child, NULL, __WALL));
    return killed.count;
}
