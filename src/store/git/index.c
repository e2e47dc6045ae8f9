#include "store/git/index.h"

#include "base/path.h"

#include <sha1.h>
#include <sodium.h>
#include <stdint.h>

/* An entry is its stat data, an object id, flags, and the path. */
enum {
    HEADER_BYTES = 12,
    STAT_BYTES = 40,
    MODE_OFFSET = 24,
    FLAG_BYTES = 2,
    EXTENDED_FLAG = 0x4000,
    LENGTH_MASK = 0xFFF,
    ALIGNMENT = 8,
    SKIP_WORK_TREE_FLAG = 0x4000, /* among the extended ones */
    EXTENDED_VERSION = 3,
    COMPRESSED_VERSION = 4,
    TYPE_MASK = 0170000,
    SUBMODULE_TYPE = 0160000,
    FOLDER_TYPE = 0040000,
    WORD_BYTES = 4,
    EXTENSION_HEADER_BYTES = 8,
};

typedef struct {
    Text index;
    size_t id_bytes;
    IndexVisitor *visit;
    void *context;
    size_t bytes_left; /* blocks may overlap, so only this bounds the work */
} Reader;

static size_t big_endian(const char *bytes, size_t count)
{
    size_t number = 0;
    while (count--)
        number = number << 8 | (unsigned char)*bytes++;
    return number;
}

static size_t take_varint(Text *rest)
{
    size_t number = 0;
    for (unsigned char byte = 0x80, count = 0; byte & 0x80 && rest->length && count < sizeof number; count++) {
        byte = (unsigned char)*rest->start;
        number = ((number + (count > 0)) << 7) | (byte & 0x7F);
        *rest = text_after(*rest, 1);
    }
    return number;
}

/* The word at an offset, or 0 past the end. */
static size_t word_at(Text text, size_t offset)
{
    return text_after(text, offset).length < WORD_BYTES ? 0 : big_endian(text.start + offset, WORD_BYTES);
}

/* Returns what follows the entries; nothing if they are cut short. */
static Text visit_entries(Reader *reader, size_t offset, size_t count)
{
    SCOPED_ARENA arena = {0};
    bool is_compressed = word_at(reader->index, WORD_BYTES) == COMPRESSED_VERSION;
    size_t fixed = STAT_BYTES + reader->id_bytes + FLAG_BYTES;
    Builder path = {.arena = &arena};
    Text rest = text_after(reader->index, offset);
    for (; count && rest.length > fixed + FLAG_BYTES && reader->bytes_left; count--) {
        size_t type = word_at(rest, MODE_OFFSET) & TYPE_MASK;
        IndexEntry entry = {.is_submodule = type == SUBMODULE_TYPE,
                            .is_folder = type == FOLDER_TYPE,
                            .object_id = {rest.start + STAT_BYTES, reader->id_bytes}};
        size_t flags = big_endian(rest.start + fixed - FLAG_BYTES, FLAG_BYTES);
        size_t skipped = fixed + (flags & EXTENDED_FLAG ? FLAG_BYTES : 0);
        entry.mode = (Text){rest.start + MODE_OFFSET, WORD_BYTES};
        entry.flags = text_between(text_end(entry.object_id), rest.start + skipped);
        rest = text_after(rest, skipped);
        size_t dropped = is_compressed ? take_varint(&rest) : path.length;
        path.length -= dropped < path.length ? dropped : path.length;
        /* Git trusts the length in the flags where it fits there, and copies one more byte, NUL or not. */
        size_t stated = flags & LENGTH_MASK;
        size_t copied = 1 + (stated == LENGTH_MASK ? strnlen(rest.start, rest.length) : stated - path.length);
        size_t work = skipped + (copied <= rest.length + 1 ? copied : 0);
        reader->bytes_left -= work < reader->bytes_left ? work : reader->bytes_left;
        if (copied > rest.length)
            break;
        builder_add(&path, (Text){rest.start, copied});
        entry.path = builder_string(&path);
        reader->visit(&entry, reader->context);
        path.length--;
        rest = text_after(rest, copied + (is_compressed ? 0 : -(skipped + copied) % ALIGNMENT));
    }
    return count ? text_of("") : rest;
}

/* The "index entry offset table", which git finds through the "end of index entry" extension. May be empty. */
static Text offset_table(const Reader *reader)
{
    size_t tail = EXTENSION_HEADER_BYTES + WORD_BYTES + SHA1_DIGEST_LENGTH + reader->id_bytes;
    Text end = text_after(reader->index, reader->index.length - tail);
    Text rest = text_after(reader->index,
                           text_starts_with(end, "EOIE") ? word_at(end, EXTENSION_HEADER_BYTES) : reader->index.length);
    while (rest.length && !text_starts_with(rest, "IEOT"))
        rest = text_after(rest, EXTENSION_HEADER_BYTES + word_at(rest, WORD_BYTES));
    size_t size = word_at(rest, WORD_BYTES);
    rest = text_after(rest, EXTENSION_HEADER_BYTES);
    return (Text){rest.start, size < rest.length ? size : rest.length};
}

/* With several threads git reads the blocks that the table lists, and they need not be the entries at the start. */
static bool visit_all(Reader *reader)
{
    reader->bytes_left = SIZE_MAX;
    visit_entries(reader, HEADER_BYTES, word_at(reader->index, HEADER_BYTES - WORD_BYTES));
    reader->bytes_left = 2 * reader->index.length;
    Text blocks = text_after(offset_table(reader), WORD_BYTES);
    for (; blocks.length; blocks = text_after(blocks, 2 * WORD_BYTES))
        visit_entries(reader, word_at(blocks, 0), word_at(blocks, WORD_BYTES));
    return reader->bytes_left;
}

bool git_index_visit(Text index, IndexVisitor *visit, void *context)
{
    return index.length < HEADER_BYTES || !text_starts_with(index, "DIRC") ||
           (visit_all(&(Reader){index, SHA1_DIGEST_LENGTH, visit, context}) &&
            visit_all(&(Reader){index, crypto_hash_sha256_BYTES, visit, context}));
}

typedef struct {
    Arena *arena;
    GitIndex *index;
    size_t bytes;
} Collector;

static void collect_entry(const IndexEntry *entry, void *context)
{
    Collector *collector = context;
    if (collector->bytes > GIT_INDEX_BYTES_MAX)
        return;
    collector->bytes += entry->mode.length + entry->object_id.length + entry->flags.length + strlen(entry->path) + 1;
    IndexEntry copy = *entry;
    copy.path = arena_string(collector->arena, entry->path);
    LIST_ADD(collector->arena, &collector->index->entries, copy);
}

/* An extension is a name, a length and its data. One whose name starts with a capital is only a cache or a note. */
static bool read_extensions(Text rest, GitIndex *index)
{
    while (rest.length >= EXTENSION_HEADER_BYTES + index->id_bytes) {
        Text after = text_after(rest, EXTENSION_HEADER_BYTES + word_at(rest, WORD_BYTES));
        if (text_starts_with(rest, "link"))
            index->link = text_between(rest.start + EXTENSION_HEADER_BYTES, after.start);
        else if ((*rest.start < 'A' || *rest.start > 'Z') && !text_starts_with(rest, "sdir"))
            return false;
        rest = after;
    }
    return rest.length == index->id_bytes;
}

bool git_index_parse(Arena *arena, Text file, GitIndex *index)
{
    static const size_t sizes[] = {SHA1_DIGEST_LENGTH, crypto_hash_sha256_BYTES};
    for (size_t size = 0; size < COUNT_OF(sizes) && text_starts_with(file, "DIRC"); size++) {
        *index = (GitIndex){.id_bytes = sizes[size]};
        Collector collector = {arena, index};
        Text rest = visit_entries(&(Reader){file, sizes[size], collect_entry, &collector, SIZE_MAX}, HEADER_BYTES,
                                  word_at(file, HEADER_BYTES - WORD_BYTES));
        if (collector.bytes <= GIT_INDEX_BYTES_MAX && read_extensions(rest, index))
            return true;
    }
    return false;
}

Text git_index_staged(Arena *arena, const GitIndex *index)
{
    Builder staged = {.arena = arena};
    FOR_EACH (entry, index->entries) {
        builder_add(&staged, entry->mode);
        builder_add(&staged, entry->object_id);
        builder_add(&staged, entry->flags);
        builder_add(&staged, (Text){entry->path, strlen(entry->path) + 1});
    }
    return builder_text(&staged);
}

static void add_big_endian(Builder *file, size_t number, size_t count)
{
    while (count--)
        builder_add_char(file, (char)(number >> (8 * count)));
}

static void add_entry(Builder *file, const IndexEntry *entry, bool is_absent)
{
    size_t start = file->length;
    size_t length = strlen(entry->path);
    size_t flags = big_endian(entry->flags.start, FLAG_BYTES) & ~(size_t)LENGTH_MASK;
    size_t more = big_endian(entry->flags.start + FLAG_BYTES, entry->flags.length - FLAG_BYTES);
    builder_add(file, text_between(entry->mode.start - MODE_OFFSET, text_end(entry->object_id)));
    add_big_endian(file, flags | EXTENDED_FLAG | (length < LENGTH_MASK ? length : LENGTH_MASK), FLAG_BYTES);
    add_big_endian(file, more | (is_absent ? SKIP_WORK_TREE_FLAG : 0), FLAG_BYTES);
    builder_add(file, (Text){entry->path, length + 1});
    while ((file->length - start) % ALIGNMENT)
        builder_add_char(file, '\0');
}

static Text digest_of(Arena *arena, Text header, Text content, size_t id_bytes)
{
    unsigned char *id = arena_alloc(arena, crypto_hash_sha256_BYTES, 1);
    if (id_bytes == SHA1_DIGEST_LENGTH) {
        SHA1_CTX state;
        SHA1Init(&state);
        SHA1Update(&state, (const uint8_t *)header.start, header.length);
        SHA1Update(&state, (const uint8_t *)content.start, content.length);
        SHA1Final(id, &state);
        return (Text){(const char *)id, SHA1_DIGEST_LENGTH};
    }
    crypto_hash_sha256_state state;
    bool is_hashed = crypto_hash_sha256_init(&state) == 0 &&
                     crypto_hash_sha256_update(&state, (const unsigned char *)header.start, header.length) == 0 &&
                     crypto_hash_sha256_update(&state, (const unsigned char *)content.start, content.length) == 0 &&
                     crypto_hash_sha256_final(&state, id) == 0;
    return (Text){(const char *)id, is_hashed ? crypto_hash_sha256_BYTES : 0};
}

Text git_index_narrowed(Arena *arena, const GitIndex *index, const char *folder)
{
    Builder file = {.arena = arena};
    bool is_sparse = false;
    builder_add_string(&file, "DIRC");
    add_big_endian(&file, EXTENDED_VERSION, WORD_BYTES);
    add_big_endian(&file, index->entries.count, WORD_BYTES);
    FOR_EACH (entry, index->entries) {
        add_entry(&file, entry, entry->is_submodule || (*folder && !path_within(entry->path, folder)));
        is_sparse = is_sparse || entry->is_folder;
    }
    if (is_sparse) {
        builder_add_string(&file, "sdir");
        add_big_endian(&file, 0, WORD_BYTES);
    }
    builder_add(&file, digest_of(arena, text_of(""), builder_text(&file), index->id_bytes));
    return builder_text(&file);
}

Text git_id_of(Arena *arena, Text content, size_t id_bytes)
{
    const char *header = arena_format(arena, "blob %zu", content.length);
    return digest_of(arena, (Text){header, strlen(header) + 1}, content, id_bytes);
}
