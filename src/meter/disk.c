/* The scratch space, in memory or on disk. */
#include "base/units.h"
#include "meter/meter.h"
#include "store/usage.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/statfs.h>

#define WALK_INTERVAL 0.25

enum { INODE_BYTES = 1024 };

static bool ask_file_system(const Meter *meter, struct statfs *space)
{
    if (fstatfs(meter->watch->jail->handles[HANDLE_SCRATCH], space) == 0)
        return true;
    outcome_decide(meter->outcome, REASON_HOST, "cannot measure the scratch space: %m");
    return false;
}

/* The earlier changes are walked only near the limit, where it matters how much of them the run has replaced. */
static bool measure(const Watch *watch, DiskUsage *usage)
{
    int scratch = watch->jail->handles[HANDLE_SCRATCH];
    if (!usage_add_scratch(usage, scratch))
        return false;
    if (!watch->disk.earlier_bytes || usage->bytes + watch->disk.earlier_bytes < usage->limit) {
        usage->bytes += watch->disk.earlier_bytes;
        return true;
    }
    return usage->bytes >= usage->limit || usage_add_earlier_changes(usage, scratch);
}

void meter_begin_disk(Meter *meter)
{
    struct statfs space;
    if (!meter->watch->disk.start_bytes || !ask_file_system(meter, &space))
        return;
    meter->walked_bytes = meter->watch->disk.start_bytes;
    meter->free_at_walk = space.f_bfree * (uint64_t)space.f_bsize;
    meter->next_disk_walk = monotonic_now() + WALK_INTERVAL;
}

/* A walk is due from time to time, and at once when the file system has lost as much space as the payload has left. */
void meter_walk_disk(Meter *meter, bool is_last)
{
    SCOPED_ARENA arena = {0};
    struct statfs space;
    if (!meter->watch->plan->scratch_folder || meter->is_at_slow_work || !ask_file_system(meter, &space))
        return;
    double start = monotonic_now();
    uint64_t limit = meter->watch->disk.limit;
    uint64_t free_bytes = space.f_bfree * (uint64_t)space.f_bsize;
    uint64_t lost = meter->free_at_walk > free_bytes ? meter->free_at_walk - free_bytes : 0;
    if (!is_last && start < meter->next_disk_walk && meter->walked_bytes + lost < limit)
        return;
    DiskUsage walk = {&arena, limit, .may_go_on = is_last ? NULL : meter_keep_looking, .context = meter};
    meter->is_at_slow_work = true;
    int problem = measure(meter->watch, &walk) ? 0 : errno;
    meter->is_at_slow_work = false;
    meter->promised_bytes = 0;
    if (is_last && !problem && walk.bytes < limit)
        meter->outcome->disk_at_end = walk.bytes;
    /* A chmod at the wrong moment can spoil one walk, but not all of them. */
    if (has_lasted(&meter->unreadable_since, problem == EACCES) || (problem && problem != EACCES))
        outcome_decide(meter->outcome, REASON_DISK, "the scratch space cannot be measured: %s",
                       problem == ELOOP ? "its folders are nested over 2048 deep" : strerror(problem));
    meter->walked_bytes = problem ? MAX(meter->walked_bytes, walk.bytes) : walk.bytes;
    meter->free_at_walk = free_bytes;
    meter->next_disk_walk = start + fmax(WALK_INTERVAL, WORK_SHARE * (monotonic_now() - start));
}

static void end_as_full(const Meter *meter, const char *how)
{
    outcome_decide(meter->outcome, REASON_DISK, "filled the scratch space%s; the limit is %s (--disk)", how,
                   describe_size(meter->outcome->arena, meter->watch->limits->disk));
}

void meter_expect_disk(Meter *meter, uint64_t bytes)
{
    uint64_t limit = meter->watch->disk.limit;
    if (!meter->watch->plan->scratch_folder)
        return;
    bytes = MIN(bytes, limit);
    if (meter->walked_bytes + meter->promised_bytes + bytes >= limit) {
        meter->next_disk_walk = 0;
        meter_walk_disk(meter, false);
    }
    meter->promised_bytes += bytes;
    if (meter->walked_bytes + meter->promised_bytes >= limit)
        end_as_full(meter, "");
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

    if (meter->now.disk >= meter->watch->disk.limit)
        end_as_full(meter, "");
    else if (!is_on_disk && !space.f_ffree)
        end_as_full(meter, " with small files");
    return is_on_disk ? 0 : meter->now.disk + (space.f_files - space.f_ffree) * INODE_BYTES;
}
