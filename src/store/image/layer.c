#include "store/image/layer.h"

#include "base/fd.h"
#include "store/entry.h"
#include "store/image/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Three strings for each entry, each ending in NUL: its kind with its numbers, its path, and its target. */
#define LIST_FILE "entries"
#define LIST_BYTES_MAX (IMAGE_NAME_BYTES_MAX + 64 * (uint64_t)IMAGE_ENTRIES_MAX)

enum { KEPT_MODE = ACCESSPERMS | S_ISVTX };

bool fail_too_many_bytes(uint64_t bytes_max, Error *error)
{
    SCOPED_ARENA arena = {0};
    return fail_as(error, ERROR_TOO_LARGE,
                   "the image holds more than %s; if that is right, raise the limit with --disk",
                   describe_size(&arena, bytes_max));
}

bool budget_take_name(ImageBudget *budget, const char *name, Error *error)
{
    size_t length = strlen(name);
    if (length >= PATH_MAX)
        return fail_as(error, ERROR_TOO_LARGE, "the path '%.100s...' is longer than %d bytes", name, PATH_MAX - 1);
    return (budget->name_bytes += length) <= IMAGE_NAME_BYTES_MAX ||
           fail_as(error, ERROR_TOO_LARGE, "the image's paths take more than %" PRIu64 " MiB",
                   IMAGE_NAME_BYTES_MAX / MIB);
}

/* A folder takes a block of the disk, and one entry of an archive can imply hundreds. */
bool budget_take(ImageBudget *budget, const LayerEntry *entry, Error *error)
{
    enum { FOLDER_BYTES = 4096 };
    if (++budget->entries > IMAGE_ENTRIES_MAX)
        return fail_as(error, ERROR_TOO_LARGE, "the image has more than %d entries", IMAGE_ENTRIES_MAX);
    uint64_t size = entry->kind == ENTRY_FOLDER ? FOLDER_BYTES : entry->size;
    if (size > budget->bytes_max - budget->bytes)
        return fail_too_many_bytes(budget->bytes_max, error);
    budget->bytes += size;
    return budget_take_name(budget, entry->path, error) && budget_take_name(budget, entry->target, error);
}

ContentName content_name(size_t entry_number)
{
    ContentName content;
    (void)snprintf(content.name, sizeof content.name, "%zu", entry_number);
    return content;
}

bool fail_to_store(Error *error)
{
    return fail_errno(error, "cannot write to the image store");
}

static int create(int folder, const char *name)
{
    return openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

bool layer_add(LayerWriter *layer, LayerEntry entry, int *content, Error *error)
{
    if (!budget_take(layer->budget, &entry, error))
        return false;
    entry.path = arena_string(layer->arena, entry.path);
    entry.target = *entry.target ? arena_string(layer->arena, entry.target) : "";
    entry.mode &= KEPT_MODE;
    LIST_ADD(layer->arena, &layer->entries, entry);
    return entry.kind != ENTRY_FILE ||
           (*content = create(layer->folder, content_name(layer->entries.count - 1).name)) >= 0 || fail_to_store(error);
}

bool layer_end_file(LayerWriter *layer, int *content, Error *error)
{
    const LayerEntry *entry = &layer->entries.items[layer->entries.count - 1];
    return (fchmod(*content, entry->mode) == 0 &&
            futimens(*content, (struct timespec[]){entry->time, entry->time}) == 0 && close(fd_take(content)) == 0) ||
           fail_to_store(error);
}

bool layer_finish(LayerWriter *layer, Text *list, Error *error)
{
    Builder text = {.arena = layer->arena};
    FOR_EACH (entry, layer->entries) {
        char head[96];
        (void)snprintf(head, sizeof head, "%c %o %jd %ld %" PRIu64, (char)entry->kind, entry->mode,
                       (intmax_t)entry->time.tv_sec, entry->time.tv_nsec, entry->size);
        const char *strings[] = {head, entry->path, entry->target};
        for (size_t index = 0; index < COUNT_OF(strings); index++)
            builder_add(&text, (Text){strings[index], strlen(strings[index]) + 1});
    }
    *list = builder_text(&text);
    SCOPED_FD file = create(layer->folder, LIST_FILE);
    return (file >= 0 && write_all(file, *list) && close(fd_take(&file)) == 0) || fail_to_store(error);
}

static const char *take_string(Text *rest)
{
    const char *string = rest->start;
    const char *end = memchr(string, '\0', rest->length);
    if (end)
        *rest = text_between(end + 1, text_end(*rest));
    return end ? string : NULL;
}

static bool take_entry(Text *rest, LayerEntry *entry)
{
    const char *head = take_string(rest);
    char *next = NULL;
    entry->path = take_string(rest);
    entry->target = take_string(rest);
    if (!head || !entry->path || !entry->target || !is_one_of(*head, "fdlhpxwo"))
        return false;
    entry->kind = (EntryKind)*head;
    entry->mode = (mode_t)strtoul(head + 1, &next, 8) & KEPT_MODE;
    entry->time.tv_sec = strtol(next, &next, 10);
    entry->time.tv_nsec = strtol(next, &next, 10);
    entry->size = strtoull(next, &next, 10);
    return !*next;
}

bool layer_read(Arena *arena, int folder, LayerEntries *entries)
{
    Text rest;
    if (!read_plain_file(arena, folder, LIST_FILE, LIST_BYTES_MAX, &rest))
        return false;
    for (LayerEntry entry; rest.length; LIST_ADD(arena, entries, entry))
        if (entries->count == IMAGE_ENTRIES_MAX || !take_entry(&rest, &entry)) {
            errno = EBADMSG;
            return false;
        }
    return true;
}
