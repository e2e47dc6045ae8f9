#include "store/image/tar.h"

#include "base/fd.h"
#include "store/image/limits.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <unistd.h>

#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_MARK ".wh..wh..opq"

typedef struct {
    struct archive *archive;
    Stream *stream;
    Text first;    /* block, until libarchive has taken it */
    uint64_t room; /* for what libarchive reads before it returns */
    bool has_stream_failed;
    bool has_end_marker;
    Error *error;
} TarReader;

/*
 * The static binary links this in place of iconv_open, which can load shared libraries. libarchive keeps the bytes of a
 * name that it cannot convert, and warns with EILSEQ.
 */
iconv_t refuse_conversion(const char *to, const char *from) __asm__("__wrap_iconv_open");
iconv_t refuse_conversion(const char *to, const char *from)
{
    (void)to, (void)from;
    errno = EINVAL;
    return (iconv_t)-1; // NOLINT(performance-no-int-to-ptr)
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **start)
{
    TarReader *reader = context;
    Text block = reader->first;
    (void)archive;
    reader->first.length = 0;
    if (reader->has_stream_failed || (!block.length && !stream_read(reader->stream, &block, reader->error))) {
        reader->has_stream_failed = true;
        return -1;
    }
    if (block.length > reader->room) {
        error_set(reader->error, "the header of an entry is larger than %" PRIu64 " MiB", IMAGE_HEADER_BYTES_MAX / MIB);
        reader->has_stream_failed = true;
        return -1;
    }
    reader->room -= block.length;
    *start = block.start;
    return (la_ssize_t)block.length;
}

static bool fail_to_read(const TarReader *reader)
{
    const char *cause = archive_error_string(reader->archive);
    return !reader->has_stream_failed &&
           fail(reader->error, "it is not a tar, or a damaged one: %s", cause ? cause : "an entry makes no sense");
}

static EntryKind kind_of(struct archive_entry *header)
{
    if (archive_entry_hardlink(header))
        return ENTRY_HARD_LINK;
    switch (archive_entry_filetype(header)) {
    case AE_IFREG:
        return ENTRY_FILE;
    case AE_IFDIR:
        return ENTRY_FOLDER;
    case AE_IFLNK:
        return ENTRY_SYMLINK;
    case AE_IFIFO:
        return ENTRY_FIFO;
    default:
        return ENTRY_LEFT_OUT;
    }
}

static bool read_whiteout(Arena *arena, LayerEntry *entry, Error *error)
{
    char *path = arena_string(arena, entry->path);
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        path[--length] = '\0';
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (!starts_with(name, WHITEOUT_PREFIX))
        return true;
    bool is_opaque = equal(name, OPAQUE_MARK);
    const char *hidden = is_opaque ? "" : name + strlen(WHITEOUT_PREFIX);
    if (!is_opaque && (!*hidden || equal(hidden, ".") || equal(hidden, "..")))
        return fail(error, "the whiteout '%.200s' names no file", path);
    *entry = (LayerEntry){is_opaque ? ENTRY_OPAQUE : ENTRY_WHITEOUT,
                          arena_format(arena, "%.*s%s", (int)(name - path), path, hidden), ""};
    return true;
}

/* A sparse file comes as blocks with gaps. */
static bool copy_content(const TarReader *reader, int file, uint64_t size)
{
    uint64_t end = 0;
    for (;;) {
        const void *start = NULL;
        size_t length = 0;
        la_int64_t offset = 0;
        int result = archive_read_data_block(reader->archive, &start, &length, &offset);
        if (result == ARCHIVE_EOF)
            return end == size || ftruncate(file, (off_t)size) == 0 || fail_to_store(reader->error);
        if (result != ARCHIVE_OK || (uint64_t)offset > size || length > size - (uint64_t)offset)
            return fail_to_read(reader);
        if (!length)
            continue;
        if (((uint64_t)offset != end && lseek(file, offset, SEEK_SET) < 0) || !write_all(file, (Text){start, length}))
            return fail_to_store(reader->error);
        end = (uint64_t)offset + length;
    }
}

static bool add_entry(const TarReader *reader, LayerWriter *layer, struct archive_entry *header)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD content = -1;
    EntryKind kind = kind_of(header);
    LayerEntry entry = {kind,
                        archive_entry_pathname(header),
                        kind == ENTRY_HARD_LINK ? archive_entry_hardlink(header)
                        : kind == ENTRY_SYMLINK ? archive_entry_symlink(header)
                                                : "",
                        archive_entry_perm(header),
                        {archive_entry_mtime(header), archive_entry_mtime_nsec(header)},
                        kind == ENTRY_FILE ? (uint64_t)archive_entry_size(header) : 0};
    if (!entry.path || !entry.target)
        return fail_to_read(reader);
    if ((strstr(entry.path, WHITEOUT_PREFIX) && !read_whiteout(&arena, &entry, reader->error)) ||
        !layer_add(layer, entry, &content, reader->error))
        return false;
    return entry.kind != ENTRY_FILE ||
           (copy_content(reader, content, entry.size) && layer_end_file(layer, &content, reader->error));
}

static bool add_entries(TarReader *reader, LayerWriter *layer)
{
    if (archive_read_support_format_tar(reader->archive) != ARCHIVE_OK ||
        archive_read_open(reader->archive, reader, NULL, read_block, NULL) != ARCHIVE_OK)
        return fail_to_read(reader);
    for (;;) {
        struct archive_entry *header = NULL;
        /* libarchive keeps a sparse file's map in memory, however long it is. */
        reader->room = IMAGE_HEADER_BYTES_MAX;
        la_int64_t start = archive_filter_bytes(reader->archive, 0);
        int result = archive_read_next_header(reader->archive, &header);
        reader->room = UINT64_MAX;
        if (result == ARCHIVE_EOF) {
            /* libarchive gives the same result where the input just stops, but has then read no further. */
            reader->has_end_marker = archive_filter_bytes(reader->archive, 0) > start;
            return !reader->has_stream_failed;
        }
        if (result != ARCHIVE_OK && (result != ARCHIVE_WARN || archive_errno(reader->archive) != EILSEQ))
            return fail_to_read(reader);
        if (!add_entry(reader, layer, header))
            return false;
        if (archive_read_data_skip(reader->archive) != ARCHIVE_OK)
            return fail_to_read(reader);
    }
}

bool layer_from_tar(LayerWriter *layer, Stream *stream, StreamDigests *digests, bool *has_end_marker, Error *error)
{
    Text list;
    TarReader reader = {memory_or_exit(archive_read_new()), stream, .room = UINT64_MAX, .error = error};
    bool is_read = stream_read(stream, &reader.first, error) && (!reader.first.length || add_entries(&reader, layer));
    if (has_end_marker)
        *has_end_marker = reader.has_end_marker;
    /* A reader has nothing to flush. */
    (void)archive_read_free(reader.archive);
    return is_read && stream_finish(layer->arena, stream, digests, error) && layer_finish(layer, &list, error);
}
