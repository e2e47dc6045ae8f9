/* Memory: that of the processes, and that of what they hold. */
#include "base/units.h"
#include "meter/meter.h"

#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A slow survey delays only the payload that made it so, and must not buy it a long time unseen. */
#define LONGEST_PAUSE 0.1

void meter_survey_holdings(Meter *meter)
{
    double start = monotonic_now();
    if (meter->is_at_slow_work || start < meter->next_survey || !(meter->is_survey_wanted || meter->memfds.has_hidden))
        return;
    meter->is_survey_wanted = false;
    meter->is_at_slow_work = true;
    Holdings found =
        survey_holdings(meter->watch->jail, meter->watch->limits->memory, &(Patience){meter_keep_looking, meter});
    memfds_add_unseen(&meter->memfds, &found, meter->watch->limits->disk);
    meter->is_at_slow_work = false;
    arena_free(&meter->holdings.arena);
    meter->holdings = found;
    meter->is_survey_fresh = true;
    meter->next_survey = monotonic_now() + MIN(WORK_SHARE * (monotonic_now() - start), LONGEST_PAUSE);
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

static long kernel_compares_memory(pid_t child, pid_t parent)
{
    return syscall(SYS_kcmp, child, parent, KCMP_VM, 0, 0);
}

/* 0 if it is the same, and negative where the kernel cannot be asked, as in a container. */
static long compare_with_parents_memory(const Meter *meter, const Process *process)
{
    SCOPED_ARENA arena = {0};
    if (meter->watch->plan->isolation != ISOLATION_NAMESPACES)
        return kernel_compares_memory((pid_t)process->id, (pid_t)process->parent);
    IdList members = list_members(&arena, meter->watch->jail);
    FOR_EACH (member, members)
        if (status_number(*member, "NSpid") == process->id)
            return kernel_compares_memory(*member, (pid_t)status_number(*member, "PPid"));
    return -1;
}

/* A sum of resident sizes counts shared pages many times. */
static uint64_t exact_memory(Meter *meter, ProcessList processes, dev_t scratch, uint64_t *doubtful)
{
    uint64_t total = 0;
    long first_in_doubt = 0;
    FOR_EACH (process, processes) {
        long differs = process->resident && may_share_parents_memory(process, processes)
                           ? compare_with_parents_memory(meter, process)
                           : 1;
        if (!process->resident || !differs)
            continue;
        uint64_t share =
            proportional_memory(meter->watch->jail->handles[HANDLE_PROCESSES], process, scratch, &meter->holdings);
        total += share;
        *doubtful += differs < 0 ? share : 0;
        first_in_doubt = first_in_doubt || differs > 0 ? first_in_doubt : process->id;
    }
    /* One child after another is no state that lasts. */
    meter->doubtful_since = first_in_doubt == meter->child_in_doubt ? meter->doubtful_since : 0;
    meter->child_in_doubt = first_in_doubt;
    return total;
}

void meter_memory(Meter *meter, ProcessList processes, uint64_t in_scratch)
{
    SCOPED_ARENA arena = {0};
    const int *handles = meter->watch->jail->handles;
    uint64_t limit = meter->watch->limits->memory;
    bool may_have_segments = meter->has_segments || handles[HANDLE_LISTENER] < 0;
    uint64_t in_files = in_scratch + meter->holdings.in_memory +
                        (may_have_segments ? segment_memory(&arena, handles[HANDLE_SEGMENTS]) : 0);
    uint64_t total = in_files;
    /* What an earlier survey found may have moved into a process since. */
    uint64_t doubtful = meter->is_survey_fresh ? 0 : meter->holdings.in_memory;
    meter->is_survey_fresh = false;
    uint64_t at_least = in_files;
    FOR_EACH (process, processes) {
        total += process->resident;
        at_least = MAX(at_least, in_files + process->anonymous);
    }

    /* The exact sum is slow, and the payload does not wait for it. */
    struct stat scratch;
    if (at_least - doubtful > limit)
        total = at_least;
    else if (total > limit && fstat(handles[HANDLE_SCRATCH], &scratch) == 0)
        total = in_files + exact_memory(meter, processes, scratch.st_dev, &doubtful);
    /* Sockets that come and go are missed too, so the guess counts only if it lasts. */
    bool may_be_over = total + meter->holdings.guessed > limit;
    bool is_over = has_lasted(&meter->doubtful_since, may_be_over) || total - doubtful > limit;
    meter->is_survey_wanted = meter->is_survey_wanted || may_be_over;
    total += is_over ? meter->holdings.guessed : 0;
    meter->now.memory = total > limit && !is_over ? total - doubtful : total;
    if (is_over)
        outcome_decide(meter->outcome, REASON_MEMORY, "used %s; the limit is %s (--memory)",
                       describe_size(meter->outcome->arena, total), describe_size(meter->outcome->arena, limit));
}
