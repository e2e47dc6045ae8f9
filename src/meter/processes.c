#include "meter/processes.h"

#include "base/fd.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { FORKED_WITHOUT_EXEC = 0x40, SEGMENT_RSS_COLUMN = 14 };

/* The fields of /proc/PID/stat, counted from the one after the state; see proc(5). */
enum { STAT_PARENT, STAT_FLAGS = 5, STAT_TIMES = 10, STAT_THREADS = 16, STAT_ADDRESS_SPACE = 19, STAT_COUNT };

static const char *read_entry(Arena *arena, int proc, const char *folder, const char *name)
{
    Text content;
    return read_file(arena, proc, arena_format(arena, "%s/%s", folder, name), 4 * MIB, &content) ? content.start : NULL;
}

static uint64_t kibibytes_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) * KIB : 0;
}

/* When the first thread exits, the process's own folder shows a zombie without memory. */
static const char *living_thread(Arena *arena, int proc, const char *folder)
{
    SCOPED_FD tasks = openat(proc, arena_format(arena, "%s/task", folder), O_PATH | O_CLOEXEC);
    SCOPED_FOLDER *threads = tasks < 0 ? NULL : folder_list(tasks);
    for (const struct dirent *thread; threads && (thread = folder_next(threads));)
        if (!equal(thread->d_name, folder))
            return arena_format(arena, "%s/task/%s", folder, thread->d_name);
    return folder;
}

static bool read_process(Arena *arena, int proc, const char *name, long init, Process *process)
{
    const char *line = read_entry(arena, proc, name, "stat");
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
        (Process){.id = strtol(name, NULL, 10),
                  .is_init = strtol(name, NULL, 10) == init,
                  .parent = (long)fields[STAT_PARENT],
                  .folder = arena_string(arena, name),
                  .is_alive = !is_one_of(state, "ZX") || fields[STAT_THREADS] > 1,
                  .is_runnable = is_one_of(state, "RD"),
                  .has_not_executed = fields[STAT_FLAGS] & FORKED_WITHOUT_EXEC,
                  .threads = (unsigned)fields[STAT_THREADS],
                  .own_cpu_seconds = (double)(times[0] + times[1]) / (double)sysconf(_SC_CLK_TCK),
                  .cpu_seconds = (double)(times[0] + times[1] + times[2] + times[3]) / (double)sysconf(_SC_CLK_TCK),
                  .address_space = (uint64_t)fields[STAT_ADDRESS_SPACE]};
    if (state == 'Z' && process->is_alive)
        process->folder = living_thread(arena, proc, process->folder);
    const char *status =
        process->is_alive && !process->is_init ? read_entry(arena, proc, process->folder, "status") : NULL;
    if (status) {
        process->anonymous = kibibytes_after(status, "\nRssAnon:");
        process->resident = process->anonymous + kibibytes_after(status, "\nRssShmem:") +
                            kibibytes_after(status, "\nVmSwap:") + kibibytes_after(status, "\nVmPTE:");
    }
    return true;
}

static bool add_process(Arena *arena, int proc, const char *name, long init, ProcessList *processes)
{
    Process process;
    errno = 0;
    if (read_process(arena, proc, name, init, &process))
        LIST_ADD(arena, processes, process);
    else if (errno && errno != ENOENT && errno != ESRCH)
        return false;
    return true;
}

bool list_processes(Arena *arena, const Jail *jail, ProcessList *processes)
{
    int proc = jail->handles[HANDLE_PROCESSES];
    if (jail->isolation != ISOLATION_NAMESPACES) {
        IdList members = list_members(arena, jail);
        FOR_EACH (id, members)
            if (!add_process(arena, proc, arena_format(arena, "%d", *id), jail->init, processes))
                return false;
        return add_process(arena, proc, arena_format(arena, "%d", jail->init), jail->init, processes);
    }
    SCOPED_FOLDER *folder = folder_list(proc);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));)
        if (isdigit((unsigned char)entry->d_name[0]) && !add_process(arena, proc, entry->d_name, 1, processes))
            return false;
    return folder && !errno;
}

/* A mapping's heading is "start-end permissions offset major:minor inode path". */
static bool is_counted_as_file(const char *heading, dev_t scratch, const Holdings *holdings)
{
    enum { DEVICE = 3, INODE, PATH };
    SCOPED_ARENA arena = {0};
    StringList words = list_split(&arena, heading, " \n");
    if (words.count <= PATH)
        return false;
    return equal(arena_format(&arena, "%s 0", words.items[DEVICE]), file_key(&arena, scratch, 0)) ||
           starts_with(words.items[PATH], "/SYSV") ||
           map_get(&holdings->files, arena_format(&arena, "%s %s", words.items[DEVICE], words.items[INODE]));
}

static uint64_t shared_file_memory(int proc, const char *path, dev_t scratch, const Holdings *holdings)
{
    SCOPED_FD fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps)
        return 0;
    fd_take(&fd);
    uint64_t total = 0;
    bool counts = false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        if (!isupper((unsigned char)*line))
            counts = is_counted_as_file(line, scratch, holdings);
        else if (counts && starts_with(line, "Pss:"))
            total += kibibytes_after(line, "Pss:");
    }
    free(line);
    (void)fclose(maps);
    return total;
}

uint64_t proportional_memory(int proc, const Process *process, dev_t scratch, const Holdings *holdings)
{
    SCOPED_ARENA arena = {0};
    const char *rollup = read_entry(&arena, proc, process->folder, "smaps_rollup");
    if (!rollup)
        return errno == ESRCH || errno == ENOENT ? 0 : process->resident;
    uint64_t shared = kibibytes_after(rollup, "\nPss_Shmem:");
    uint64_t in_files =
        shared ? shared_file_memory(proc, arena_format(&arena, "%s/smaps", process->folder), scratch, holdings) : 0;
    /* If it unmapped those files meanwhile, they would count twice. */
    const char *later = shared > in_files ? read_entry(&arena, proc, process->folder, "smaps_rollup") : rollup;
    shared = MIN(shared, later ? kibibytes_after(later, "\nPss_Shmem:") : 0);
    const char *status = read_entry(&arena, proc, process->folder, "status");
    return kibibytes_after(rollup, "\nPss_Anon:") + kibibytes_after(rollup, "\nSwapPss:") +
           (shared > in_files ? shared - in_files : 0) + (status ? kibibytes_after(status, "\nVmPTE:") : 0);
}

uint64_t segment_memory(Arena *arena, int segments)
{
    Text rest;
    if (segments < 0 || lseek(segments, 0, SEEK_SET) != 0 || !read_all(arena, segments, SIZE_MAX, &rest))
        return 0;
    uint64_t total = 0;
    for (text_take_line(&rest); rest.length;) {
        StringList columns = list_split(arena, text_copy(arena, text_take_line(&rest)), " ");
        for (size_t column = SEGMENT_RSS_COLUMN; column < columns.count; column++)
            total += strtoull(columns.items[column], NULL, 10);
    }
    return total;
}
