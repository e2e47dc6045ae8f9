/*
 * What an overlay cannot do by itself. It refuses to rename a folder of a lower layer, and it copies a whole file up
 * before the first write, or before a link is made.
 */
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/tree.h"
#include "base/units.h"
#include "gate/gate.h"
#include "store/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAUSE_MILLISECONDS = 5, SAME_MOUNT = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV };

/* `path` is in the jail. */
static bool layer_has(const Gate *gate, const char *layer, const char *path)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD entry = open_deep(gate->watch->jail->handles[HANDLE_SCRATCH],
                                arena_format(&arena, "%s/%s", layer, path_below(path, gate->watch->plan->folder)),
                                O_PATH | O_NOFOLLOW);
    return entry >= 0;
}

void gate_note_copy_up(Gate *gate, const char *path, const struct stat *status)
{
    Outcome *outcome = gate->outcome;
    uint64_t size = (uint64_t)status->st_size;
    uint64_t limit = gate->watch->limits->disk;
    if (!S_ISREG(status->st_mode) || size < limit / 8 || size <= outcome->copied_bytes ||
        layer_has(gate, SCRATCH_LAYER, path) || layer_has(gate, SCRATCH_CHANGES, path))
        return;
    outcome->copied_path = arena_string(outcome->arena, path_below(path, gate->watch->plan->folder));
    outcome->copied_bytes = size;
    if (size >= limit)
        outcome_decide(outcome, REASON_DISK, "needs more scratch space; the limit is %s (--disk)",
                       describe_size(outcome->arena, limit));
}

/* The link would be to the copy, which git takes for tampering. When a link fails, git copies the file instead. */
bool gate_breaks_gits_link(const Gate *gate, const Caller *caller, const char *source)
{
    const char *program =
        strstr(source, "/objects/") && !layer_has(gate, SCRATCH_LAYER, source) ? caller_link(caller, "exe") : NULL;
    return program && equal(path_name(program), "git");
}

/* A mask is a mount, and from here it could be moved with the file that it hides. So no mount may lie in the folder. */
static TreeStep copy_up(const TreeEntry *entry, void *context)
{
    (void)context;
    SCOPED_FD same = open_resolving(entry->folder, entry->name, O_PATH | O_NOFOLLOW, SAME_MOUNT);
    return same >= 0 && (S_ISDIR(entry->status.st_mode) ||
                         utimensat(entry->folder, entry->name,
                                   (struct timespec[]){entry->status.st_atim, entry->status.st_mtim},
                                   AT_SYMLINK_NOFOLLOW) == 0)
               ? TREE_ENTER
               : TREE_STOP;
}

static bool move_folder(Spot from, Spot to, unsigned depth, bool may_go_back);

static bool move_content(int source, int target, unsigned depth, bool may_go_back)
{
    SCOPED_FOLDER *listing = folder_list(source);
    for (const struct dirent *entry; listing && (entry = folder_next(listing));) {
        SCOPED_FD same = open_resolving(source, entry->d_name, O_PATH | O_NOFOLLOW, SAME_MOUNT);
        if (same < 0 ||
            (renameat(source, entry->d_name, target, entry->d_name) != 0 &&
             !move_folder((Spot){source, entry->d_name}, (Spot){target, entry->d_name}, depth + 1, may_go_back)))
            return false;
    }
    return listing;
}

static bool restore_mode_and_times(int folder, const struct stat *status)
{
    return chmod(fd_path(folder).path, status->st_mode & ALLPERMS) == 0 &&
           utimensat(AT_FDCWD, fd_path(folder).path, (struct timespec[]){status->st_atim, status->st_mtim}, 0) == 0;
}

/* Moves a folder by making it anew, and moving what is in it. A rename that fails must leave all where it was. */
static bool move_folder(Spot from, Spot to, unsigned depth, bool may_go_back)
{
    struct stat status;
    SCOPED_FD source = open_resolving(from.folder, from.name, O_PATH | O_DIRECTORY, SAME_MOUNT);
    if (source < 0 || depth > TREE_DEPTH_MAX || fstat(source, &status) != 0 ||
        chmod(fd_path(source).path, status.st_mode | S_IRWXU) != 0)
        return false;
    bool is_made = entry_copy(from, to, S_IRWXU, &status);
    SCOPED_FD target = open_resolving(to.folder, to.name, O_PATH | O_DIRECTORY, SAME_MOUNT);
    if (is_made && target >= 0 && move_content(source, target, depth, may_go_back) &&
        unlinkat(from.folder, from.name, AT_REMOVEDIR) == 0)
        return restore_mode_and_times(target, &status);
    /* The caller reports the failure, however much of this succeeds. */
    if (may_go_back && target >= 0 && move_content(target, source, depth, false))
        (void)unlinkat(to.folder, to.name, AT_REMOVEDIR);
    (void)restore_mode_and_times(source, &status);
    return false;
}

/* With the payload's id, and through the jail's own mount, this can do nothing that the payload could not. */
static bool take_payloads_identity(const HostIdentity *host, int workspace, int socket)
{
    return close_all_but((int[]){workspace, socket}, 2) &&
           (!host->is_root || (setgroups(0, NULL) == 0 && setresgid(host->gid, host->gid, host->gid) == 0 &&
                               setresuid(host->uid, host->uid, host->uid) == 0));
}

/* The slow part changes nothing that shows, so the run may end during it. The rest is quick, and must be finished. */
static bool lift_into_layer(Arena *arena, int workspace, const char *path, int socket)
{
    const char *name = path_name(path);
    const char *aside = arena_format(arena, "%.200s.moving-%08x", name, randombytes_random());
    SCOPED_FD parent = open_resolving(workspace, path_parent(arena, path), O_PATH | O_DIRECTORY, SAME_MOUNT);
    SCOPED_FD folder = parent < 0 ? -1 : open_resolving(parent, name, O_PATH | O_DIRECTORY, SAME_MOUNT);
    if (folder < 0 || !tree_walk(folder, copy_up, NULL) || !write_all(socket, text_of("?")) ||
        !read_exactly(socket, &(char){0}, 1))
        return false;
    return (renameat(parent, name, parent, aside) == 0 ||
            (errno == EXDEV && move_folder((Spot){parent, name}, (Spot){parent, aside}, 0, true))) &&
           renameat(parent, aside, parent, name) == 0;
}

static bool await_copying(Gate *gate, int socket)
{
    struct pollfd answer = {socket, POLLIN};
    while (poll(&answer, 1, PAUSE_MILLISECONDS) <= 0)
        if (!gate->patience.keep_waiting(gate->patience.context))
            return false;
    return true;
}

void gate_prepare_rename(Gate *gate, const Caller *caller, const char *path)
{
    Outcome *outcome = gate->outcome;
    const char *top = gate->watch->plan->folder;
    struct stat hosts;
    if (equal(path, top) ||
        ((lstat(path, &hosts) != 0 || !S_ISDIR(hosts.st_mode)) && !layer_has(gate, SCRATCH_CHANGES, path)))
        return;
    SCOPED_FD workspace = open_beneath(caller->root, top + 1, O_PATH | O_DIRECTORY);
    SCOPED_FD socket = -1;
    pid_t child = workspace < 0 ? -1 : fork_connected(&socket);
    if (child == 0)
        _exit(!take_payloads_identity(&gate->watch->jail->host, workspace, socket) ||
              !lift_into_layer(caller->arena, workspace, path_below(path, top), socket));
    bool is_copied = child > 0 && await_copying(gate, socket);
    if (child > 0 && !is_copied && !end_child(child))
        outcome_decide(outcome, REASON_HOST, "cannot end a helper: %m");
    /* A child that has failed hears nothing, and its status says so. */
    if (is_copied)
        (void)send_with_fds(socket, text_of("!"), NULL, 0);
    if (!is_copied || await_child(child) != 0)
        outcome->unrenamed_folder = arena_string(outcome->arena, path_below(path, top));
}
