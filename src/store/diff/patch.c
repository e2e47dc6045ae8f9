#include "store/diff/patch.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/diff/hunks.h"
#include "store/fingerprint.h"
#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Git looks this far for a NUL. */
enum { BINARY_TEST_BYTES = 8000, FILES = 0, LINES = 1 };

typedef struct {
    unsigned mode; /* git's; 0 if it is absent */
    int fd;
} Version;

/* "git apply" takes the paths of such a patch from the top of the repository, wherever it is run. */
Patch patch_begin(Sandbox *sandbox, PatchOutput *output, bool only_counts)
{
    Arena *arena = sandbox->arena;
    const char *prefix = only_counts ? "" : path_below(sandbox->workspace, sandbox_repository_top(sandbox));
    return (Patch){
        sandbox, output, prefix, only_counts, edit_finder(arena), arena_alloc_unset(arena, 2, sizeof(Window))};
}

static const char *quoted(Arena *arena, const char *side, const char *path)
{
    Builder name = {.arena = arena};
    bool is_plain = true;
    builder_format(&name, "\"%s", side);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool is_special = *at < ' ' || *at > '~' || *at == '"' || *at == '\\';
        builder_format(&name, is_special ? "\\%03o" : "%c", *at);
        is_plain = is_plain && !is_special && (*at != ' ' || !*side);
    }
    builder_add_char(&name, '"');
    return is_plain ? arena_format(arena, "%s%s", side, path) : name.bytes;
}

static void count_edit(const Edit *edit, void *context)
{
    uint64_t *lines = context;
    for (int file = OLD_FILE; file <= NEW_FILE; file++)
        lines[file] += edit->end[file].line - edit->start[file].line;
}

static bool is_binary(Window *file)
{
    Text start = window_at(file, 0);
    return memchr(start.start, '\0', MIN(start.length, BINARY_TEST_BYTES));
}

static void count_file(Patch *patch, const char *path)
{
    SCOPED_ARENA arena = {0};
    Window *files = patch->files;
    uint64_t lines[] = {0, 0};
    bool has_bytes = is_binary(&files[OLD_FILE]) || is_binary(&files[NEW_FILE]);
    if (!has_bytes)
        find_edits(patch->finder, files, count_edit, lines);
    const char *counts = has_bytes ? arena_format(&arena, "Bin %" PRIu64 " -> %" PRIu64 " bytes", files[OLD_FILE].size,
                                                  files[NEW_FILE].size)
                                   : arena_format(&arena, "+%" PRIu64 " -%" PRIu64, lines[NEW_FILE], lines[OLD_FILE]);
    output_add(patch->output, text_of(arena_format(&arena, " %s | %s\n", quoted(&arena, "", path), counts)));
    patch->totals[FILES]++;
    patch->totals[LINES + OLD_FILE] += lines[OLD_FILE];
    patch->totals[LINES + NEW_FILE] += lines[NEW_FILE];
}

static void write_file_patch(Patch *patch, const char *path, unsigned before, unsigned after)
{
    SCOPED_ARENA arena = {0};
    Builder heading = {.arena = &arena};
    const char *old_name = quoted(&arena, "a/", subpath(&arena, patch->prefix, path));
    const char *new_name = quoted(&arena, "b/", subpath(&arena, patch->prefix, path));
    builder_format(&heading, "diff --git %s %s\n", old_name, new_name);
    if (!before)
        builder_format(&heading, "new file mode %o\n", after);
    else if (!after)
        builder_format(&heading, "deleted file mode %o\n", before);
    else if (before != after)
        builder_format(&heading, "old mode %o\nnew mode %o\n", before, after);
    size_t without_names = heading.length;
    builder_format(&heading, "--- %s\n+++ %s\n", before ? old_name : "/dev/null", after ? new_name : "/dev/null");
    if (!write_hunks(patch->finder, patch->files, builder_text(&heading), patch->output) && before != after)
        output_add(patch->output, (Text){heading.bytes, without_names});
}

static bool add_file(Patch *patch, const char *path, Version before, Version after)
{
    Window *files = patch->files;
    if (!window_open(&files[OLD_FILE], before.fd) || !window_open(&files[NEW_FILE], after.fd))
        return false;
    if (patch->only_counts)
        count_file(patch, path);
    else
        write_file_patch(patch, path, before.mode, after.mode);
    errno = files[OLD_FILE].error ? files[OLD_FILE].error : files[NEW_FILE].error;
    return !errno;
}

static unsigned git_mode(mode_t mode)
{
    return S_ISLNK(mode) ? S_IFLNK : !S_ISREG(mode) ? 0 : mode & S_IXUSR ? S_IFREG | 0755 : S_IFREG | 0644;
}

/* To git, a link is a file that holds its target. */
static int open_content(Subtree *tree, const char *path, mode_t mode)
{
    if (!S_ISLNK(mode))
        return subtree_open(tree, path);
    const char *target = subtree_link(tree, path);
    SCOPED_FD file = target ? memfd_create("link", MFD_CLOEXEC) : -1;
    return file >= 0 && write_all(file, text_of(target)) ? fd_take(&file) : -1;
}

/* Without its base, the file is given as a new one. That cannot erase the workspace's, as git refuses it there. */
bool patch_add(Patch *patch, const Change *change, Error *error)
{
    Sandbox *sandbox = patch->sandbox;
    Subtree *tree = NULL;
    mode_t base_mode = fingerprint_mode(change->base);
    const char *base = git_mode(base_mode) ? base_find(sandbox, change, &tree) : NULL;
    SCOPED_FD old = base ? open_content(tree, base, base_mode) : -1;
    SCOPED_FD new = git_mode(change->mode) ? open_content(&sandbox->own, change->source, change->mode) : -1;
    Version absent = {0, -1};
    Version before = {base || !git_mode(change->mode) ? git_mode(base_mode) : 0, old};
    Version after = {git_mode(change->mode), new};
    if ((base && old < 0) || (after.mode && new < 0))
        return fail_errno(error, "cannot read %s", change->path);
    if (git_mode(base_mode) && !base)
        warn_user("%s: what the sandbox started from is not known, as the workspace has changed it too or the run "
                  "could not read it; the patch %s, and will not apply over the workspace's",
                  change->path, after.mode ? "has the sandbox's whole file" : "only says that it was deleted");
    bool changes_type =
        !patch->only_counts && before.mode && after.mode && (before.mode & S_IFMT) != (after.mode & S_IFMT);
    return (!before.mode && !after.mode) ||
           ((!changes_type || add_file(patch, change->path, before, absent)) &&
            add_file(patch, change->path, changes_type ? absent : before, after)) ||
           fail_errno(error, "cannot read %s", change->path);
}

void patch_end(const Patch *patch)
{
    SCOPED_ARENA arena = {0};
    const uint64_t *totals = patch->totals;
    if (patch->only_counts)
        output_add(patch->output,
                   text_of(arena_format(
                       &arena, " %" PRIu64 " file%s changed, %" PRIu64 " insertion%s(+), %" PRIu64 " deletion%s(-)\n",
                       totals[FILES], totals[FILES] == 1 ? "" : "s", totals[LINES + NEW_FILE],
                       totals[LINES + NEW_FILE] == 1 ? "" : "s", totals[LINES + OLD_FILE],
                       totals[LINES + OLD_FILE] == 1 ? "" : "s")));
}
