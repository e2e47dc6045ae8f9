#include "fallback/members.h"

#include "base/fd.h"
#include "base/process.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdlib.h>

static int compare_ids(const void *first, const void *second)
{
    return *(const pid_t *)first - *(const pid_t *)second;
}

/* A process that gets a new parent during the walk may be missed. */
bool list_descendants(Arena *arena, pid_t init, IdList *members)
{
    IdList found = {0};
    add_children(arena, init, &found);
    for (size_t index = 0; index < found.count; index++)
        add_children(arena, found.items[index], &found);
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_ids);
    FOR_EACH (id, found)
        if (id == found.items || *id != id[-1])
            LIST_ADD(arena, members, *id);
    return true;
}

bool is_member(pid_t init, pid_t id)
{
    while (id > 1 && (id = (pid_t)status_number(id, "PPid")) != init)
        continue;
    return id > 1;
}

bool members_hold(pid_t init, DescriptorTest *test, const char *wanted)
{
    SCOPED_ARENA arena = {0};
    IdList members = list_members(&arena, &(Members){init, list_descendants});
    FOR_EACH (member, members) {
        SCOPED_ARENA scratch = {0};
        const char *process = arena_format(&scratch, "%d", *member);
        StringList fds = folder_names(&scratch, arena_format(&scratch, "%s/fd", process));
        FOR_EACH (fd, fds)
            if (test(&scratch, process, *fd, wanted))
                return true;
    }
    return false;
}

bool is_socket(Arena *arena, const char *process, const char *fd, const char *wanted)
{
    const char *link = read_link(arena, AT_FDCWD, arena_format(arena, "%s/fd/%s", process, fd));
    return link && equal(link, arena_format(arena, "socket:[%s]", wanted));
}
