#include "watch/memfds.h"

#include "base/fd.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

/* An honest one is out of sight for a moment, on its way to another process. */
#define HIDING_PATIENCE 0.2

enum { MEMFDS_MAX = 4096, NAME_BYTES_MAX = 256, MAPS_BYTES_MAX = 32 * 1024 * 1024 };

int memfds_create(Memfds *memfds, const Caller *caller, const HostIdentity *owner)
{
    unsigned flags = (unsigned)caller->arguments[1];
    const char *name = caller_string(caller, caller->arguments[0], NAME_BYTES_MAX);
    if (!name || memfds->living.count == MEMFDS_MAX)
        return name ? ENFILE : errno == ENAMETOOLONG ? EINVAL : errno;
    struct stat status;
    SCOPED_FD file = memfd_create(name, flags | MFD_CLOEXEC);
    SCOPED_FD held = file < 0 ? -1 : open(fd_path(file).path, O_PATH | O_CLOEXEC);
    if (held < 0 || fstat(held, &status) != 0 || (owner->is_root && fchown(file, owner->uid, owner->gid) != 0))
        return errno;
    if (!memfds->has_deaths)
        memfds->has_deaths = (memfds->deaths = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0;
    int watch = memfds->has_deaths ? inotify_add_watch(memfds->deaths, fd_path(file).path, IN_DELETE_SELF) : -1;
    LIST_ADD(&memfds->arena, &memfds->living, (Memfd){fd_take(&held), watch, status.st_dev, status.st_ino});
    return caller_give(caller, file, flags & MFD_CLOEXEC ? O_CLOEXEC : 0);
}

static void forget_the_dead(Memfds *memfds)
{
    /* An event on a watched file has no name after it. */
    for (struct inotify_event event; read(memfds->deaths, &event, sizeof event) == sizeof event;) {
        for (size_t index = 0; index < memfds->living.count && event.mask & IN_IGNORED; index++) {
            Memfd *memfd = &memfds->living.items[index];
            if (memfd->watch == event.wd && memfd->held < 0)
                *memfd = memfds->living.items[--memfds->living.count];
        }
    }
}

static Map mapped_memfds(Arena *arena, IdList members)
{
    enum { DEVICE = 3, INODE };
    Map mapped = {0};
    FOR_EACH (member, members) {
        SCOPED_ARENA scratch = {0};
        Text rest;
        if (!read_file(&scratch, AT_FDCWD, arena_format(&scratch, "/proc/%d/maps", *member), MAPS_BYTES_MAX, &rest))
            continue;
        while (rest.length) {
            const char *line = text_copy(&scratch, text_take_line(&rest));
            StringList words = list_split(&scratch, strstr(line, " /memfd:") ? line : "", " ");
            if (words.count > INODE)
                map_put(arena, &mapped, arena_format(arena, "%s %s", words.items[DEVICE], words.items[INODE]), arena);
        }
    }
    return mapped;
}

static void take_in_hand(Memfd *memfd, const char *path)
{
    struct stat status;
    SCOPED_FD held = open(path, O_PATH | O_CLOEXEC);
    if (held >= 0 && fstat(held, &status) == 0 && status.st_dev == memfd->device && status.st_ino == memfd->inode)
        memfd->held = fd_take(&held);
}

static void count_or_let_go(Memfds *memfds, Holdings *holdings)
{
    Map mapped = {0};
    bool has_read_maps = false;
    FOR_EACH (memfd, memfds->living) {
        const char *key = file_key(&holdings->arena, memfd->device, memfd->inode);
        const char *path = map_get(&holdings->files, key);
        if (path && memfd->held < 0)
            take_in_hand(memfd, path);
        if (path || memfd->held < 0)
            continue;
        if (!has_read_maps)
            mapped = mapped_memfds(&holdings->arena, holdings->members);
        has_read_maps = true;
        struct stat status;
        if ((map_get(&mapped, key) || memfd->watch < 0) && fstat(memfd->held, &status) == 0) {
            holdings->in_memory += (uint64_t)status.st_blocks * S_BLKSIZE;
            map_put(&holdings->arena, &holdings->files, key, holdings);
        } else {
            fd_close(&memfd->held);
        }
    }
}

void memfds_add_unseen(Memfds *memfds, Holdings *holdings, uint64_t largest_file)
{
    count_or_let_go(memfds, holdings);
    if (memfds->has_deaths)
        forget_the_dead(memfds);
    double now = monotonic_now();
    memfds->has_hidden = false;
    FOR_EACH (memfd, memfds->living) {
        memfd->hidden_since = memfd->held >= 0 ? 0 : memfd->hidden_since ? memfd->hidden_since : now;
        memfds->has_hidden = memfds->has_hidden || memfd->hidden_since;
        if (memfd->hidden_since && now - memfd->hidden_since > HIDING_PATIENCE)
            holdings->in_memory += largest_file;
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
