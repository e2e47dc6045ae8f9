/* "jailexec task": copies files in, prints the agent's output as it comes, and copies the results out. */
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
} TaskInput;

static bool add_file(TaskInput *input, int folder, const char *name, const char *path, mode_t mode)
{
    TaskFile file = {path, .is_executable = mode & S_IXUSR};
    if (!read_file(input->arena, folder, name, input->room, &file.content))
        return errno == EFBIG ? fail(&input->error, "the files are over 1 GiB together; give the agent fewer")
                              : fail_errno(&input->error, "cannot read %s", path);
    input->room -= file.content.length;
    LIST_ADD(input->arena, &input->task.files, file);
    return true;
}

static TreeStep add_entry(const TreeEntry *entry, void *context)
{
    TaskInput *input = context;
    const char *path = arena_format(input->arena, "%s/%s", input->folder, entry->path);
    /* Git does not know a repository without its empty folders. */
    if (S_ISDIR(entry->status.st_mode))
        LIST_ADD(input->arena, &input->task.files, (TaskFile){path, .is_folder = true});
    if (!S_ISREG(entry->status.st_mode) && !S_ISDIR(entry->status.st_mode))
        warn_user("%s is left out, as it is a link or a special file", path);
    return !S_ISREG(entry->status.st_mode) || add_file(input, entry->folder, entry->name, path, entry->status.st_mode)
               ? TREE_ENTER
               : TREE_STOP;
}

/* A file below the current folder keeps its relative path. Any other keeps only its name. */
static bool add_operand(TaskInput *input, const char *given)
{
    struct stat status;
    const char *here = path_real(input->arena, ".");
    if (!here || stat(given, &status) != 0)
        return fail(&input->error, "cannot read %s (%m); put the description in quotes, and the files after it", given);
    const char *whole = path_resolve(input->arena, here, given);
    const char *path = equal(whole, here) ? "." : path_within(whole, here) ? path_below(whole, here) : path_name(whole);
    if (!S_ISDIR(status.st_mode))
        return add_file(input, AT_FDCWD, given, path, status.st_mode);
    SCOPED_FD folder = open(given, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    input->folder = path;
    return (folder >= 0 && tree_walk(folder, add_entry, input)) ||
           (errno != ECANCELED && fail_errno(&input->error, "cannot read %s", given));
}

static bool read_task(TaskInput *input, const Options *options)
{
    StringList words = list_from(options->operands, 0);
    int level = LEVEL_FETCHES;
    list_extend(input->arena, &words, options->after_separator);
    if (!words.count)
        return fail(&input->error, "say what to do: jailexec task \"summarise this table\" table.csv");
    if (options->level && !parse_whole(options->level, LEVEL_READS, LEVEL_UNCHECKED, &level))
        return fail(&input->error, "--level takes 1 (read), 2 (write), 3 (the internet) or 4 (rules only audited)");
    if (options->run.sandbox || options->run.applies || options->run.sources.profile || options->run.serves_many ||
        options->is_dry_run || options->code)
        return fail(&input->error, "a task has its own sandbox and profile, and takes no code, --jsonl or --dry-run");
    if (options->output && folder_names(input->arena, options->output).count)
        return fail(&input->error, "--output: %s is not empty, and nothing of yours is overwritten; name a new folder",
                    options->output);
    input->task = (Task){arena_format(input->arena, "task-%s", request_new(input->arena).id), words.items[0],
                         options->task_agent, .level = (unsigned)level};
    for (size_t index = 1; index < words.count; index++)
        if (!add_operand(input, words.items[index]))
            return false;
    return true;
}

static bool run_task(TaskInput *input, RunOptions *options, int *status)
{
    Request request = request_new(input->arena);
    options->is_raw = options->is_for_people = true;
    if (!task_prepare(input->arena, &input->task, options, &request, &input->error))
        return false;
    __attribute__((cleanup(front_close))) Front front;
    if (!front_open(&front, options, &input->error))
        return false;
    if ((front.cancellation = open_cancellation()) < 0)
        return fail_errno(&input->error, "cannot wait for signals");
    double start = monotonic_now();
    size_t count = 0;
    FOR_EACH (file, input->task.files)
        count += !file->is_folder;
    warn_user("%s is working on a copy of %zu file%s; Ctrl-C stops it", input->task.agent, count,
              count == 1 ? "" : "s");
    *status = run_request(&front, &request);
    warn_user("%s after %s", *status ? "the task failed" : "done",
              describe_duration(input->arena, monotonic_now() - start));
    return true;
}

int command_task(Arena *arena, Options *options)
{
    TaskInput input = {arena, .room = INPUT_BYTES_MAX};
    int status = EXIT_JAILEXEC_FAILED;
    const char *state = state_folder(arena, options->run.state);
    options->run.is_raw = true;
    if (read_task(&input, options) && settle_run_options(arena, options, "--agent --level --output", &input.error)) {
        bool has_run = run_task(&input, &options->run, &status);
        if (has_run && save_task_results(arena, &options->run, input.task.sandbox, options->output, &input.error))
            return status;
        if (!has_run && state)
            drop_if_unchanged(state, input.task.sandbox);
    }
    warn_user("%s", input.error.message);
    return EXIT_JAILEXEC_FAILED;
}
