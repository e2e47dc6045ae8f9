#include "store/guard/baseline.h"

#include "base/fd.h"
#include "store/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* The file is a list of strings, each behind its length. A release that writes it otherwise changes the name. */
#define FILE_PREFIX "baseline-2-"
#define END_MARK "end"

enum { ATTEMPTS = 16, PINNED_BIT = 1, OWN_BIT = 2, CONTENT_BIT = 4 };

static void put_text(Builder *out, Text text)
{
    builder_add(out, (Text){(const char *)&text.length, sizeof text.length});
    builder_add(out, text);
    builder_add_char(out, '\0');
}

static void put_number(Builder *out, size_t number)
{
    put_text(out, text_of(arena_format(out->arena, "%zu", number)));
}

/* Gives "" past the end. */
static Text take_text(Text *rest)
{
    size_t length = SIZE_MAX;
    if (rest->length > sizeof length)
        memcpy(&length, rest->start, sizeof length);
    *rest = text_after(*rest, sizeof length);
    Text text = length < rest->length ? (Text){rest->start, length} : text_of("");
    *rest = text_after(text_after(*rest, length), 1);
    return text;
}

static size_t take_number(Text *rest)
{
    return strtoul(take_text(rest).start, NULL, 10);
}

static bool store_baseline(const Baseline *baseline)
{
    SCOPED_ARENA arena = {0};
    Builder out = {.arena = &arena};
    put_number(&out, baseline->folders.count);
    FOR_EACH (folder, baseline->folders)
        put_text(&out, text_of(*folder));
    put_number(&out, baseline->inventory.files.count);
    FOR_EACH (each, baseline->inventory.files) {
        const Guarded *file = *each;
        Builder unsafe = {.arena = &arena};
        FOR_EACH (setting, file->unsafe)
            git_config_add(&unsafe, setting);
        put_text(&out, text_of(file->path));
        put_text(&out, text_of(file->digest));
        put_text(&out, text_of(file->repository));
        put_text(&out, file->content.start ? file->content : text_of(""));
        put_text(&out, builder_text(&unsafe));
        put_number(&out, file->kind);
        put_number(&out, file->mode);
        put_number(&out, file->user);
        put_number(&out, file->group);
        put_number(&out, (file->is_pinned ? PINNED_BIT : 0U) | (file->is_own ? OWN_BIT : 0U) |
                             (file->content.start ? CONTENT_BIT : 0U));
    }
    put_text(&out, text_of(END_MARK));
    /* ext4 writes a truncated file to disk when it is closed, so an empty one is not truncated. */
    bool is_empty = lseek(baseline->file, 0, SEEK_END) == 0;
    return (is_empty || ftruncate(baseline->file, 0) == 0) && write_all(baseline->file, builder_text(&out));
}

static Guarded *take_file(Arena *arena, Text *rest)
{
    Guarded *file = NEW(arena, Guarded);
    file->path = take_text(rest).start;
    file->digest = take_text(rest).start;
    file->repository = take_text(rest).start;
    Text content = take_text(rest);
    if (!git_config_parse(arena, take_text(rest), &file->unsafe))
        *rest = text_of("");
    file->kind = (GuardedKind)take_number(rest);
    file->mode = (mode_t)take_number(rest);
    file->user = (uid_t)take_number(rest);
    file->group = (gid_t)take_number(rest);
    size_t bits = take_number(rest);
    file->is_pinned = bits & PINNED_BIT;
    file->is_own = bits & OWN_BIT;
    file->content = bits & CONTENT_BIT ? content : (Text){0};
    return file;
}

/* False if it is empty, or its writer was killed; no payload had started then. */
static bool load_baseline(Arena *arena, Baseline *baseline)
{
    Text rest;
    Baseline loaded = {baseline->file, baseline->path};
    if (!read_all(arena, baseline->file, SIZE_MAX, &rest))
        return false;
    for (size_t count = take_number(&rest); count && rest.length; count--)
        LIST_ADD(arena, &loaded.folders, take_text(&rest).start);
    for (size_t count = take_number(&rest); count && rest.length; count--)
        inventory_add(arena, &loaded.inventory, take_file(arena, &rest));
    if (!text_is(take_text(&rest), END_MARK))
        return false;
    *baseline = loaded;
    return true;
}

static bool is_still_there(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_nlink;
}

/* The inventory is taken under the lock, so that no run can end between the look and the joining. */
static bool try_to_join(Arena *arena, const GuardScope *scope, Baseline *baseline, Inventory *present)
{
    bool is_alone = flock(baseline->file, LOCK_EX | LOCK_NB) == 0;
    if ((!is_alone && TEMP_FAILURE_RETRY(flock(baseline->file, LOCK_SH)) != 0) || !is_still_there(baseline->file))
        return false;
    *present = take_inventory(arena, &HOST_VIEW, scope);
    if (load_baseline(arena, baseline)) {
        baseline->was_abandoned = is_alone;
    } else {
        baseline->inventory = *present;
        if (!is_alone)
            return false;
        if (!present->is_cut && !store_baseline(baseline)) {
            /* A part of a baseline serves nobody. */
            baseline_leave(baseline);
            return false;
        }
    }
    /* The kernel lets go of the lock for a moment while it changes its kind. */
    return TEMP_FAILURE_RETRY(flock(baseline->file, LOCK_SH)) == 0 && is_still_there(baseline->file);
}

bool baseline_join(Arena *arena, const char *store, const GuardScope *scope, StringList folders, Baseline *baseline,
                   Inventory *present)
{
    /* A folder that is made anew at the same path is another. */
    const char *identity = folder_identity(arena, scope->root);
    const char *key = arena_format(arena, "%d %s %s\n%s\n%s", scope->has_mounts, identity, scope->root,
                                   scope->given ? scope->given : "", list_join(arena, scope->exempt, "\n"));
    *baseline =
        (Baseline){-1, arena_format(arena, "%s/" FILE_PREFIX "%s", store ? store : "", hash_of(arena, text_of(key)))};
    for (int attempt = 0; store && *identity && attempt < ATTEMPTS; attempt++) {
        baseline->file = open(baseline->path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (baseline->file < 0)
            break;
        baseline->folders = folders;
        if (try_to_join(arena, scope, baseline, present))
            return true;
        fd_close(&baseline->file);
    }
    int cause = errno;
    baseline->inventory = *present = take_inventory(arena, &HOST_VIEW, scope);
    baseline->folders = folders;
    errno = cause;
    return false;
}

void baseline_share(Baseline *baseline)
{
    for (int attempt = 0; baseline->file < 0 && attempt < ATTEMPTS; attempt++) {
        baseline->file = open(baseline->path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (baseline->file < 0)
            return;
        bool is_first = flock(baseline->file, LOCK_EX | LOCK_NB) == 0 && lseek(baseline->file, 0, SEEK_END) == 0;
        if ((is_first && !store_baseline(baseline)) || TEMP_FAILURE_RETRY(flock(baseline->file, LOCK_SH)) != 0 ||
            !is_still_there(baseline->file))
            baseline_leave(baseline);
    }
}

void baseline_leave(Baseline *baseline)
{
    if (baseline->file >= 0 && flock(baseline->file, LOCK_EX | LOCK_NB) == 0 && is_still_there(baseline->file) &&
        unlink(baseline->path) != 0)
        warn_user("cannot remove %s: %m", baseline->path);
    fd_close(&baseline->file);
}
