#include "meter/members.h"

#include "base/fd.h"

#include <errno.h>
#include <stdlib.h>

bool list_namespace(Arena *arena, pid_t init, IdList *members)
{
    SCOPED_FOLDER *folder = opendir(".");
    for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 1 && id != init)
            LIST_ADD(arena, members, id);
    }
    return folder && !errno;
}

IdList list_members(Arena *arena, const Members *members)
{
    IdList found = {0};
    return members->list(arena, members->init, &found) ? found : (IdList){0};
}
