#include "git/index.h"

#include <sha1.h>
#include <sodium.h>

/* An entry is its stat data, an object id, flags, and the path. */
enum {
    HEADER_BYTES = 12,
    STAT_BYTES = 40,
    MODE_OFFSET = 24,
    FLAG_BYTES = 2,
    EXTENDED_FLAG = 0x4000,
    LENGTH_MASK = 0xFFF,
    ALIGNMENT = 8,
    COMPRESSED_VERSION = 4,
    TYPE_MASK = 0170000,
    SUBMODULE_TYPE = 0160000,
};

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

/* Returns what follows the entries; nothing if they are cut short. */
static Text visit_entries(Text index, size_t id_bytes, IndexVisitor *visit, void *context)
{
    SCOPED_ARENA arena = {0};
    bool is_compressed = big_endian(index.start + 4, 4) == COMPRESSED_VERSION;
    size_t count = big_endian(index.start + 8, 4);
    size_t fixed = STAT_BYTES + id_bytes + FLAG_BYTES;
    Builder path = {.arena = &arena};
    Text rest = text_after(index, HEADER_BYTES);
    for (; count && rest.length > fixed + FLAG_BYTES; count--) {
        IndexEntry entry = {.is_submodule = (big_endian(rest.start + MODE_OFFSET, 4) & TYPE_MASK) == SUBMODULE_TYPE,
                            .object_id = {rest.start + STAT_BYTES, id_bytes}};
        size_t flags = big_endian(rest.start + fixed - FLAG_BYTES, FLAG_BYTES);
        size_t skipped = fixed + (flags & EXTENDED_FLAG ? FLAG_BYTES : 0);
        entry.mode = (Text){rest.start + MODE_OFFSET, 4};
        entry.flags = text_between(text_end(entry.object_id), rest.start + skipped);
        rest = text_after(rest, skipped);
        size_t dropped = is_compressed ? take_varint(&rest) : path.length;
        path.length -= dropped < path.length ? dropped : path.length;
        /* Like git, go by the length in the flags where it fits there, wherever the NUL is. */
        size_t stated = flags & LENGTH_MASK;
        size_t length = stated == LENGTH_MASK ? strnlen(rest.start, rest.length) : stated - path.length;
        if (length >= rest.length)
            return text_of("");
        builder_add(&path, (Text){rest.start, length});
        entry.path = builder_string(&path);
        visit(&entry, context);
        rest = text_after(rest, length + (is_compressed ? 1 : ALIGNMENT - (skipped + length) % ALIGNMENT));
    }
    return count ? text_of("") : rest;
}

void git_index_visit(Text index, IndexVisitor *visit, void *context)
{
    if (index.length < HEADER_BYTES || !text_starts_with(index, "DIRC"))
        return;
    visit_entries(index, SHA1_DIGEST_LENGTH, visit, context);
    visit_entries(index, crypto_hash_sha256_BYTES, visit, context);
}

static void add_staged(const IndexEntry *entry, void *context)
{
    Builder *staged = context;
    if (staged->length > GIT_INDEX_BYTES_MAX)
        return;
    builder_add(staged, entry->mode);
    builder_add(staged, entry->object_id);
    builder_add(staged, entry->flags);
    builder_add(staged, (Text){entry->path, strlen(entry->path) + 1});
}

/* An extension is a name, a length and its data. One whose name starts with a capital is only a cache or a note. */
static bool holds_only_optional_extensions(Text rest, size_t id_bytes)
{
    enum { NAME_BYTES = 4, HEAD_BYTES = 8 };
    while (rest.length >= HEAD_BYTES + id_bytes) {
        if ((*rest.start < 'A' || *rest.start > 'Z') && !text_starts_with(rest, "sdir"))
            return false;
        rest = text_after(rest, HEAD_BYTES + big_endian(rest.start + NAME_BYTES, HEAD_BYTES - NAME_BYTES));
    }
    return rest.length == id_bytes;
}

bool git_index_staged(Arena *arena, Text index, Text *staged)
{
    static const size_t sizes[] = {SHA1_DIGEST_LENGTH, crypto_hash_sha256_BYTES};
    for (size_t size = 0; size < COUNT_OF(sizes) && index.length > HEADER_BYTES && text_starts_with(index, "DIRC");
         size++) {
        Builder entries = {.arena = arena};
        Text rest = visit_entries(index, sizes[size], add_staged, &entries);
        *staged = builder_text(&entries);
        if (entries.length <= GIT_INDEX_BYTES_MAX && holds_only_optional_extensions(rest, sizes[size]))
            return true;
    }
    return false;
}

bool git_id_is_of(Text object_id, Text content)
{
    SCOPED_ARENA arena = {0};
    Builder object = {.arena = &arena};
    unsigned char id[crypto_hash_sha256_BYTES];
    builder_format(&object, "blob %zu", content.length);
    builder_add_char(&object, '\0');
    builder_add(&object, content);
    if (object_id.length == SHA1_DIGEST_LENGTH) {
        SHA1_CTX state;
        SHA1Init(&state);
        SHA1Update(&state, (const uint8_t *)object.bytes, object.length);
        SHA1Final(id, &state);
    } else if (crypto_hash_sha256(id, (const unsigned char *)object.bytes, object.length) != 0) {
        return false;
    }
    return memcmp(id, object_id.start, object_id.length) == 0;
}
