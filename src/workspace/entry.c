#include "workspace/entry.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { CHUNK_BYTES = 16384, SENDFILE_BYTES = 1 << 30 };

bool owner_may(const struct stat *owner, const struct stat *entry, int rights)
{
    mode_t granted = entry->st_gid == owner->st_gid ? entry->st_mode >> 3 : entry->st_mode;
    return entry->st_uid == owner->st_uid || ((int)granted & rights) == rights;
}

bool owner_may_read(const struct stat *owner, const struct stat *entry)
{
    return owner_may(owner, entry, S_ISDIR(entry->st_mode) ? R_OK | X_OK : R_OK);
}

int entry_parent(Arena *arena, int root, const char *path)
{
    return open_beneath(root, path_parent(arena, path), O_PATH | O_DIRECTORY);
}

bool entry_status(Arena *arena, int root, const char *path, struct stat *status)
{
    SCOPED_FD parent = entry_parent(arena, root, path);
    return parent >= 0 && fstatat(parent, path_name(path), status, AT_SYMLINK_NOFOLLOW) == 0;
}

static const char *link_target(Arena *arena, int root, const char *path)
{
    SCOPED_FD parent = entry_parent(arena, root, path);
    return parent < 0 ? NULL : read_link(arena, parent, path_name(path));
}

bool entry_content(Arena *arena, int root, const char *path, Text *content)
{
    const char *target = link_target(arena, root, path);
    if (target) {
        *content = text_of(target);
        return true;
    }
    SCOPED_FD file = tree_open(root, path);
    return file >= 0 && read_all(arena, file, SIZE_MAX, content);
}

const char *hash_of(Arena *arena, Text bytes)
{
    unsigned char digest[crypto_generichash_BYTES];
    char hex[2 * sizeof digest + 1];
    /* It fails only for a length of digest that it does not have. */
    (void)crypto_generichash(digest, sizeof digest, (const unsigned char *)bytes.start, bytes.length, NULL, 0);
    return arena_string(arena, sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}

static bool hash_content(Arena *arena, int root, const char *path, mode_t mode, crypto_generichash_state *hash)
{
    if (S_ISLNK(mode)) {
        const char *target = link_target(arena, root, path);
        return target && crypto_generichash_update(hash, (const unsigned char *)target, strlen(target)) == 0;
    }
    SCOPED_FD file = tree_open(root, path);
    unsigned char chunk[CHUNK_BYTES];
    ssize_t count = -1;
    while (file >= 0 && (count = read(file, chunk, sizeof chunk)) > 0)
        if (crypto_generichash_update(hash, chunk, (size_t)count) != 0)
            return false;
    return count == 0;
}

const char *entry_fingerprint(Arena *arena, int root, const char *path)
{
    struct stat status;
    if (!entry_status(arena, root, path, &status))
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? ABSENT : NULL;
    if (S_ISCHR(status.st_mode) && status.st_rdev == 0)
        return ABSENT;
    /* No file is ever given the setuid or setgid bit, so they do not count. */
    mode_t mode = status.st_mode & ~(mode_t)(S_ISDIR(status.st_mode) ? 0 : S_ISUID | S_ISGID);
    if (!S_ISREG(mode) && !S_ISLNK(mode))
        return arena_format(arena, "%o", mode);

    crypto_generichash_state hash;
    unsigned char digest[crypto_generichash_BYTES];
    char hex[2 * sizeof digest + 1];
    if (crypto_generichash_init(&hash, NULL, 0, sizeof digest) != 0 || !hash_content(arena, root, path, mode, &hash) ||
        crypto_generichash_final(&hash, digest, sizeof digest) != 0)
        return NULL;
    return arena_format(arena, "%o %s", mode, sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}

mode_t fingerprint_mode(const char *fingerprint)
{
    return (mode_t)strtoul(fingerprint, NULL, 8);
}

static bool copy_bytes(int root, const char *path, int folder, const char *name)
{
    SCOPED_FD from = tree_open(root, path);
    SCOPED_FD to = from < 0 ? -1 : openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t count = -1;
    while (to >= 0 && (count = sendfile(to, from, NULL, SENDFILE_BYTES)) > 0)
        continue;
    return count == 0;
}

static bool make_like(Arena *arena, int root, const char *path, mode_t type, int folder, const char *name)
{
    if (S_ISREG(type))
        return copy_bytes(root, path, folder, name);
    if (S_ISDIR(type))
        return mkdirat(folder, name, 0700) == 0;
    if (S_ISFIFO(type))
        return mkfifoat(folder, name, 0600) == 0;
    errno = ENOTSUP;
    const char *target = S_ISLNK(type) ? link_target(arena, root, path) : NULL;
    return target && symlinkat(target, folder, name) == 0;
}

bool entry_copy(Arena *arena, int root, const char *path, int folder, const char *name, mode_t mode,
                const struct stat *owner)
{
    struct stat status;
    if (!entry_status(arena, root, path, &status) || !make_like(arena, root, path, status.st_mode, folder, name))
        return false;
    SCOPED_FD made = open_beneath(folder, name, O_PATH | O_NOFOLLOW);
    /* An ordinary user may give a file only to a group of their own. The owner goes first, as it clears setuid. */
    bool is_root = geteuid() == 0;
    return made >= 0 &&
           (fchownat(made, "", is_root ? owner->st_uid : (uid_t)-1, owner->st_gid, AT_EMPTY_PATH) == 0 ||
            (!is_root && errno == EPERM)) &&
           (S_ISLNK(status.st_mode) || chmod(fd_path(made).path, mode & ALLPERMS) == 0) &&
           utimensat(folder, name, (struct timespec[]){status.st_atim, status.st_mtim}, AT_SYMLINK_NOFOLLOW) == 0;
}

bool replace_file(int folder, const char *name, Text content)
{
    static const char unfinished[] = ".unfinished";
    SCOPED_FD file = openat(folder, unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    return file >= 0 && write_all(file, content) && fsync(file) == 0 && renameat(folder, unfinished, folder, name) == 0;
}

bool read_strings(Arena *arena, int folder, const char *name, StringList *strings)
{
    Text rest;
    if (!read_file(arena, folder, name, SIZE_MAX, &rest))
        return false;
    for (; rest.length; rest = text_after(rest, strlen(rest.start) + 1))
        LIST_ADD(arena, strings, rest.start);
    return true;
}

bool write_strings(Arena *arena, int folder, const char *name, StringList strings)
{
    Builder content = {.arena = arena};
    FOR_EACH (string, strings)
        builder_add(&content, (Text){*string, strlen(*string) + 1});
    return replace_file(folder, name, builder_text(&content));
}
