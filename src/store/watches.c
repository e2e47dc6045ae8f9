#include "store/watches.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/changes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_ONLYDIR | IN_EXCL_UNLINK,
    EVENT_BYTES = 65536,
    READS_MAX = 64, /* a host that writes without pause must not hold up the command */
};

/* A folder that has moved keeps its number, and gets its new path. One that cannot be read is not shown either. */
void watch_folder(Watches *watches, Subtree *host, const char *path)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD folder = subtree_folder(host, path, R_OK);
    if (folder < 0)
        return;
    int number = watches->count < WATCHES_MAX ? inotify_add_watch(watches->inotify, fd_path(folder).path, EVENTS) : -1;
    watches->is_partial |= number < 0;
    const char *key = arena_format(&arena, "%d", number);
    const char *known = map_get(&watches->folders, key);
    if (number < 0 || (known && equal(known, path)))
        return;
    watches->count += !known;
    map_put(watches->arena, &watches->folders, arena_string(watches->arena, key),
            (void *)arena_string(watches->arena, path));
}

void watch_workspace(Watches *watches, Subtree *host)
{
    SCOPED_ARENA arena = {0};
    StringList waiting = {0};
    LIST_ADD(&arena, &waiting, "");
    for (size_t next = 0; next < waiting.count && !watches->is_partial; next++) {
        const char *path = waiting.items[next];
        watch_folder(watches, host, path);
        SCOPED_FD fd = subtree_folder(host, path, R_OK);
        SCOPED_FOLDER *folder = fd < 0 ? NULL : folder_list(fd);
        for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
            bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
            const char *inner = may_be_folder ? subpath(&arena, path, entry->d_name) : NULL;
            if (inner && strlen(inner) <= FOLDER_PATH_MAX && !list_contains(watches->left_out, inner))
                LIST_ADD(&arena, &waiting, inner);
        }
    }
}

void host_changes_add(Arena *arena, HostChanges *changes, const char *path, bool is_deep)
{
    bool *known = map_get(&changes->named, path);
    if (!known) {
        map_put(arena, &changes->named, path, known = NEW(arena, bool));
        LIST_ADD(arena, &changes->paths, path);
    }
    *known = *known || is_deep;
}

static int compare(const void *first, const void *second)
{
    return compare_paths(*(const char *const *)first, *(const char *const *)second);
}

void host_changes_sort(HostChanges *changes)
{
    if (changes->paths.count)
        qsort(changes->paths.items, changes->paths.count, sizeof *changes->paths.items, compare);
}

static void take_event(Watches *watches, Arena *arena, const struct inotify_event *event, HostChanges *changes)
{
    const char *key = arena_format(arena, "%d", event->wd);
    const char *folder = map_get(&watches->folders, key);
    changes->has_overflowed |= (event->mask & IN_Q_OVERFLOW) != 0;
    if (folder && event->mask & IN_IGNORED)
        watches->count--;
    else if (folder && event->len)
        host_changes_add(arena, changes, subpath(arena, folder, event->name), !(event->mask & IN_ATTRIB));
}

bool watches_read(Watches *watches, Arena *arena, HostChanges *changes)
{
    static char bytes[EVENT_BYTES] __attribute__((aligned(__alignof__(struct inotify_event))));
    for (unsigned reads = 0; reads < READS_MAX; reads++) {
        ssize_t length = read(watches->inotify, bytes, sizeof bytes);
        if (length <= 0)
            return length == 0 || errno == EAGAIN;
        for (size_t at = 0; at < (size_t)length;) {
            const struct inotify_event *event = (const void *)(bytes + at);
            take_event(watches, arena, event, changes);
            at += sizeof *event + event->len;
        }
    }
    changes->has_overflowed = true;
    return true;
}
