#include "workspace/git.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX_BYTES_MAX (256 * MIB)

/* See gitformat-index(5). An entry is its stat data, a hash, flags, and the path. */
enum {
    HEADER_BYTES = 12,
    STAT_BYTES = 40,
    SHA1_BYTES = 20,
    SHA256_BYTES = 32,
    EXTENDED_FLAG = 0x40,
    COMPRESSED_VERSION = 4
};

static bool read_plain_file(Arena *arena, const char *folder, const char *name, size_t limit, Text *content)
{
    struct stat status;
    SCOPED_FD file = open(path_resolve(arena, folder, name), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    return file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && read_all(arena, file, limit, content);
}

const char *git_work_tree(Arena *arena, const char *path, const char *top)
{
    for (const char *folder = path; !equal(folder, top) && !equal(folder, "/");) {
        folder = path_parent(arena, folder);
        if (access(path_resolve(arena, folder, ".git"), F_OK) == 0)
            return folder;
    }
    return NULL;
}

static const char *linked_folder(Arena *arena, const char *work_tree)
{
    static const char label[] = "gitdir: ";
    Text content;
    if (!read_plain_file(arena, work_tree, ".git", 4 * KIB, &content) || !text_starts_with(content, label))
        return NULL;
    return path_resolve(arena, work_tree, text_copy(arena, text_trim(text_after(content, strlen(label)))));
}

const char *git_common_folder(Arena *arena, const char *work_tree)
{
    const char *own = linked_folder(arena, work_tree);
    Text common;
    if (own && read_plain_file(arena, own, "commondir", 4 * KIB, &common))
        return path_resolve(arena, own, text_copy(arena, text_trim(common)));
    return own;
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

static bool index_holds(Arena *arena, Text index, size_t hash_bytes, const char *wanted)
{
    if (index.length < HEADER_BYTES || !text_starts_with(index, "DIRC"))
        return false;
    const unsigned char *header = (const unsigned char *)index.start;
    bool is_compressed = header[7] == COMPRESSED_VERSION;
    size_t count = (size_t)header[8] << 24 | (size_t)header[9] << 16 | (size_t)header[10] << 8 | header[11];
    size_t fixed = STAT_BYTES + hash_bytes + 2;
    Builder path = {.arena = arena};
    for (Text rest = text_after(index, HEADER_BYTES); count-- && rest.length > fixed;) {
        /* An entry that was never read from a file, as "update-index --cacheinfo" makes it, has no time. */
        bool is_from_file = memcmp(rest.start, "\0\0\0\0", 4) != 0;
        size_t skipped = fixed + (rest.start[fixed - 2] & EXTENDED_FLAG ? 2 : 0);
        rest = text_after(rest, skipped);
        size_t dropped = is_compressed ? take_varint(&rest) : path.length;
        size_t length = strnlen(rest.start, rest.length);
        path.length -= dropped < path.length ? dropped : path.length;
        builder_add(&path, (Text){rest.start, length});
        if (is_from_file && path_within(path.bytes, wanted))
            return true;
        rest = text_after(rest, length + (is_compressed ? 1 : 8 - (skipped + length) % 8));
    }
    return false;
}

/* The index does not say which hash it uses, and read with the wrong one it holds no real path. */
bool git_index_holds(Text index, const char *path)
{
    SCOPED_ARENA arena = {0};
    return index_holds(&arena, index, SHA1_BYTES, path) || index_holds(&arena, index, SHA256_BYTES, path);
}

bool git_tracks(Arena *arena, const char *work_tree, const char *path)
{
    SCOPED_ARENA scratch = {0};
    const char *linked = linked_folder(arena, work_tree);
    Text index;
    return read_plain_file(&scratch, linked ? linked : path_resolve(arena, work_tree, ".git"), "index", INDEX_BYTES_MAX,
                           &index) &&
           git_index_holds(index, path_below(path, work_tree));
}

const char *git_ignore_line(Arena *arena, const char *work_tree, const char *path)
{
    Builder line = {.arena = arena};
    builder_add_char(&line, '/');
    for (const char *at = path_below(path, work_tree); *at; at++) {
        builder_add_string(&line, is_one_of(*at, "*?[\\ ") ? "\\" : "");
        builder_add_char(&line, (char)(is_one_of(*at, "\r\n") ? '?' : *at));
    }
    builder_add_char(&line, '\n');
    return line.bytes;
}
