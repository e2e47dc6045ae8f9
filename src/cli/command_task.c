/* A task from the terminal: files in, the agent's words as they come, files out. */
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/tree.h"
#include "cli/commands.h"
#include "session/run.h"
#include "task/results.h"
#include "task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define INPUT_BYTES_MAX GIB

typedef struct {
    Arena *arena;
    Task task;
    size_t room;
    const char *folder; /* that is being read */
    Error error;
} Errand;

static bool add_file(Errand *errand, int folder, const char *name, const char *path, mode_t mode)
{
    TaskFile file = {path, .is_executable = mode & S_IXUSR};
    if (!read_file(errand->arena, folder, name, errand->room, &file.content))
        return errno == EFBIG ? fail(&errand->error, "the files are over 1 GiB together; give the agent fewer")
                              : fail_errno(&errand->error, "cannot read %s", path);
    errand->room -= file.content.length;
    LIST_ADD(errand->arena, &errand->task.files, file);
    return true;
}

static TreeStep add_entry(const TreeEntry *entry, void *context)
{
    Errand *errand = context;
    const char *path = arena_format(errand->arena, "%s/%s", errand->folder, entry->path);
    /* Git does not know a repository without its empty folders. */
    if (S_ISDIR(entry->status.st_mode))
        LIST_ADD(errand->arena, &errand->task.files, (TaskFile){path, .is_folder = true});
    if (!S_ISREG(entry->status.st_mode) && !S_ISDIR(entry->status.st_mode))
        warn_user("%s is left out, as it is a link or a special file", path);
    return !S_ISREG(entry->status.st_mode) || add_file(errand, entry->folder, entry->name, path, entry->status.st_mode)
               ? TREE_ENTER
               : TREE_STOP;
}

/* What lies below this folder keeps its path; anything else, its name. */
static bool add_operand(Errand *errand, const char *given)
{
    struct stat status;
    const char *here = path_real(errand->arena, ".");
    if (!here || stat(given, &status) != 0)
        return fail(&errand->error, "cannot read %s (%m); put the description in quotes, and the files after it",
                    given);
    const char *whole = path_resolve(errand->arena, here, given);
    const char *path = equal(whole, here) ? "." : path_within(whole, here) ? path_below(whole, here) : path_name(whole);
    if (!S_ISDIR(status.st_mode))
        return add_file(errand, AT_FDCWD, given, path, status.st_mode);
    SCOPED_FD folder = open(given, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    errand->folder = path;
    return (folder >= 0 && tree_walk(folder, add_entry, errand)) ||
           (errno != ECANCELED && fail_errno(&errand->error, "cannot read %s", given));
}

static bool read_task(Errand *errand, const Options *options)
{
    StringList words = list_from(options->operands, 0);
    int level = LEVEL_FETCHES;
    list_extend(errand->arena, &words, options->after_separator);
    if (!words.count)
        return fail(&errand->error, "say what to do: jailexec task \"summarise this table\" table.csv");
    if (options->level && !parse_whole(options->level, LEVEL_READS, LEVEL_UNCHECKED, &level))
        return fail(&errand->error, "--level takes 1 (read), 2 (write), 3 (the internet) or 4 (rules only audited)");
    if (options->run.sandbox || options->run.applies || options->run.sources.profile || options->run.serves_many ||
        options->is_dry_run || options->code)
        return fail(&errand->error, "a task has its own sandbox and profile, and takes no code, --jsonl or --dry-run");
    if (options->output && folder_names(errand->arena, options->output).count)
        return fail(&errand->error, "--output: %s is not empty, and nothing of yours is overwritten; name a new folder",
                    options->output);
    errand->task = (Task){arena_format(errand->arena, "task-%s", request_new(errand->arena).id), words.items[0],
                          options->task_agent, .level = (unsigned)level};
    for (size_t index = 1; index < words.count; index++)
        if (!add_operand(errand, words.items[index]))
            return false;
    return true;
}

static bool run_task(Errand *errand, RunOptions *options, int *status)
{
    Request request = request_new(errand->arena);
    options->is_raw = options->is_for_people = true;
    if (!task_prepare(errand->arena, &errand->task, options, &request, &errand->error))
        return false;
    __attribute__((cleanup(session_close))) Session session;
    if (!session_open(&session, options, &errand->error))
        return false;
    if ((session.cancellation = open_cancellation()) < 0)
        return fail_errno(&errand->error, "cannot wait for signals");
    double start = monotonic_now();
    size_t count = 0;
    FOR_EACH (file, errand->task.files)
        count += !file->is_folder;
    warn_user("%s is working on a copy of %zu file%s; Ctrl-C stops it", errand->task.agent, count,
              count == 1 ? "" : "s");
    *status = run_request(&session, &request);
    warn_user("%s after %s", *status ? "the task failed" : "done",
              describe_duration(errand->arena, monotonic_now() - start));
    return true;
}

int command_task(Arena *arena, Options *options)
{
    Errand errand = {arena, .room = INPUT_BYTES_MAX};
    int status = EXIT_JAILEXEC_FAILED;
    const char *state = state_folder(arena, options->run.state);
    options->run.is_raw = true;
    if (read_task(&errand, options) && settle_run_options(arena, options, "--agent --level --output", &errand.error)) {
        bool has_run = run_task(&errand, &options->run, &status);
        if (has_run && save_task_results(arena, &options->run, errand.task.sandbox, options->output, &errand.error))
            return status;
        if (!has_run && state)
            drop_if_unchanged(state, errand.task.sandbox);
    }
    warn_user("%s", errand.error.message);
    return EXIT_JAILEXEC_FAILED;
}
