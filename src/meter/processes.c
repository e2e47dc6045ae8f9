#include "meter/processes.h"

#include "base/fd.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FORKED_WITHOUT_EXEC = 0x40 };

/* The fields of /proc/PID/stat, counted from the one after the state; see proc(5). */
enum { STAT_PARENT, STAT_FLAGS = 5, STAT_TIMES = 10, STAT_THREADS = 16, STAT_ADDRESS_SPACE = 19, STAT_COUNT };

static const char *read_entry(Arena *arena, const char *folder, const char *name)
{
    Text content;
    return read_file(arena, AT_FDCWD, arena_format(arena, "%s/%s", folder, name), 4 * MIB, &content) ? content.start
                                                                                                     : NULL;
}

static uint64_t kibibytes_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) * KIB : 0;
}

/* When the first thread exits, the process's own folder shows a zombie without memory. */
static const char *living_thread(Arena *arena, const char *folder)
{
    SCOPED_FOLDER *threads = opendir(arena_format(arena, "%s/task", folder));
    for (const struct dirent *thread; threads && (thread = folder_next(threads));)
        if (!equal(thread->d_name, folder))
            return arena_format(arena, "%s/task/%s", folder, thread->d_name);
    return folder;
}

static bool read_process(Arena *arena, pid_t id, pid_t init, Process *process)
{
    const char *name = arena_format(arena, "%d", id);
    const char *line = read_entry(arena, name, "stat");
    /* The program's name stands in parentheses, and may hold any. */
    char *rest = line ? strrchr(line, ')') : NULL;
    if (!rest || strlen(rest) < 3)
        return false;
    char state = rest[2];
    rest += 3;
    long long fields[STAT_COUNT];
    for (size_t index = 0; index < STAT_COUNT; index++)
        fields[index] = strtoll(rest, &rest, 10);
    const long long *times = &fields[STAT_TIMES];
    *process =
        (Process){.id = id,
                  .is_init = id == init,
                  .parent = (pid_t)fields[STAT_PARENT],
                  .folder = name,
                  .is_alive = !is_one_of(state, "ZX") || fields[STAT_THREADS] > 1,
                  .is_runnable = is_one_of(state, "RD"),
                  .has_not_executed = fields[STAT_FLAGS] & FORKED_WITHOUT_EXEC,
                  .threads = (unsigned)fields[STAT_THREADS],
                  .own_cpu_seconds = (double)(times[0] + times[1]) / (double)sysconf(_SC_CLK_TCK),
                  .cpu_seconds = (double)(times[0] + times[1] + times[2] + times[3]) / (double)sysconf(_SC_CLK_TCK),
                  .address_space = (uint64_t)fields[STAT_ADDRESS_SPACE]};
    if (state == 'Z' && process->is_alive)
        process->folder = living_thread(arena, process->folder);
    /* Until its exec, the command's first process runs in init's memory, which is not the payload's. */
    bool has_inits_memory = process->is_init || (process->has_not_executed && process->parent == init &&
                                                 syscall(SYS_kcmp, id, init, KCMP_VM, 0, 0) == 0);
    const char *status = process->is_alive && !has_inits_memory ? read_entry(arena, process->folder, "status") : NULL;
    if (status) {
        process->anonymous = kibibytes_after(status, "\nRssAnon:");
        process->in_shared_files = kibibytes_after(status, "\nRssShmem:");
        process->resident = process->anonymous + process->in_shared_files + kibibytes_after(status, "\nVmSwap:") +
                            kibibytes_after(status, "\nVmPTE:");
    }
    return true;
}

bool list_processes(Arena *arena, const Members *members, ProcessList *processes)
{
    IdList ids = {0};
    if (!members->list(arena, members->init, &ids))
        return false;
    LIST_ADD(arena, &ids, members->init);
    FOR_EACH (id, ids) {
        Process process;
        errno = 0;
        if (read_process(arena, *id, members->init, &process))
            LIST_ADD(arena, processes, process);
        else if (errno && errno != ENOENT && errno != ESRCH)
            return false;
    }
    return true;
}

/* A mapping's heading is "start-end permissions offset major:minor inode path". */
static bool is_counted_as_file(const char *heading, dev_t scratch, const Descriptors *descriptors)
{
    enum { DEVICE = 3, INODE, PATH };
    SCOPED_ARENA arena = {0};
    StringList words = list_split(&arena, heading, " \n");
    if (words.count <= PATH)
        return false;
    return equal(arena_format(&arena, "%s 0", words.items[DEVICE]), file_key(&arena, scratch, 0)) ||
           starts_with(words.items[PATH], "/SYSV") ||
           map_get(&descriptors->files, arena_format(&arena, "%s %s", words.items[DEVICE], words.items[INODE]));
}

static uint64_t shared_file_memory(const char *path, dev_t scratch, const Descriptors *descriptors)
{
    FILE *maps = fopen(path, "re");
    if (!maps)
        return 0;
    uint64_t total = 0;
    bool counts = false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        if (!isupper((unsigned char)*line))
            counts = is_counted_as_file(line, scratch, descriptors);
        else if (counts && starts_with(line, "Pss:"))
            total += kibibytes_after(line, "Pss:");
    }
    free(line);
    (void)fclose(maps);
    return total;
}

uint64_t proportional_memory(const Process *process, dev_t scratch, const Descriptors *descriptors)
{
    SCOPED_ARENA arena = {0};
    const char *rollup = read_entry(&arena, process->folder, "smaps_rollup");
    if (!rollup)
        return errno == ESRCH || errno == ENOENT ? 0 : process->resident;
    uint64_t shared = kibibytes_after(rollup, "\nPss_Shmem:");
    uint64_t in_files =
        shared ? shared_file_memory(arena_format(&arena, "%s/smaps", process->folder), scratch, descriptors) : 0;
    /* If it unmapped those files meanwhile, they would count twice. */
    const char *later = shared > in_files ? read_entry(&arena, process->folder, "smaps_rollup") : rollup;
    shared = MIN(shared, later ? kibibytes_after(later, "\nPss_Shmem:") : 0);
    const char *status = read_entry(&arena, process->folder, "status");
    return kibibytes_after(rollup, "\nPss_Anon:") + kibibytes_after(rollup, "\nSwapPss:") +
           (shared > in_files ? shared - in_files : 0) + (status ? kibibytes_after(status, "\nVmPTE:") : 0);
}

bool has_left_its_memory(const Process *process)
{
    SCOPED_ARENA arena = {0};
    Process now;
    return !read_process(&arena, process->id, 0, &now) || !now.resident ||
           now.has_not_executed != process->has_not_executed;
}
