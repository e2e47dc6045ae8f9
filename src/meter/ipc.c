#include "meter/ipc.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

/* The kernel gives only counts. These are its sizes, doubled, as its allocator may round up that far. */
enum { OBJECT_BYTES = 512, SEMAPHORE_BYTES = 128, MESSAGE_BYTES = 128, UNDO_LIST_BYTES = 128, UNDO_BYTES = 4 };

/* Any thread may keep a list for each set, of what to undo at its exit. Those cannot be seen, so all are assumed. */
static uint64_t semaphore_memory(const struct seminfo *totals, ProcessList processes)
{
    uint64_t sets = (unsigned)totals->semusz;
    uint64_t semaphores = (unsigned)totals->semaem;
    uint64_t threads = 0;
    FOR_EACH (process, processes)
        threads += process->threads;
    return sets * OBJECT_BYTES + semaphores * SEMAPHORE_BYTES +
           threads * (sets * UNDO_LIST_BYTES + semaphores * UNDO_BYTES);
}

static uint64_t queue_memory(const struct msginfo *totals)
{
    uint64_t queues = (unsigned)totals->msgpool;
    uint64_t messages = (unsigned)totals->msgmap;
    uint64_t bytes = (unsigned)totals->msgtql;
    return queues * OBJECT_BYTES + messages * MESSAGE_BYTES + 2 * bytes;
}

uint64_t ipc_memory(Subject *subject, ProcessList processes)
{
    struct shm_info segments = {0};
    struct seminfo semaphores = {0};
    struct msginfo queues = {0};
    if (subject->plan->isolation != ISOLATION_NAMESPACES)
        return 0;
    if (shmctl(0, SHM_INFO, (void *)&segments) < 0 || semctl(0, 0, SEM_INFO, &semaphores) < 0 ||
        msgctl(0, MSG_INFO, (void *)&queues) < 0)
        pass_limit(subject, REASON_HOST, "cannot measure the payload's System V objects: %m");
    return (segments.shm_rss + segments.shm_swp) * (uint64_t)getpagesize() + semaphore_memory(&semaphores, processes) +
           queue_memory(&queues);
}
