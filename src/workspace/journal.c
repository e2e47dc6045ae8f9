#include "workspace/journal.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "workspace/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *kept_name(const Journal *journal, const Step *step)
{
    return arena_format(journal->arena, "%td", step - journal->steps.items);
}

static mode_t mode_on(const Step *step, Side side)
{
    return fingerprint_mode(step->fingerprint[side]);
}

/* A hard link keeps all there is to a file, and takes no space. */
static bool link_or_copy(Arena *arena, int root, const char *path, int folder, const char *name)
{
    struct stat status;
    SCOPED_FD parent = entry_parent(arena, root, path);
    if (parent < 0 || fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    return (!S_ISDIR(status.st_mode) && linkat(parent, path_name(path), folder, name, 0) == 0) ||
           entry_copy(arena, root, path, folder, name, status.st_mode, &status);
}

bool journal_write(const Journal *journal, int workspace, Error *error)
{
    StringList strings = {0};
    FOR_EACH (step, journal->steps) {
        if (mode_on(step, BEFORE) &&
            !link_or_copy(journal->arena, workspace, step->path, journal->folder, kept_name(journal, step)))
            return fail_errno(error, "cannot keep a copy of %s", step->path);
        list_extend(journal->arena, &strings, (StringList){&step->path, 1, 0});
        list_extend(journal->arena, &strings, (StringList){step->fingerprint, COUNT_OF(step->fingerprint), 0});
    }
    return (syncfs(journal->folder) == 0 && write_strings(journal->arena, journal->folder, "journal", strings) &&
            fsync(journal->folder) == 0) ||
           fail_errno(error, "cannot write the journal");
}

bool journal_read(Journal *journal)
{
    StringList strings = {0};
    if (!read_strings(journal->arena, journal->folder, "journal", &strings))
        return false;
    for (size_t at = 0; at + 2 < strings.count; at += 3)
        LIST_ADD(journal->arena, &journal->steps,
                 (Step){strings.items[at], {strings.items[at + 1], strings.items[at + 2]}});
    return true;
}

StringList journal_conflicts(const Journal *journal, int workspace, Side side)
{
    Arena *arena = journal->arena;
    StringList conflicts = {0};
    Map known = {0};
    FOR_EACH (step, journal->steps)
        map_put(arena, &known, step->path, step);
    FOR_EACH (step, journal->steps) {
        const char *fingerprint = entry_fingerprint(arena, workspace, step->path);
        if (!fingerprint || !equal(fingerprint, step->fingerprint[side]))
            LIST_ADD(arena, &conflicts, step->path);
        bool is_removed = S_ISDIR(mode_on(step, side)) && !S_ISDIR(mode_on(step, !side));
        SCOPED_FD folder = is_removed ? open_beneath(workspace, step->path, O_PATH | O_DIRECTORY) : -1;
        StringList names = folder < 0 ? (StringList){0} : folder_names(arena, fd_path(folder).path);
        FOR_EACH (name, names) {
            const char *path = arena_format(arena, "%s/%s", step->path, *name);
            if (!map_get(&known, path))
                LIST_ADD(arena, &conflicts, path);
        }
    }
    return conflicts;
}

typedef struct {
    const Journal *journal;
    const Layer *layer;
    Side side;
} Move;

/* `present` has a mode of 0 if nothing is there. */
typedef bool Phase(const Move *move, const Step *step, int parent, const struct stat *present);

static bool set_folder_mode(int parent, const Step *step, mode_t mode)
{
    SCOPED_FD folder = open_beneath(parent, path_name(step->path), O_PATH | O_DIRECTORY);
    return folder >= 0 && chmod(fd_path(folder).path, mode & ALLPERMS) == 0;
}

static bool unlock_folder(const Move *move, const Step *step, int parent, const struct stat *present)
{
    (void)move;
    if (unlinkat(parent, UNFINISHED, 0) != 0 && errno != ENOENT && errno != EISDIR)
        return false;
    return !S_ISDIR(present->st_mode) || (present->st_mode & S_IRWXU) == S_IRWXU ||
           set_folder_mode(parent, step, present->st_mode | S_IRWXU);
}

static bool remove_obstacle(const Move *move, const Step *step, int parent, const struct stat *present)
{
    mode_t wanted = mode_on(step, move->side);
    if (!present->st_mode || (wanted && S_ISDIR(wanted) == S_ISDIR(present->st_mode)))
        return true;
    /* Going back, a folder that someone has put a file in since is theirs. */
    return unlinkat(parent, path_name(step->path), S_ISDIR(present->st_mode) ? AT_REMOVEDIR : 0) == 0 ||
           (errno == ENOTEMPTY && move->side == BEFORE && !wanted);
}

/* The new content takes over the file's ACL and its user's attributes. Setting an ACL changes the mode, so that is set
 * again. */
static bool inherit_attributes(int parent, const char *name, mode_t mode)
{
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];
    SCOPED_FD old = tree_open(parent, name);
    SCOPED_FD new = tree_open(parent, UNFINISHED);
    ssize_t length = old < 0 || new < 0 ? -1 : flistxattr(old, names, sizeof names);
    if (length <= 0)
        return !length || errno == ENOTSUP;
    for (const char *key = names; key < names + length; key += strlen(key) + 1) {
        if (!starts_with(key, "user.") && !equal(key, "system.posix_acl_access"))
            continue;
        ssize_t size = fgetxattr(old, key, value, sizeof value);
        if (size < 0 || fchmod(new, S_IRUSR | S_IWUSR) != 0 || fsetxattr(new, key, value, (size_t)size, 0) != 0)
            return false;
    }
    return fchmod(new, mode & ALLPERMS) == 0;
}

static bool make_new(const Move *move, const Step *step, int parent, const char *name, const struct stat *present)
{
    mode_t wanted = mode_on(step, AFTER);
    struct stat owner = *present;
    return (owner.st_mode || fstat(parent, &owner) == 0) &&
           entry_copy(move->journal->arena, move->layer->upper, step->path, parent, name, wanted, &owner) &&
           (!S_ISREG(present->st_mode) || !S_ISREG(wanted) ||
            inherit_attributes(parent, path_name(step->path), wanted));
}

static bool put_in_place(const Move *move, const Step *step, int parent, const struct stat *present)
{
    Arena *arena = move->journal->arena;
    mode_t wanted = mode_on(step, move->side);
    const char *fingerprint = entry_fingerprint(arena, parent, path_name(step->path));
    if (!wanted || (S_ISDIR(wanted) && present->st_mode) ||
        (fingerprint && equal(fingerprint, step->fingerprint[move->side])))
        return true;
    const char *name = S_ISDIR(wanted) ? path_name(step->path) : UNFINISHED;
    bool is_made = move->side == BEFORE
                       ? link_or_copy(arena, move->journal->folder, kept_name(move->journal, step), parent, name)
                       : make_new(move, step, parent, name, present);
    return is_made && (S_ISDIR(wanted) ? set_folder_mode(parent, step, wanted | S_IRWXU)
                                       : renameat(parent, name, parent, path_name(step->path)) == 0);
}

static bool lock_folder(const Move *move, const Step *step, int parent, const struct stat *present)
{
    mode_t wanted = mode_on(step, move->side);
    return !S_ISDIR(wanted) || present->st_mode == wanted || set_folder_mode(parent, step, wanted);
}

static bool run_phase(const Move *move, Phase *phase, bool is_backwards, Error *error)
{
    const Journal *journal = move->journal;
    for (size_t done = 0; done < journal->steps.count; done++) {
        const Step *step = &journal->steps.items[is_backwards ? journal->steps.count - 1 - done : done];
        if (step->is_left_alone)
            continue;
        struct stat present = {0};
        SCOPED_FD parent = entry_parent(journal->arena, move->layer->workspace, step->path);
        /* Its folder comes in a later phase, or went in an earlier one. */
        bool lacks_folder = parent < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
        if (lacks_folder && (phase != put_in_place || !mode_on(step, move->side)))
            continue;
        if (parent < 0 ||
            (fstatat(parent, path_name(step->path), &present, AT_SYMLINK_NOFOLLOW) != 0 && errno != ENOENT) ||
            !phase(move, step, parent, &present))
            return fail_errno(error, "cannot change %s", step->path);
    }
    return true;
}

bool journal_go_to(const Journal *journal, const Layer *layer, Side side, Error *error)
{
    Move move = {journal, layer, side};
    return run_phase(&move, unlock_folder, false, error) && run_phase(&move, remove_obstacle, true, error) &&
           run_phase(&move, put_in_place, false, error) && run_phase(&move, lock_folder, true, error) &&
           (syncfs(layer->workspace) == 0 || fail_errno(error, "cannot write the workspace to disk"));
}
