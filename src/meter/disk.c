#include "meter/disk.h"

#include "base/units.h"
#include "store/usage.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/vfs.h>

#define WALK_INTERVAL 0.25

enum { INODE_BYTES = 1024 };

static bool ask_file_system(Subject *subject, struct statfs *space)
{
    if (fstatfs(subject->setup->scratch, space) == 0)
        return true;
    pass_limit(subject, REASON_HOST, "cannot measure the scratch space: %m");
    return false;
}

static uint64_t free_bytes(const struct statfs *space)
{
    return space->f_bfree * (uint64_t)space->f_bsize;
}

/* The earlier changes are walked only near the limit, where it matters how much of them the run has replaced. */
static bool measure(const Subject *subject, DiskUsage *usage)
{
    const GateSetup *setup = subject->setup;
    if (!usage_add_scratch(usage, setup->scratch))
        return false;
    if (!setup->disk.earlier_bytes || usage->bytes + setup->disk.earlier_bytes < subject->disk_allowance) {
        usage->bytes += setup->disk.earlier_bytes;
        return true;
    }
    return usage->bytes >= usage->limit || usage_add_earlier_changes(usage, setup->scratch);
}

void disk_begin(DiskMeter *disk, Subject *subject)
{
    struct statfs space;
    if (subject->setup->disk.start_bytes && ask_file_system(subject, &space))
        *disk = (DiskMeter){monotonic_now() + WALK_INTERVAL, free_bytes(&space), subject->setup->disk.start_bytes};
}

bool disk_walk(DiskMeter *disk, Subject *subject)
{
    SCOPED_ARENA arena = {0};
    struct statfs space;
    if (!subject->plan->scratch_folder || !ask_file_system(subject, &space))
        return false;
    double start = monotonic_now();
    /* A session goes on when it is over the limit, and so must know by how much. */
    DiskUsage walk = {&arena, subject->plan->is_session ? UINT64_MAX / 2 : subject->disk_allowance,
                      .may_go_on = subject->may_go_on, .context = subject->context};
    int problem = measure(subject, &walk) ? 0 : errno;
    /* A chmod at the wrong moment can spoil one walk, but not all of them. */
    if (has_lasted(&disk->unreadable_since, problem == EACCES) || (problem && problem != EACCES))
        pass_limit(subject, REASON_DISK, "the scratch space cannot be measured: %s",
                   problem == ELOOP ? "its folders are nested over 2048 deep" : strerror(problem));
    disk->promised_bytes = 0;
    disk->walked_bytes = problem ? MAX(disk->walked_bytes, walk.bytes) : walk.bytes;
    disk->free_at_walk = free_bytes(&space);
    disk->next_walk = start + fmax(WALK_INTERVAL, WORK_SHARE * (monotonic_now() - start));
    return !problem && walk.bytes < walk.limit;
}

/* Whether the file system has lost as much space as the payload has left. */
static bool may_be_full(const DiskMeter *disk, Subject *subject)
{
    struct statfs space;
    if (!subject->plan->scratch_folder || !ask_file_system(subject, &space))
        return false;
    uint64_t lost = disk->free_at_walk - MIN(disk->free_at_walk, free_bytes(&space));
    return disk->walked_bytes + lost >= subject->disk_allowance;
}

void disk_walk_if_due(DiskMeter *disk, Subject *subject)
{
    if (monotonic_now() >= disk->next_walk || may_be_full(disk, subject))
        (void)disk_walk(disk, subject);
}

static void end_as_full(Subject *subject, const char *how)
{
    SCOPED_ARENA arena = {0};
    pass_limit(subject, REASON_DISK, DISK_IS_FULL, how, describe_size(&arena, subject->setup->limits.disk));
}

void disk_expect(DiskMeter *disk, Subject *subject, uint64_t bytes)
{
    uint64_t limit = subject->disk_allowance;
    if (!subject->plan->scratch_folder)
        return;
    bytes = MIN(bytes, limit);
    if (disk->walked_bytes + disk->promised_bytes + bytes >= limit)
        (void)disk_walk(disk, subject);
    disk->promised_bytes += bytes;
    if (disk->walked_bytes + disk->promised_bytes >= limit)
        end_as_full(subject, "");
}

uint64_t disk_sample(const DiskMeter *disk, Subject *subject, uint64_t in_deleted_files)
{
    struct statfs space;
    bool is_on_disk = subject->plan->scratch_folder;
    if (!ask_file_system(subject, &space))
        return 0;
    subject->usage.disk = is_on_disk ? disk->walked_bytes + in_deleted_files
                                     : space.f_blocks * (uint64_t)space.f_bsize - free_bytes(&space);
    if (subject->usage.disk >= subject->disk_allowance)
        end_as_full(subject, "");
    else if (!is_on_disk && !space.f_ffree && subject->disk_allowance == subject->setup->disk.limit)
        end_as_full(subject, " with small files");
    return is_on_disk ? 0 : subject->usage.disk + (space.f_files - space.f_ffree) * INODE_BYTES;
}

void disk_allow(Subject *subject, bool is_over)
{
    enum { SLACK_BYTES = 64 * 1024 };
    struct statfs space;
    uint64_t limit = subject->setup->disk.limit;
    uint64_t needed = MAX(subject->usage.disk, limit) + SLACK_BYTES;
    if (is_over)
        subject->disk_allowance = needed;
    else if (subject->disk_allowance > limit && ask_file_system(subject, &space))
        subject->disk_allowance = subject->usage.disk < limit && (space.f_ffree || !space.f_files)
                                      ? limit
                                      : MIN(subject->disk_allowance, needed);
}

void disk_settle(DiskMeter *disk, Subject *subject, uint64_t written_bytes, uint64_t in_deleted_files)
{
    disk->promised_bytes += written_bytes;
    if (!disk->next_walk || disk->walked_bytes + disk->promised_bytes >= subject->disk_allowance ||
        may_be_full(disk, subject))
        (void)disk_walk(disk, subject);
    (void)disk_sample(disk, subject, in_deleted_files);
    disk_allow(subject, subject->reason == REASON_DISK);
}
