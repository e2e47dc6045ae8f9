#include "store/stage.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/user.h"
#include "store/fingerprint.h"
#include "store/notes.h"
#include "store/twin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000 };

static const char *temporary_path(const Journal *journal, const Step *step, const char *ending)
{
    Arena *arena = journal->sandbox->arena;
    return subpath(arena, path_parent(arena, step->path),
                   arena_format(arena, TEMPORARY_PREFIX "%.100s-%" PRId64 "-%" PRId64 "%s", journal->sandbox->name,
                                journal->number, step->number, ending));
}

const char *staged_path(const Journal *journal, const Step *step)
{
    return temporary_path(journal, step, "");
}

const char *unfinished_path(const Journal *journal, const Step *step)
{
    return temporary_path(journal, step, ".part");
}

bool is_as_before(const Journal *journal, const Step *step)
{
    const char *kept = fingerprint_of(&journal->sandbox->own, step_file(journal, step, BEFORE), step->path);
    return kept && equal(kept, step->fingerprint[BEFORE]);
}

typedef struct {
    size_t index;
    struct timespec time;
} Dated;

static int compare_dates(const void *first, const void *second)
{
    struct timespec a = ((const Dated *)first)->time;
    struct timespec b = ((const Dated *)second)->time;
    return is_after(a, b) - is_after(b, a);
}

/*
 * A file whose content changes gets the present time, or make would take what was built from the old one for up to
 * date. Among themselves the files keep their order, a nanosecond apart, for the same reason.
 */
static bool choose_times(Stager *stager)
{
    SCOPED_ARENA arena = {0};
    const Journal *journal = stager->journal;
    LIST_OF(Dated) dated = {0};
    struct timespec time;
    FOR_EACH (step, journal->steps) {
        struct stat status;
        if (!step_changes_nothing(step) &&
            subtree_status(&journal->sandbox->own, step_file(journal, step, stager->side), &status))
            LIST_ADD(&arena, &dated, (Dated){(size_t)(step - journal->steps.items), status.st_mtim});
    }
    if (dated.count)
        qsort(dated.items, dated.count, sizeof *dated.items, compare_dates);
    if (clock_gettime(CLOCK_REALTIME, &time) != 0)
        return false;
    for (size_t index = dated.count; index--;) {
        stager->times[dated.items[index].index] = time;
        if (index && is_after(dated.items[index].time, dated.items[index - 1].time) && --time.tv_nsec < 0)
            time = (struct timespec){time.tv_sec - 1, NANOSECONDS - 1};
    }
    return true;
}

bool stager_begin(Stager *stager, Journal *journal, Side side, Error *error)
{
    Arena *arena = journal->sandbox->arena;
    *stager = (Stager){journal, side, {arena}, arena_alloc(arena, journal->steps.count + 1, sizeof(struct timespec))};
    return choose_times(stager) || fail_errno(error, "cannot read the clock");
}

/*
 * A twin is always a file of the same apply. A new name for any other could be a way to write to a guarded file.
 * The link is made first and read then, so that it cannot be to a file that was replaced in between.
 */
static bool link_to_twin(Stager *stager, const Step *step, const char *twin, int parent)
{
    Subtree *host = &stager->journal->sandbox->host;
    const char *path = unfinished_path(stager->journal, step);
    SCOPED_FD folder = subtree_parent(host, twin, X_OK);
    if (folder < 0 || linkat(folder, path_name(twin), parent, path_name(path), 0) != 0)
        return false;
    const char *linked = fingerprint_of(host, path, step->path);
    if (linked && equal(linked, step->fingerprint[stager->side]))
        return true;
    (void)unlinkat(parent, path_name(path), 0);
    return false;
}

/* The new content takes over the owner and the attributes of the file that it replaces. */
static bool copy_own_version(const Step *step, Spot from, Spot to)
{
    struct stat owner;
    const char *name = path_name(step->path);
    bool replaces = fstatat(to.folder, name, &owner, AT_SYMLINK_NOFOLLOW) == 0;
    return (replaces || fstat(to.folder, &owner) == 0) && entry_copy(from, to, step_mode(step, AFTER), &owner) &&
           (!replaces || !S_ISREG(owner.st_mode) || !S_ISREG(step_mode(step, AFTER)) ||
            copy_attributes((Spot){to.folder, name}, to) || errno == ENOENT || errno == EACCES);
}

/* On one file system, the old file itself comes back, with all its other names. */
static bool restore_old_version(Stager *stager, const Step *step, Spot from, const struct stat *kept, Spot to)
{
    Sandbox *sandbox = stager->journal->sandbox;
    return linkat(from.folder, from.name, to.folder, to.name, 0) == 0 ||
           (step->inode &&
            link_to_lost_twin(sandbox->host.root, step->inode, step->fingerprint[BEFORE], kept->st_mtim, to)) ||
           entry_copy(from, to, kept->st_mode, kept);
}

/* A change of mode alone is no news to make. */
static bool set_time(const Stager *stager, const Step *step, Spot file)
{
    struct stat present;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, stager->times[step - stager->journal->steps.items]};
    if (have_same_content(step->fingerprint[BEFORE], step->fingerprint[AFTER]) &&
        fstatat(file.folder, path_name(step->path), &present, AT_SYMLINK_NOFOLLOW) == 0)
        times[1] = present.st_mtim;
    /* Another user's file comes back as it was. */
    return utimensat(file.folder, file.name, times, AT_SYMLINK_NOFOLLOW) == 0 || errno == EPERM;
}

bool stage_file(Stager *stager, const Step *step, int parent)
{
    const Journal *journal = stager->journal;
    Spot from = {journal->sandbox->own.root, step_file(journal, step, stager->side)};
    Spot to = {parent, path_name(unfinished_path(journal, step))};
    struct stat status;
    if (fstatat(from.folder, from.name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    const char *twin = link_recall(&stager->links, &status);
    if (!twin || !link_to_twin(stager, step, twin, parent)) {
        bool is_made = stager->side == AFTER ? copy_own_version(step, from, to)
                                             : restore_old_version(stager, step, from, &status, to);
        if (!is_made || !set_time(stager, step, to))
            return false;
        link_remember(&stager->links, &status, step->path);
    }
    return renameat(parent, to.name, parent, path_name(staged_path(journal, step))) == 0;
}

bool make_folder_for_owner(int parent, const char *name, mode_t mode)
{
    struct stat above;
    return fstat(parent, &above) == 0 && mkdirat(parent, name, mode) == 0 &&
           (file_user() != 0 || fchownat(parent, name, above.st_uid, above.st_gid, AT_SYMLINK_NOFOLLOW) == 0);
}

bool stage_folder(const Stager *stager, const Step *step, int parent)
{
    struct stat kept;
    Spot from = {stager->journal->sandbox->own.root, step_file(stager->journal, step, BEFORE)};
    Spot to = {parent, path_name(step->path)};
    if (stager->side == BEFORE && fstatat(from.folder, from.name, &kept, AT_SYMLINK_NOFOLLOW) == 0)
        return entry_copy(from, to, kept.st_mode | S_IRWXU, &kept);
    return make_folder_for_owner(parent, to.name, (step_mode(step, stager->side) | S_IRWXU) & ACCESSPERMS);
}
