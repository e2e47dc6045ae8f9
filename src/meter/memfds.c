#include "meter/memfds.h"

#include "base/fd.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MEMFDS_MAX = 4096, MAPS_BYTES_MAX = 32 * 1024 * 1024 };

int memfds_add(Memfds *memfds, int file)
{
    struct stat status;
    if (memfds->living.count == MEMFDS_MAX)
        return ENFILE;
    SCOPED_FD held = open(fd_path(file).path, O_PATH | O_CLOEXEC);
    if (held < 0 || fstat(held, &status) != 0)
        return errno;
    if (!memfds->has_deaths)
        memfds->has_deaths = (memfds->deaths = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0;
    int watch = memfds->has_deaths ? inotify_add_watch(memfds->deaths, fd_path(file).path, IN_DELETE_SELF) : -1;
    LIST_ADD(&memfds->arena, &memfds->living, (Memfd){fd_take(&held), watch, status.st_dev, status.st_ino});
    return 0;
}

static void forget_the_dead(Memfds *memfds)
{
    /* An event on a watched file has no name after it. */
    for (struct inotify_event event;
         memfds->has_deaths && read(memfds->deaths, &event, sizeof event) == sizeof event;) {
        FOR_EACH (memfd, memfds->living)
            memfd->watch = event.mask & IN_IGNORED && memfd->watch == event.wd ? -1 : memfd->watch;
    }
    size_t kept = 0;
    FOR_EACH (memfd, memfds->living)
        if (memfd->held >= 0 || memfd->watch >= 0)
            memfds->living.items[kept++] = *memfd;
    memfds->living.count = kept;
}

static void note_mapping(Arena *arena, Map *mapped, const char *key, const char *range)
{
    char *end = NULL;
    uint64_t first = strtoull(range, &end, 16);
    uint64_t *longest = map_get(mapped, key);
    if (!longest)
        map_put(arena, mapped, key, longest = NEW(arena, uint64_t));
    *longest = MAX(*longest, strtoull(end + 1, NULL, 16) - first);
}

/* From each one's key to the length of its longest mapping. */
static Map mapped_memfds(Arena *arena, IdList members)
{
    enum { DEVICE = 3, INODE };
    Map mapped = {0};
    FOR_EACH (member, members) {
        SCOPED_ARENA scratch = {0};
        Text rest;
        if (!read_file(&scratch, AT_FDCWD, arena_format(&scratch, "%d/maps", *member), MAPS_BYTES_MAX, &rest))
            continue;
        while (rest.length) {
            const char *line = text_copy(&scratch, text_take_line(&rest));
            StringList words = list_split(&scratch, strstr(line, " /memfd:") ? line : "", " ");
            if (words.count > INODE)
                note_mapping(arena, &mapped, arena_format(arena, "%s %s", words.items[DEVICE], words.items[INODE]),
                             line);
        }
    }
    return mapped;
}

static void hold_again(Memfd *memfd, const char *path)
{
    struct stat status;
    SCOPED_FD held = open(path, O_PATH | O_CLOEXEC);
    if (held >= 0 && fstat(held, &status) == 0 && status.st_dev == memfd->device && status.st_ino == memfd->inode)
        memfd->held = fd_take(&held);
}

/* Chromium sends hundreds of small, sealed memfds, and on a busy machine some are slow to arrive. */
static uint64_t sealed_bytes(int held)
{
    struct stat status;
    SCOPED_FD file = open(fd_path(held).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int seals = file >= 0 ? fcntl(file, F_GET_SEALS) : -1;
    if (seals < 0 || !(seals & F_SEAL_GROW) || fstat(file, &status) != 0)
        return 0;
    /* The pages that it has may lie past its end, and its last page may be a huge one. */
    return (uint64_t)status.st_blocks * S_BLKSIZE + (uint64_t)status.st_size + (uint64_t)status.st_blksize;
}

/* Returns whether it is in sight. One that was only mapped again cannot be held, and goes by its length. */
static bool count_if_mapped(Memfd *memfd, const uint64_t *mapped_length, uint64_t largest_file, bool may_be_arriving,
                            Descriptors *descriptors)
{
    struct stat status;
    if (memfd->held >= 0 && fstat(memfd->held, &status) == 0)
        memfd->last_bytes = (uint64_t)status.st_blocks * S_BLKSIZE;
    if (!mapped_length) {
        if (memfd->held >= 0)
            memfd->sealed_bytes = sealed_bytes(memfd->held);
        if (memfd->last_bytes || !may_be_arriving)
            fd_close(&memfd->held);
        return false;
    }
    descriptors->in_memory += MAX(memfd->last_bytes, memfd->held >= 0 ? 0 : MIN(*mapped_length, largest_file));
    return true;
}

/*
 * A new memfd may not have reached the payload yet. If we let go of it now, the payload could seal it unseen, and it
 * would be charged in full. Older ones are let go at once, or a payload that closes thousands would fill the list.
 */
static bool may_be_arriving(const Memfds *memfds, const Memfd *memfd, double now)
{
    enum { NEWEST = 16 };
    return memfds->living.items + memfds->living.count - memfd <= NEWEST &&
           (!memfd->hidden_since || now - memfd->hidden_since < PASSING_SECONDS / 2);
}

void memfds_add_unseen(Memfds *memfds, Descriptors *descriptors, uint64_t largest_file)
{
    Map mapped = {0};
    bool has_read_maps = false;
    double now = monotonic_now();
    FOR_EACH (memfd, memfds->living) {
        const char *key = file_key(&descriptors->arena, memfd->device, memfd->inode);
        const char *path = map_get(&descriptors->files, key);
        if (path && memfd->held < 0)
            hold_again(memfd, path);
        if (!path && !has_read_maps)
            mapped = mapped_memfds(&descriptors->arena, descriptors->members);
        has_read_maps = has_read_maps || !path;
        bool is_mapped = !path && count_if_mapped(memfd, map_get(&mapped, key), largest_file,
                                                  may_be_arriving(memfds, memfd, now), descriptors);
        if (is_mapped)
            map_put(&descriptors->arena, &descriptors->files, key, descriptors);
        memfd->hidden_since = path || is_mapped ? 0 : memfd->hidden_since ? memfd->hidden_since : now;
    }
    forget_the_dead(memfds);
    memfds->has_hidden = false;
    FOR_EACH (memfd, memfds->living) {
        memfds->has_hidden = memfds->has_hidden || memfd->hidden_since;
        if (memfd->hidden_since && now - memfd->hidden_since > PASSING_SECONDS)
            descriptors->in_memory += memfd->sealed_bytes ? MIN(memfd->sealed_bytes, largest_file) : largest_file;
    }
}

void memfds_close(Memfds *memfds)
{
    FOR_EACH (memfd, memfds->living)
        fd_close(&memfd->held);
    if (memfds->has_deaths)
        fd_close(&memfds->deaths);
    arena_free(&memfds->arena);
}
