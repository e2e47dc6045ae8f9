#include "workspace/sandbox.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "workspace/apply.h"
#include "workspace/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define HEADING "jailexec sandbox "
#define CONFLICTS "conflicts"
#define PROTECTED "protected"
#define OWN_WORKSPACE "input"

enum { LAYOUT_VERSION = 1, ABOUT_BYTES_MAX = 65536 };

bool sandbox_name_is_valid(const char *name, Error *error)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return (*name && !is_one_of(*name, ".-") && !name[strspn(name, letters)] && strlen(name) <= SANDBOX_NAME_MAX) ||
           fail(error,
                "'%.120s' cannot name a sandbox; use up to 100 letters, digits, '_', '.' and '-', with a letter or "
                "digit first",
                name);
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

StringList sandbox_names(Arena *arena, const char *state)
{
    StringList all = folder_names(arena, path_resolve(arena, state, "sandboxes"));
    StringList names = {0};
    FOR_EACH (name, all)
        if (access(arena_format(arena, "%s/sandboxes/%s/about", state, *name), F_OK) == 0)
            LIST_ADD(arena, &names, *name);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

static bool fail_missing(const Sandbox *sandbox, Error *error)
{
    if (errno == ENOENT)
        return fail(error, "there is no sandbox '%s'; 'jailexec sandbox list' names those there are", sandbox->name);
    return fail_errno(error, "cannot open the sandbox %s", sandbox->path);
}

static bool locate(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error)
{
    *sandbox = SANDBOX_CLOSED;
    sandbox->name = name;
    sandbox->path = arena_format(arena, "%s/sandboxes/%s", state, name);
    sandbox->layer.arena = arena;
    sandbox->layer.is_kept = true;
    return sandbox_name_is_valid(name, error);
}

/* Whoever had the lock before may have dropped the sandbox. */
static bool lock(Sandbox *sandbox, bool may_create, int cancellation, Error *error)
{
    struct stat status = {0};
    while (!status.st_nlink) {
        fd_close(&sandbox->folder);
        if (may_create && !make_private_folders(sandbox->layer.arena, sandbox->path))
            return fail(error, "cannot make %s (%m); name another state folder with --state", sandbox->path);
        sandbox->folder = open(sandbox->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (sandbox->folder < 0 || !lock_or_cancel(sandbox->folder, cancellation) ||
            fstat(sandbox->folder, &status) != 0)
            return fail_missing(sandbox, error);
    }
    return status.st_uid == geteuid() || fail(error, "the sandbox %s belongs to another user", sandbox->path);
}

static bool read_about(Sandbox *sandbox, Error *error)
{
    Arena *arena = sandbox->layer.arena;
    Text rest;
    if (!read_file(arena, AT_FDCWD, arena_format(arena, "%s/about", sandbox->path), ABOUT_BYTES_MAX, &rest))
        return fail_missing(sandbox, error);
    Text heading = text_take_line(&rest);
    long version = text_starts_with(heading, HEADING) ? strtol(heading.start + strlen(HEADING), NULL, 10) : 0;
    errno = EINVAL;
    if (version > LAYOUT_VERSION)
        return fail(error,
                    "the sandbox '%s' has layout version %ld, and this jailexec reads up to %d; use a newer jailexec",
                    sandbox->name, version, LAYOUT_VERSION);
    sandbox->layer.is_copy = text_is(text_take_line(&rest), "copy");
    char *fraction = NULL;
    sandbox->run_start.tv_sec = strtol(text_take_line(&rest).start, &fraction, 10);
    sandbox->run_start.tv_nsec = strtol(fraction + (*fraction == '.'), NULL, 10);
    if (version < 1 || !rest.length)
        return fail(error, "%s/about is damaged; remove that folder", sandbox->path);
    sandbox->workspace = arena_copy(arena, rest.start, rest.length - 1);
    return true;
}

static bool holds_text(const Sandbox *sandbox, const char *name, Text wanted, size_t *length)
{
    SCOPED_ARENA arena = {0};
    Text stored = {0};
    bool is_read = read_file(&arena, sandbox->folder, name, SIZE_MAX, &stored);
    *length = stored.length;
    return is_read && stored.length == wanted.length && memcmp(stored.start, wanted.start, wanted.length) == 0;
}

/*
 * Two of these go with every run, and differ only in the time. That has a fixed width and lies in the first sector, so
 * it can be written in place. If the end of a run is lost in a power cut, the run is only settled once more.
 */
static bool write_about(const Sandbox *sandbox, Error *error)
{
    size_t length = 0;
    Text about = text_of(arena_format(sandbox->layer.arena, HEADING "%d\n%s\n%010ld.%09ld\n%s\n", LAYOUT_VERSION,
                                      sandbox->layer.is_copy ? "copy" : "overlay", sandbox->run_start.tv_sec,
                                      sandbox->run_start.tv_nsec, sandbox->workspace));
    if (holds_text(sandbox, "about", about, &length))
        return true;
    SCOPED_FD file = length == about.length ? openat(sandbox->folder, "about", O_WRONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    return (file < 0 ? replace_file(sandbox->folder, "about", about)
                     : write_all(file, about) && (!sandbox->run_start.tv_sec || fdatasync(file) == 0)) ||
           fail_errno(error, "cannot write to %s", sandbox->path);
}

static bool read_bases(Sandbox *sandbox, Error *error)
{
    StringList strings = {0};
    if (!read_strings(sandbox->layer.arena, sandbox->folder, "bases", &strings) && errno != ENOENT)
        return fail_errno(error, "cannot read %s/bases", sandbox->path);
    for (size_t index = 0; index + 1 < strings.count; index += 2)
        layer_set_base(&sandbox->layer, strings.items[index], strings.items[index + 1]);
    return true;
}

bool sandbox_save(Sandbox *sandbox, Error *error)
{
    Layer *layer = &sandbox->layer;
    Builder bases = {.arena = layer->arena};
    size_t length = 0;
    Map written = {0};
    FOR_EACH (path, layer->based) {
        const char *base = map_get(&layer->bases, *path);
        if (!base || map_get(&written, *path))
            continue;
        map_put(layer->arena, &written, *path, layer);
        builder_add(&bases, (Text){*path, strlen(*path) + 1});
        builder_add(&bases, (Text){base, strlen(base) + 1});
    }
    return (holds_text(sandbox, "bases", builder_text(&bases), &length) ||
            replace_file(sandbox->folder, "bases", builder_text(&bases)) ||
            fail_errno(error, "cannot write to %s", sandbox->path)) &&
           write_about(sandbox, error);
}

static bool open_layer(Sandbox *sandbox, Error *error)
{
    Layer *layer = &sandbox->layer;
    layer_close(layer);
    if (!*sandbox->workspace)
        return true;
    layer->workspace = open_resolving(AT_FDCWD, sandbox->workspace, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (layer->workspace < 0)
        return fail_errno(error, "cannot open %s, the workspace of the sandbox '%s'", sandbox->workspace,
                          sandbox->name);
    layer->upper = open_beneath(sandbox->folder, "scratch/" SCRATCH_LAYER, O_PATH | O_DIRECTORY);
    return layer->upper >= 0 || errno == ENOENT || fail_errno(error, "cannot open the layer of %s", sandbox->path);
}

bool sandbox_peek(Arena *arena, const char *state, const char *name, Sandbox *sandbox, Error *error)
{
    return locate(arena, state, name, sandbox, error) && read_about(sandbox, error);
}

const char *sandbox_own_workspace(Arena *arena, const char *state, const char *name)
{
    return arena_format(arena, "%s/sandboxes/%s/" OWN_WORKSPACE, state, name);
}

bool sandbox_join(Arena *arena, const char *state, const char *name, int lent, Sandbox *sandbox, Error *error)
{
    bool is_read = sandbox_peek(arena, state, name, sandbox, error);
    sandbox->folder = lent;
    return is_read && read_bases(sandbox, error) && open_layer(sandbox, error);
}

bool sandbox_open(Arena *arena, const char *state, const char *name, const char *workspace, int cancellation,
                  Sandbox *sandbox, Error *error)
{
    if (!locate(arena, state, name, sandbox, error) || !lock(sandbox, workspace, cancellation, error))
        return false;
    if (!read_about(sandbox, error)) {
        sandbox->workspace = workspace;
        /* Without `about`, whatever is here is left from a drop that was cut short. */
        if (errno != ENOENT || !workspace || !tree_empty(sandbox->folder) || !write_about(sandbox, error))
            return false;
        if (equal(workspace, sandbox_own_workspace(arena, state, name)) &&
            mkdirat(sandbox->folder, OWN_WORKSPACE, 0755) != 0)
            return fail_errno(error, "cannot make %s", workspace);
    }
    if (workspace && !equal(workspace, sandbox->workspace))
        return fail(error,
                    "the sandbox '%s' belongs to the workspace %s; use another name, or 'jailexec sandbox drop %s'",
                    name, *sandbox->workspace ? sandbox->workspace : "none", name);
    return read_bases(sandbox, error) && open_layer(sandbox, error) &&
           (!sandbox->run_start.tv_sec || sandbox_end_run(sandbox, error)) && finish_interrupted(sandbox, error);
}

void sandbox_close(Sandbox *sandbox)
{
    layer_close(&sandbox->layer);
    fd_close(&sandbox->folder);
}

/* overlayfs refuses a work folder that a volatile mount has used. */
static bool remove_last_runs_own(int scratch)
{
    return tree_remove(scratch, SCRATCH_LAYER_WORK) && tree_remove(scratch, "shm");
}

void sandbox_tidy(const char *state, const char *name)
{
    SCOPED_ARENA arena = {0};
    __attribute__((cleanup(sandbox_close))) Sandbox sandbox;
    Error ignored;
    if (!sandbox_peek(&arena, state, name, &sandbox, &ignored))
        return;
    sandbox.folder = open(sandbox.path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    SCOPED_FD scratch = sandbox.folder >= 0 && flock(sandbox.folder, LOCK_EX | LOCK_NB) == 0
                            ? open_beneath(sandbox.folder, "scratch", O_RDONLY | O_DIRECTORY)
                            : -1;
    if (scratch >= 0)
        (void)remove_last_runs_own(scratch);
}

bool sandbox_begin_run(Sandbox *sandbox, const HostIdentity *owner, Error *error)
{
    SCOPED_FD scratch = mkdirat(sandbox->folder, "scratch", 0700) == 0 || errno == EEXIST
                            ? open_beneath(sandbox->folder, "scratch", O_RDONLY | O_DIRECTORY)
                            : -1;
    if (scratch < 0 || (owner->is_root && fchown(scratch, owner->uid, owner->gid) != 0) ||
        !remove_last_runs_own(scratch) || futimens(sandbox->folder, NULL) != 0 ||
        clock_gettime(CLOCK_REALTIME, &sandbox->run_start) != 0)
        return fail_errno(error, "cannot prepare %s", sandbox->path);
    return layer_refresh(&sandbox->layer, error) && sandbox_save(sandbox, error);
}

bool sandbox_note_conflicts(const Sandbox *sandbox, StringList paths)
{
    Builder list = {.arena = sandbox->layer.arena};
    FOR_EACH (path, paths)
        builder_add(&list, (Text){*path, strlen(*path) + 1});
    SCOPED_FD file =
        paths.count ? openat(sandbox->folder, CONFLICTS, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    return !paths.count || (file >= 0 && write_all(file, builder_text(&list)));
}

bool sandbox_protected(const Sandbox *sandbox, StringList *paths, Error *error)
{
    return read_strings(sandbox->layer.arena, sandbox->folder, PROTECTED, paths) || errno == ENOENT ||
           fail_errno(error, "cannot read %s/" PROTECTED, sandbox->path);
}

bool sandbox_protect(const Sandbox *sandbox, StringList paths, Error *error)
{
    StringList all = {0};
    if (!sandbox_protected(sandbox, &all, error))
        return false;
    size_t known = all.count;
    FOR_EACH (path, paths)
        if (!list_contains(all, *path))
            LIST_ADD(sandbox->layer.arena, &all, *path);
    return all.count == known || write_strings(sandbox->layer.arena, sandbox->folder, PROTECTED, all) ||
           fail_errno(error, "cannot write to %s", sandbox->path);
}

bool sandbox_end_run(Sandbox *sandbox, Error *error)
{
    StringList conflicts = {0};
    if (!read_strings(sandbox->layer.arena, sandbox->folder, CONFLICTS, &conflicts) && errno != ENOENT)
        return fail_errno(error, "cannot read %s/" CONFLICTS, sandbox->path);
    FOR_EACH (path, conflicts)
        if (!map_get(&sandbox->layer.bases, *path))
            layer_set_base(&sandbox->layer, *path, CHANGED_MEANWHILE);
    if (!open_layer(sandbox, error) || !layer_settle(&sandbox->layer, sandbox->run_start, error))
        return false;
    sandbox->run_start = (struct timespec){0};
    return sandbox_save(sandbox, error) && (!conflicts.count || unlinkat(sandbox->folder, CONFLICTS, 0) == 0 ||
                                            fail_errno(error, "cannot write to %s", sandbox->path));
}

bool sandbox_remove(Sandbox *sandbox, Error *error)
{
    return ((unlinkat(sandbox->folder, "about", 0) == 0 || errno == ENOENT) && tree_empty(sandbox->folder) &&
            rmdir(sandbox->path) == 0) ||
           fail_errno(error, "cannot remove %s", sandbox->path);
}

static bool drop_locked(Sandbox *sandbox, Error *error)
{
    if (!read_about(sandbox, error))
        return errno == ENOENT && sandbox_remove(sandbox, error);
    /* An interrupted apply holds the only copy of what it replaced. */
    if (!is_interrupted(sandbox))
        return sandbox_remove(sandbox, error);
    if (!read_bases(sandbox, error) || !open_layer(sandbox, error) || !finish_interrupted(sandbox, error))
        return fail(error, "%s; an apply was interrupted, and what it replaced is still in %s", error->message,
                    sandbox->path);
    return sandbox_remove(sandbox, error);
}

bool sandbox_drop(Arena *arena, const char *state, const char *name, Error *error)
{
    __attribute__((cleanup(sandbox_close))) Sandbox sandbox;
    return locate(arena, state, name, &sandbox, error) && lock(&sandbox, false, -1, error) &&
           drop_locked(&sandbox, error);
}

/* Every run sets the time of the sandbox's folder, and an apply or an undo replaces an entry of it. */
bool sandbox_drop_unused(Arena *arena, const char *state, const char *name, double since, bool *is_dropped,
                         Error *error)
{
    __attribute__((cleanup(sandbox_close))) Sandbox sandbox;
    struct stat status;
    *is_dropped = false;
    if (!locate(arena, state, name, &sandbox, error))
        return false;
    sandbox.folder = open(sandbox.path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (sandbox.folder < 0 || flock(sandbox.folder, LOCK_EX | LOCK_NB) != 0 || fstat(sandbox.folder, &status) != 0)
        return errno == EWOULDBLOCK || errno == ENOENT || fail_missing(&sandbox, error);
    *is_dropped = status.st_nlink && status.st_uid == geteuid() &&
                  (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9 < since;
    return !*is_dropped || drop_locked(&sandbox, error);
}
