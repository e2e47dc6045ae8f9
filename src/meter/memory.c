#include "meter/memory.h"

#include "base/units.h"
#include "meter/ipc.h"

#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A payload that makes the count slow must not buy itself a long time unseen. */
#define LONGEST_PAUSE 0.1

/* The quick sum is reported if at most one part in this many of it can be counted twice. */
enum { TOLERATED_SHARE = 32 };

void memory_count_descriptors(MemoryMeter *memory, Subject *subject)
{
    double start = monotonic_now();
    /* A cgroup counts all that is memory. It knows nothing of deleted files on disk. */
    bool is_needless = subject->setup->has_cgroup && !subject->plan->scratch_folder;
    if (is_needless || start < memory->next_count || !(memory->wants_count || memory->memfds.has_hidden))
        return;
    memory->wants_count = false;
    Descriptors found = count_descriptors(subject);
    memfds_add_unseen(&memory->memfds, &found, subject->setup->limits.disk);
    arena_free(&memory->descriptors.arena);
    memory->descriptors = found;
    memory->is_count_fresh = true;
    memory->next_count = monotonic_now() + MIN(WORK_SHARE * (monotonic_now() - start), LONGEST_PAUSE);
}

/* Between vfork and exec, a child shows its parent's memory as its own. */
static bool may_share_parents_memory(const Process *process, ProcessList all)
{
    if (process->has_not_executed)
        FOR_EACH (other, all)
            if (other->id == process->parent)
                return other->address_space == process->address_space;
    return false;
}

/* A sum of resident sizes counts shared pages many times. `doubtful` gets what may still be counted twice. */
static uint64_t exact_memory(MemoryMeter *memory, ProcessList processes, dev_t scratch, uint64_t *doubtful,
                             pid_t *first_in_doubt)
{
    SCOPED_ARENA arena = {0};
    double start = monotonic_now();
    uint64_t *sure_shares = arena_alloc(&arena, processes.count, sizeof *sure_shares);
    uint64_t total = 0;
    FOR_EACH (process, processes) {
        /* kcmp gives 0 for the same memory, and fails where a container forbids it. */
        long differs = process->resident && may_share_parents_memory(process, processes)
                           ? syscall(SYS_kcmp, process->id, process->parent, KCMP_VM, 0, 0)
                           : 1;
        if (!process->resident || !differs)
            continue;
        uint64_t share = proportional_memory(process, scratch, &memory->descriptors);
        total += share;
        *doubtful += differs < 0 ? share : 0;
        sure_shares[process - processes.items] = differs < 0 ? 0 : share;
        *first_in_doubt = *first_in_doubt || differs > 0 ? *first_in_doubt : process->id;
    }
    /* The share of a process that left during the sum went to the others, and may have been counted again there. */
    memory->settled_shares = 0;
    for (size_t index = 0; index < processes.count; index++)
        if (sure_shares[index] && !has_left_its_memory(&processes.items[index]))
            memory->settled_shares += sure_shares[index];
    memory->next_exact_sum = monotonic_now() + WORK_SHARE * (monotonic_now() - start);
    return total;
}

/* What the processes hold for sure. One that has started a program shares anonymous memory only with its own forks. */
static uint64_t least_memory(ProcessList processes)
{
    uint64_t sum = 0;
    uint64_t largest = 0;
    FOR_EACH (process, processes) {
        sum += process->has_not_executed ? 0 : process->resident - process->in_shared_files;
        largest = MAX(largest, process->anonymous);
    }
    return MAX(sum, largest);
}

/*
 * The processes' memory for the records, with shared pages counted once, as the limit counts them. The exact sum is
 * slow, so it is made only when the quick one may be far off, and the last one serves until the next is due.
 */
static uint64_t reported_memory(MemoryMeter *memory, const Subject *subject, ProcessList processes)
{
    uint64_t most = 0;
    FOR_EACH (process, processes)
        most += process->resident;
    uint64_t least = least_memory(processes);
    if (most - least <= most / TOLERATED_SHARE)
        return most;
    struct stat scratch;
    uint64_t doubtful = 0;
    if (monotonic_now() >= memory->next_exact_sum && fstat(subject->setup->scratch, &scratch) == 0)
        (void)exact_memory(memory, processes, scratch.st_dev, &doubtful, &(pid_t){0});
    return MAX(least, MIN(most, memory->settled_shares));
}

static uint64_t memory_to_judge(MemoryMeter *memory, ProcessList processes, dev_t scratch, uint64_t *doubtful)
{
    pid_t first_in_doubt = 0;
    uint64_t total = exact_memory(memory, processes, scratch, doubtful, &first_in_doubt);
    /*
     * Memory that a child may share with its parent is charged only if the same child shows it for a while. Otherwise a
     * large program that starts many short ones would be charged its own memory twice.
     */
    memory->doubtful_since = first_in_doubt == memory->child_in_doubt ? memory->doubtful_since : 0;
    memory->child_in_doubt = first_in_doubt;
    return total;
}

void memory_sample(MemoryMeter *memory, Subject *subject, ProcessList processes, uint64_t in_scratch)
{
    SCOPED_ARENA arena = {0};
    const Descriptors *descriptors = &memory->descriptors;
    uint64_t limit = subject->setup->limits.memory;
    uint64_t in_files = in_scratch + descriptors->in_memory + (memory->has_ipc ? ipc_memory(subject, processes) : 0);
    uint64_t total = in_files;
    /* What an earlier count found may have moved into a process since. */
    uint64_t doubtful = memory->is_count_fresh ? 0 : descriptors->in_memory;
    memory->is_count_fresh = false;
    uint64_t at_least = in_files;
    FOR_EACH (process, processes) {
        total += process->resident;
        at_least = MAX(at_least, in_files + process->anonymous);
    }
    /* The exact sum is slow, and the payload does not wait for it. */
    struct stat scratch;
    if (at_least - doubtful > limit)
        total = at_least;
    else if (total > limit && fstat(subject->setup->scratch, &scratch) == 0)
        total = in_files + memory_to_judge(memory, processes, scratch.st_dev, &doubtful);
    /* An honest program's sockets are also out of sight for a moment, so the guess is charged only if it lasts. */
    bool may_be_over = total + descriptors->guessed > limit;
    bool is_over = has_lasted(&memory->doubtful_since, may_be_over) || total - doubtful > limit;
    memory->wants_count = memory->wants_count || may_be_over;
    total += is_over ? descriptors->guessed : 0;
    memory->at_most = total > limit && !is_over ? total - doubtful : total;
    subject->usage.memory =
        is_over ? total : MIN(memory->at_most, in_files + reported_memory(memory, subject, processes));
    if (is_over)
        pass_limit(subject, REASON_MEMORY, "used %s; the limit is %s (--memory)", describe_size(&arena, total),
                   describe_size(&arena, limit));
}

void memory_close(MemoryMeter *memory)
{
    arena_free(&memory->descriptors.arena);
    memfds_close(&memory->memfds);
}
