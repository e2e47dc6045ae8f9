#include "store/look_watcher.h"

#include "base/path.h"

#include <errno.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FOLDER_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_ONLYDIR,
    /* A write through a memory map shows only when the file is closed. */
    FILE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB,
};

/* What cannot be read cannot be watched. That matters only where a payload could still change it. */
static int add_watch(LookWatcher *watcher, const char *path, uint32_t events)
{
    int watch = inotify_add_watch(watcher->inotify, path, events | IN_DONT_FOLLOW | IN_MASK_ADD);
    if (watch < 0 && errno == EACCES)
        watcher->watches.is_incomplete |=
            path_within_any(path, watcher->roots) && access(path, events & IN_ONLYDIR ? X_OK : W_OK) == 0;
    else if (watch < 0)
        watcher->watches.is_incomplete |= errno != ENOENT && errno != ENOTDIR && errno != ELOOP;
    return watch;
}

static void watch_entry(LookWatcher *watcher, const char *path)
{
    Arena *arena = watcher->arena;
    const char *name = path_name(path);
    const char *folder = path_parent(arena, path);
    if (equal(path, "/"))
        return;
    if (!map_get(&watcher->names, name)) {
        map_put(arena, &watcher->names, name, watcher);
        LIST_ADD(arena, &watcher->watches.names, name);
    }
    if (map_get(&watcher->folders, folder))
        return;
    map_put(arena, &watcher->folders, folder, watcher);
    if (path_within_any(path_parent(arena, folder), watcher->roots))
        watch_entry(watcher, folder);
    if (add_watch(watcher, folder, FOLDER_EVENTS) < 0)
        watch_entry(watcher, folder);
}

/* A file has a watch of its own, as its folder hears nothing of a write through another name. */
void watch_path(LookWatcher *watcher, const char *path)
{
    struct stat status;
    if (map_get(&watcher->paths, path))
        return;
    map_put(watcher->arena, &watcher->paths, arena_string(watcher->arena, path), watcher);
    path = path_resolve(watcher->arena, "/", path);
    watch_entry(watcher, path);
    int watch = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? add_watch(watcher, path, FILE_EVENTS) : -1;
    if (watch < 0)
        return;
    LIST_ADD(watcher->arena, &watcher->watches.files, watch);
    if (path_within_any(path, watcher->roots))
        LIST_ADD(watcher->arena, &watcher->files, path);
}

void watch_listing(LookWatcher *watcher, const char *folder)
{
    int watch = add_watch(watcher, folder, FOLDER_EVENTS);
    if (watch >= 0)
        LIST_ADD(watcher->arena, &watcher->watches.listings, watch);
}

static void code_watch(Codec *codec, int *watch)
{
    CODE_INTEGER(codec, *watch);
}

void code_look_watches(Codec *codec, LookWatches *watches)
{
    code_strings(codec, &watches->names);
    CODE_LIST(codec, watches->listings, code_watch);
    CODE_LIST(codec, watches->files, code_watch);
    code_bool(codec, &watches->is_incomplete);
}
