/*
 * The walk through a run's layer. Each three bytes of the input make one entry in the workspace, in the changes of
 * earlier runs, or in the layer. All of it lies in a temporary folder, and nothing is made through a link.
 */
#include "fuzz.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "store/changes.h"
#include "store/fingerprint.h"
#include "store/usage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { ENTRIES_MAX = 48 };
enum { FILE_ENTRY, FOLDER, OPAQUE_FOLDER, WHITEOUT, LINK, FIFO, SECOND_NAME, KIND_COUNT };

static const char *const TREES[] = {"host", "changes", "layer"};
static const char *const NAMES[] = {"a", "a-", ".git", "\n\xff"};
static const char *const TARGETS[] = {"a", ".", "..", "../host/a", "missing"};
static const mode_t MODES[] = {0755, 0644, 0, 0100, 0400, 01777, 02700, 0500};

static void make_entry(Arena *arena, int top, size_t what, size_t where, size_t detail)
{
    const char *path = TREES[what % COUNT_OF(TREES)];
    for (size_t depth = 0; depth <= where % 3; depth++)
        path = subpath(arena, path, NAMES[(where / 3 >> 2 * depth) % COUNT_OF(NAMES)]);
    SCOPED_FD parent = open_beneath(top, path_parent(arena, path), O_PATH | O_DIRECTORY);
    const char *name = path_name(path);
    size_t kind = what / COUNT_OF(TREES) % KIND_COUNT;
    mode_t mode = MODES[detail % COUNT_OF(MODES)];
    /* An entry that cannot be made, as its name is taken or its folder is missing, is left out. */
    if (kind == FILE_ENTRY) {
        SCOPED_FD file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        (void)write_all(file, text_of(TARGETS[detail / COUNT_OF(MODES) % COUNT_OF(TARGETS)]));
    } else if ((kind == FOLDER || kind == OPAQUE_FOLDER) && mkdirat(parent, name, 0700) == 0) {
        SCOPED_FD folder = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
        if (kind == OPAQUE_FOLDER)
            (void)fsetxattr(folder, "user.overlay.opaque", "y", 1, 0);
        REQUIRE(fchmod(folder, mode) == 0);
    } else if (kind == WHITEOUT || kind == FIFO) {
        (void)mknodat(parent, name, kind == FIFO ? S_IFIFO | mode : S_IFCHR, 0);
    } else if (kind == LINK) {
        REQUIRE(symlinkat(TARGETS[detail % COUNT_OF(TARGETS)], parent, name) <= 0);
    } else if (kind == SECOND_NAME) {
        REQUIRE(linkat(parent, NAMES[detail % COUNT_OF(NAMES)], parent, name, 0) <= 0);
    }
}

/* The list is in order, names no path twice, and agrees with the layer. */
static void check_changes(const Layers *layers, FileChanges changes)
{
    FOR_EACH (change, changes) {
        struct stat status;
        REQUIRE(change == changes.items || compare_paths(change[-1].path, change->path) < 0);
        REQUIRE(change->before || change->after);
        REQUIRE(!change->after || (subtree_status(layers->scratch, change->source, &status) && !is_whiteout(&status) &&
                                   (status.st_mode & S_IFMT) == (change->after & S_IFMT)));
    }
}

void fuzz(Arena *arena, Text input)
{
    const char *path = mkdtemp(arena_string(arena, "/tmp/jailexec-fuzz-XXXXXX"));
    REQUIRE(path);
    SCOPED_FD top = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t index = 0; index < COUNT_OF(TREES); index++)
        REQUIRE(mkdirat(top, TREES[index], 0700) == 0);
    bool has_earlier_changes = take_choice(&input, 2);
    for (int count = 0; input.length && count < ENTRIES_MAX; count++) {
        size_t what = take_choice(&input, 256);
        size_t where = take_choice(&input, 256);
        make_entry(arena, top, what, where, take_choice(&input, 256));
    }
    SCOPED_FD workspace = open_beneath(top, "host", O_PATH | O_DIRECTORY);
    Layers layers = {&(Subtree){arena, top}, "layer", has_earlier_changes ? "changes" : NULL,
                     &(Subtree){arena, workspace}};
    RunChanges found = {0};
    DiskUsage usage = {arena, UINT64_MAX};
    REQUIRE(overlay_changes(arena, &layers, &found));
    check_changes(&layers, found.changed);
    REQUIRE(count_changes(found.changed) <= found.changed.count);
    REQUIRE(subtree_relock(layers.host) && subtree_relock(layers.scratch));
    REQUIRE(usage_add_scratch(&usage, top) && usage_add_earlier_changes(&usage, top));
    REQUIRE(tree_empty(top) && rmdir(path) == 0);
}
