/* The scratch space, in memory or on disk. */
#include "base/tree.h"
#include "base/units.h"
#include "watch/meter.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/statfs.h>

#define WALK_INTERVAL 0.25

enum { INODE_BYTES = 1024 };

typedef struct {
    uint64_t bytes;
    uint64_t limit;
    Arena *arena;
    Map linked;
    Meter *running; /* whose other limits go on being measured; NULL after the payload's death */
} DiskWalk;

static TreeStep add_blocks(const TreeEntry *entry, void *context)
{
    DiskWalk *walk = context;
    if (walk->running && !meter_keep_looking(walk->running))
        return TREE_STOP;
    if (!S_ISDIR(entry->status.st_mode) && entry->status.st_nlink > 1) {
        const char *key = arena_format(walk->arena, "%jx", (uintmax_t)entry->status.st_ino);
        if (map_get(&walk->linked, key))
            return TREE_ENTER;
        map_put(walk->arena, &walk->linked, key, walk);
    }
    walk->bytes += MAX((uint64_t)entry->status.st_blocks * S_BLKSIZE, INODE_BYTES);
    return walk->bytes < walk->limit ? TREE_ENTER : TREE_STOP;
}

static bool ask_file_system(const Meter *meter, struct statfs *space)
{
    if (fstatfs(meter->watch->jail->handles[HANDLE_SCRATCH], space) == 0)
        return true;
    outcome_decide(meter->outcome, REASON_HOST, "cannot measure the scratch space: %m");
    return false;
}

/* A walk is due from time to time, and at once when the file system has lost as much space as the payload has left. */
void meter_walk_disk(Meter *meter, bool is_last)
{
    SCOPED_ARENA arena = {0};
    struct statfs space;
    if (!meter->watch->plan->scratch_folder || meter->is_at_slow_work || !ask_file_system(meter, &space))
        return;
    double start = monotonic_now();
    uint64_t limit = meter->watch->limits->disk;
    uint64_t free_bytes = space.f_bfree * (uint64_t)space.f_bsize;
    uint64_t lost = meter->free_at_walk > free_bytes ? meter->free_at_walk - free_bytes : 0;
    if (!is_last && start < meter->next_disk_walk && meter->walked_bytes + lost < limit)
        return;
    DiskWalk walk = {.limit = limit, .arena = &arena, .running = is_last ? NULL : meter};
    meter->is_at_slow_work = true;
    int problem =
        tree_walk(meter->watch->jail->handles[HANDLE_SCRATCH], add_blocks, &walk) || errno == ECANCELED ? 0 : errno;
    meter->is_at_slow_work = false;
    /* A chmod at the wrong moment can spoil one walk, but not all of them. */
    if (has_lasted(&meter->unreadable_since, problem == EACCES) || (problem && problem != EACCES))
        outcome_decide(meter->outcome, REASON_DISK, "the scratch space cannot be measured: %s",
                       problem == ELOOP ? "its folders are nested over 2048 deep" : strerror(problem));
    meter->walked_bytes = problem ? MAX(meter->walked_bytes, walk.bytes) : walk.bytes;
    meter->free_at_walk = free_bytes;
    meter->next_disk_walk = start + fmax(WALK_INTERVAL, WORK_SHARE * (monotonic_now() - start));
}

uint64_t meter_scratch(Meter *meter)
{
    struct statfs space;
    Outcome *outcome = meter->outcome;
    bool is_on_disk = meter->watch->plan->scratch_folder;
    if (!ask_file_system(meter, &space))
        return 0;
    meter->now.disk = is_on_disk ? meter->walked_bytes + meter->holdings.in_scratch
                                 : (space.f_blocks - space.f_bfree) * (uint64_t)space.f_bsize;
    outcome->peak.disk = MAX(outcome->peak.disk, meter->now.disk);

    uint64_t limit = meter->watch->limits->disk;
    if (meter->now.disk >= limit || (!is_on_disk && !space.f_ffree))
        outcome_decide(outcome, REASON_DISK, "filled the scratch space%s; the limit is %s (--disk)",
                       meter->now.disk >= limit ? "" : " with small files", describe_size(outcome->arena, limit));
    return is_on_disk ? 0 : meter->now.disk + (space.f_files - space.f_ffree) * INODE_BYTES;
}
