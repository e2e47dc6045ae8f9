#include "gate/new_repository.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

/* What these start is judged again, with its own folder and arguments. */
static const char WRAPPERS[] = "env sh bash dash xargs timeout nice";

typedef enum { AGE_MISSING, AGE_OLD, AGE_NEW } Age;

typedef struct {
    const Caller *caller;
    const JailPlan *plan;
    double began;
} Judge;

static const char *joined(const Judge *judge, const char *folder, const char *path)
{
    return *path == '/' ? path : arena_format(judge->caller->arena, "%s/%s", folder, path);
}

/* An overlay's copy of an old folder is born when it is first written to, so only the host's own files count. */
static Age age_of(const Judge *judge, const char *folder, const char *path)
{
    struct statx status;
    SCOPED_FD file = caller_open(judge->caller, joined(judge, folder, path), 0);
    if (file < 0)
        return errno == ENOENT || errno == ENOTDIR ? AGE_MISSING : AGE_OLD;
    const char *real = fd_real_path(judge->caller->arena, file);
    const Mount *mount = real ? plan_locate(judge->caller->arena, judge->plan, &real) : NULL;
    bool is_new = mount && (mount->kind == MOUNT_HOST || mount->kind == MOUNT_SCRATCH) &&
                  statx(file, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 && status.stx_mask & STATX_BTIME &&
                  (double)status.stx_btime.tv_sec + status.stx_btime.tv_nsec / 1e9 >= judge->began;
    return is_new ? AGE_NEW : AGE_OLD;
}

/* `git` is a git folder, or a file that names one. A linked work tree shares the branches of the repository above. */
static bool is_new_git_folder(const Judge *judge, const char *git)
{
    static const char label[] = "gitdir: ";
    Arena *arena = judge->caller->arena;
    struct stat status;
    Text pointer;
    SCOPED_FD file = caller_open(judge->caller, git, 0);
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        if (!read_file(arena, AT_FDCWD, fd_path(file).path, PATH_MAX, &pointer) || !text_starts_with(pointer, label))
            return false;
        git = joined(judge, path_parent(arena, git), text_copy(arena, text_trim(text_after(pointer, strlen(label)))));
    }
    return age_of(judge, git, age_of(judge, git, "commondir") == AGE_MISSING ? "objects" : "../../objects") == AGE_NEW;
}

/* Looks upwards, as git does. A folder that was there before may hold the caller's files, whatever its repository. */
static bool lies_in_new_repository(const Judge *judge, const char *start)
{
    Arena *arena = judge->caller->arena;
    SCOPED_FD opened = caller_open(judge->caller, start, O_DIRECTORY);
    for (const char *folder = fd_real_path(arena, opened); folder && age_of(judge, folder, ".") == AGE_NEW;
         folder = equal(folder, "/") ? NULL : path_parent(arena, folder)) {
        if (age_of(judge, folder, ".git") != AGE_MISSING)
            return is_new_git_folder(judge, joined(judge, folder, ".git"));
        if (age_of(judge, folder, "HEAD") != AGE_MISSING && is_new_git_folder(judge, folder))
            return true;
    }
    return false;
}

static bool git_acts_on_new(const Judge *judge, const char *folder, StringList argv)
{
    for (size_t at = 1; at + 1 < argv.count && *argv.items[at] == '-'; at++) {
        const char *option = arena_copy(judge->caller->arena, argv.items[at], strcspn(argv.items[at], "="));
        const char *sign = strchr(argv.items[at], '=');
        if (!is_word_in(option, "-C -c --git-dir --work-tree --namespace --config-env"))
            continue;
        const char *value = sign ? sign + 1 : argv.items[++at];
        if (equal(option, "-C"))
            folder = joined(judge, folder, value);
        if ((equal(option, "--git-dir") && !is_new_git_folder(judge, joined(judge, folder, value))) ||
            (equal(option, "--work-tree") && age_of(judge, folder, value) != AGE_NEW))
            return false;
    }
    return lies_in_new_repository(judge, folder);
}

static bool removes_only_new(const Judge *judge, const char *folder, StringList argv)
{
    StringList operands = list_from(argv, 1);
    bool names_git = false;
    FOR_EACH (word, operands)
        names_git = names_git || strstr(*word, ".git");
    FOR_EACH (word, operands)
        if (!names_git || age_of(judge, folder, *word) == AGE_OLD)
            return false;
    return names_git;
}

bool acts_on_new_repository(const Caller *caller, const JailPlan *plan, double began, const ProgramStart *start)
{
    const Judge judge = {caller, plan, began};
    const char *name = path_name(start->argv.items[0]);
    if (equal(name, "git"))
        return git_acts_on_new(&judge, start->folder, start->argv);
    if (equal(name, "rm"))
        return removes_only_new(&judge, start->folder, start->argv);
    if (!is_word_in(name, WRAPPERS))
        return false;
    /* Most have nothing to do with git, and are spared the look. */
    FOR_EACH (word, start->argv)
        if (strstr(*word, "git"))
            return lies_in_new_repository(&judge, start->folder);
    return false;
}
