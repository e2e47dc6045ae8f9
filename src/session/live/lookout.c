#include "session/live/lookout.h"

#include "base/path.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* Past this many reads, something writes faster than we read. */
enum { EVENT_BYTES = 16384, READS_MAX = 64 };

static int compare_watches(const void *first, const void *second)
{
    return (*(const int *)first > *(const int *)second) - (*(const int *)first < *(const int *)second);
}

static WatchList sorted_copy(Arena *arena, WatchList list)
{
    WatchList copy = {0};
    FOR_EACH (watch, list)
        LIST_ADD(arena, &copy, *watch);
    if (copy.count)
        qsort(copy.items, copy.count, sizeof *copy.items, compare_watches);
    return copy;
}

static bool has_watch(WatchList list, int watch)
{
    return list.count && bsearch(&watch, list.items, list.count, sizeof watch, compare_watches);
}

void subject_set(Subject *subject, const LookWatches *watches)
{
    Arena *arena = &subject->arena;
    arena_free(arena);
    subject->names = (Map){0};
    subject->watches = (LookWatches){.listings = sorted_copy(arena, watches->listings),
                                     .files = sorted_copy(arena, watches->files),
                                     .is_incomplete = watches->is_incomplete};
    FOR_EACH (name, watches->names)
        map_put(arena, &subject->names, arena_string(arena, *name), subject);
}

bool subject_needs_look(const Lookout *lookout, const Subject *subject)
{
    return subject->has_changed || subject->watches.is_incomplete || lookout->inotify < 0;
}

static bool is_about(const Subject *subject, const struct inotify_event *event)
{
    return event->len ? map_get(&subject->names, event->name) != NULL : has_watch(subject->watches.files, event->wd);
}

static bool matches_any(StringList patterns, const char *name)
{
    FOR_EACH (pattern, patterns)
        if (glob_matches(path_name(*pattern), name))
            return true;
    return false;
}

static bool is_placeholder(const Lookout *lookout, const char *name)
{
    FOR_EACH (path, lookout->placeholders)
        if (equal(path_name(*path), name))
            return true;
    return false;
}

static bool may_bring_secret(const Lookout *lookout, const struct inotify_event *event)
{
    if (!event->len || !(event->mask & (IN_CREATE | IN_MOVED_TO)) ||
        !has_watch(lookout->searched.watches.listings, event->wd))
        return false;
    return matches_any(lookout->policy->secret_files, event->name) ||
           (event->mask & IN_ISDIR && !matches_any(lookout->policy->dependency_folders, event->name) &&
            !is_placeholder(lookout, event->name));
}

static void lose_track(Lookout *lookout)
{
    lookout->guarded.has_changed = lookout->searched.has_changed = lookout->mounted.has_changed = true;
}

static void take_event(Lookout *lookout, const struct inotify_event *event)
{
    Subject *guarded = &lookout->guarded;
    if (event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT))
        lose_track(lookout);
    guarded->has_changed |= is_about(guarded, event) || has_watch(guarded->watches.listings, event->wd) ||
                            (!event->len && event->mask & IN_ISDIR);
    lookout->searched.has_changed |= is_about(&lookout->searched, event) || may_bring_secret(lookout, event);
    lookout->mounted.has_changed |= is_about(&lookout->mounted, event);
}

void lookout_read(Lookout *lookout)
{
    _Alignas(struct inotify_event) char events[EVENT_BYTES];
    for (int reads = 0; lookout->inotify >= 0 && reads < READS_MAX; reads++) {
        const struct inotify_event *event = NULL;
        ssize_t length = read(lookout->inotify, events, sizeof events);
        if (length < 0 && errno == EAGAIN)
            return;
        for (ssize_t at = 0; at < length; at += (ssize_t)(sizeof *event + event->len))
            take_event(lookout, event = (const struct inotify_event *)(events + at));
    }
    lose_track(lookout);
}
