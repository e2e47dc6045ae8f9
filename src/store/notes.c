#include "store/notes.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The payload waits while it is copied, and no limit is measured. */
#define CONTENT_BYTES_MAX (4 * MIB)
#define INDEX_BYTES_MAX (32 * MIB)

bool is_after(struct timespec first, struct timespec second)
{
    return first.tv_sec > second.tv_sec || (first.tv_sec == second.tv_sec && first.tv_nsec > second.tv_nsec);
}

/* The front writes notes too, and must follow no link that the role "files" could have made. */
static int open_notes(const Sandbox *sandbox)
{
    return open_beneath(sandbox->own.root, SANDBOX_RUN, O_PATH | O_DIRECTORY);
}

bool note_paths(const Sandbox *sandbox, const char *note, StringList paths)
{
    SCOPED_ARENA arena = {0};
    Builder list = {.arena = &arena};
    FOR_EACH (path, paths)
        builder_add(&list, (Text){*path, strlen(*path) + 1});
    SCOPED_FD notes = paths.count ? open_notes(sandbox) : -1;
    SCOPED_FD file = notes < 0 ? -1
                               : openat(notes, path_name(note),
                                        O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    return !paths.count || (file >= 0 && write_all(file, builder_text(&list)));
}

bool read_noted_paths(const Sandbox *sandbox, const char *note, StringList *paths)
{
    return read_strings(sandbox->arena, sandbox->own.root, note, paths) || errno == ENOENT;
}

static const char *note_for(Arena *arena, const char *path, const char *ending)
{
    return arena_format(arena, SANDBOX_RUN "/%s%s", hash_of(arena, text_of(path)), ending);
}

FirstTouch first_touch_of(const Sandbox *sandbox, Arena *arena, const char *path)
{
    const char *signature = read_link(arena, sandbox->own.root, note_for(arena, path, ""));
    const char *content = signature ? note_for(arena, path, ".content") : NULL;
    return (FirstTouch){signature && equal(signature, "?") ? "" : signature,
                        content && faccessat(sandbox->own.root, content, F_OK, 0) == 0 ? content : NULL};
}

bool note_stale(const Sandbox *sandbox, const char *path)
{
    SCOPED_ARENA arena = {0};
    return symlinkat("?", sandbox->own.root, note_for(&arena, path, "")) == 0 || errno == EEXIST;
}

/* A pin is a link to the fingerprint, and then perhaps to a newline and a signature. */
static const char *read_pin(const Sandbox *sandbox, Arena *arena, const char *path)
{
    return read_link(arena, sandbox->own.root, note_for(arena, path, ".base"));
}

const char *pinned_base(const Sandbox *sandbox, Arena *arena, const char *path)
{
    const char *pin = read_pin(sandbox, arena, path);
    return pin ? arena_copy(arena, pin, strcspn(pin, "\n")) : NULL;
}

bool is_as_given(const Sandbox *sandbox, const char *path, const struct stat *status)
{
    SCOPED_ARENA arena = {0};
    const char *pin = read_pin(sandbox, &arena, path);
    const char *newline = pin ? strchr(pin, '\n') : NULL;
    return newline && equal(newline + 1, signature_of(&arena, status));
}

static bool replace_link(const Sandbox *sandbox, const char *note, const char *target)
{
    static const char unfinished[] = SANDBOX_RUN "/link.part";
    int folder = sandbox->own.root;
    return (unlinkat(folder, unfinished, 0) == 0 || errno == ENOENT) && symlinkat(target, folder, unfinished) == 0 &&
           renameat(folder, unfinished, folder, note) == 0;
}

bool pin_base(const Sandbox *sandbox, const char *path, const char *fingerprint)
{
    SCOPED_ARENA arena = {0};
    return note_paths(sandbox, NOTE_PINNED, (StringList){&path, 1}) &&
           replace_link(sandbox, note_for(&arena, path, ".base"), fingerprint);
}

bool pin_given(const Sandbox *sandbox, const char *path, const char *fingerprint, const struct stat *status)
{
    SCOPED_ARENA arena = {0};
    return pin_base(sandbox, path, arena_format(&arena, "%s\n%s", fingerprint, signature_of(&arena, status)));
}

bool forget_base(const Sandbox *sandbox, const char *path)
{
    static const char *const endings[] = {".content", ".part", "", ".base"};
    SCOPED_ARENA arena = {0};
    for (size_t index = 0; index < COUNT_OF(endings); index++)
        if (unlinkat(sandbox->own.root, note_for(&arena, path, endings[index]), 0) != 0 && errno != ENOENT)
            return false;
    return true;
}

bool move_run_start(Sandbox *sandbox, struct timespec start)
{
    sandbox->run_start = start;
    return replace_link(sandbox, NOTE_START, arena_format(sandbox->arena, "%ld.%09ld", start.tv_sec, start.tv_nsec));
}

static bool status_below(int root, const char *path, struct stat *status)
{
    SCOPED_FD entry = open_deep(root, path, O_PATH | O_NOFOLLOW);
    return entry >= 0 && fstat(entry, status) == 0;
}

bool look_alike(const struct stat *first, const struct stat *second)
{
    return first->st_mode == second->st_mode &&
           (S_ISDIR(first->st_mode) ||
            (first->st_size == second->st_size && !is_after(first->st_mtim, second->st_mtim) &&
             !is_after(second->st_mtim, first->st_mtim)));
}

/*
 * A file that was written during the run may have been read before, so what it holds now is no sure base. Git's index
 * is, as git reads it anew for each change, and replaces it rather than writing to it.
 */
static void copy_content(Sandbox *sandbox, int notes, int view, const char *path, const struct stat *seen,
                         bool is_pinned)
{
    SCOPED_ARENA arena = {0};
    struct stat after;
    bool is_index = git_path_is_index(path);
    uint64_t size = (uint64_t)seen->st_size;
    if (!S_ISREG(seen->st_mode) || size > (is_index ? INDEX_BYTES_MAX : CONTENT_BYTES_MAX) ||
        (!is_index && !is_pinned && is_after(seen->st_mtim, sandbox->run_start)) ||
        sandbox->noted_bytes + size > sandbox->facts.disk_limit || !disk_has_room(sandbox, size))
        return;
    const char *unfinished = path_name(note_for(&arena, path, ".part"));
    SCOPED_FD parent = open_deep(view, path_parent(&arena, path), O_PATH | O_DIRECTORY);
    sandbox->noted_bytes += size;
    if (entry_copy((Spot){parent, path_name(path)}, (Spot){notes, unfinished}, seen->st_mode & ACCESSPERMS,
                   &(struct stat){.st_uid = file_user(), .st_gid = file_group()}) &&
        status_below(view, path, &after) && look_alike(seen, &after))
        (void)renameat(notes, unfinished, notes, path_name(note_for(&arena, path, ".content")));
}

void sandbox_note_touch(Sandbox *sandbox, int view, const char *path, bool keeps_content)
{
    SCOPED_ARENA arena = {0};
    struct stat seen;
    struct stat hosts;
    int folder = sandbox->own.root;
    bool is_pinned = sandbox->is_live && pinned_base(sandbox, &arena, path);
    const char *start = sandbox->is_live ? read_link(&arena, folder, NOTE_START) : NULL;
    sandbox->run_start = start ? parse_run_start(start) : sandbox->run_start;
    if (!status_below(view, path, &seen) ||
        (!S_ISDIR(seen.st_mode) && !is_pinned &&
         (status_below(folder, subpath(&arena, SANDBOX_CHANGES, path), &hosts) ||
          (!sandbox->is_copy && status_below(folder, subpath(&arena, SANDBOX_TOP, path), &hosts)))))
        return;
    bool is_there = status_below(sandbox->host.root, path, &hosts);
    bool is_hosts = is_there && look_alike(&seen, &hosts);
    /* In a session, the file may have come with a folder that was renamed. So only what the workspace has is a base. */
    bool may_be_base = is_hosts || is_pinned || !sandbox->is_live;
    /* Neither the workspace's nor older than the run: the payload made it. */
    if (!is_hosts &&
        (S_ISDIR(seen.st_mode) || (!is_there && (!may_be_base || is_after(seen.st_mtim, sandbox->run_start)))))
        return;
    SCOPED_FD notes = open_notes(sandbox);
    if (symlinkat(is_hosts ? signature_of(&arena, &hosts) : "?", notes, path_name(note_for(&arena, path, ""))) == 0 &&
        keeps_content && may_be_base)
        copy_content(sandbox, notes, view, path, &seen, is_pinned);
}
