#include "store/fingerprint.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/entry.h"
#include "store/git/paths.h"
#include "store/git/split.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_BYTES = 65536 };

bool is_whiteout(const struct stat *status)
{
    return S_ISCHR(status->st_mode) && status->st_rdev == 0;
}

const char *signature_of(Arena *arena, const struct stat *status)
{
    if (S_ISDIR(status->st_mode))
        return arena_format(arena, "%o %ju", status->st_mode, (uintmax_t)status->st_ino);
    return arena_format(arena, "%o %ju %jd %ld.%ld %ld.%ld", status->st_mode, (uintmax_t)status->st_ino,
                        (intmax_t)status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                        status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

static const char *finish_hash(Arena *arena, crypto_generichash_state *hash)
{
    unsigned char digest[crypto_generichash_BYTES];
    char hex[2 * sizeof digest + 1];
    return crypto_generichash_final(hash, digest, sizeof digest) == 0
               ? arena_string(arena, sodium_bin2hex(hex, sizeof hex, digest, sizeof digest))
               : NULL;
}

/* The start of the next block that is not all hole. */
static off_t next_data(int file, off_t offset)
{
    off_t data = lseek(file, offset, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? lseek(file, 0, SEEK_END) / BLOCK_BYTES * BLOCK_BYTES : offset;
    return data / BLOCK_BYTES * BLOCK_BYTES;
}

/*
 * A payload can make terabytes of holes at no cost, so they must cost nothing here. Whole blocks of zeros, holes or
 * not, are left out of the hash; a second hash then says where the other blocks lie.
 */
static const char *hash_file(Arena *arena, int file, bool skips_zeros)
{
    unsigned char block[BLOCK_BYTES];
    crypto_generichash_state content;
    crypto_generichash_state layout;
    bool has_skipped = false;
    if (crypto_generichash_init(&content, NULL, 0, crypto_generichash_BYTES) != 0 ||
        crypto_generichash_init(&layout, NULL, 0, crypto_generichash_BYTES) != 0)
        return NULL;
    for (off_t offset = 0;; offset += BLOCK_BYTES) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(file, block, sizeof block, offset));
        if (count < 0)
            return NULL;
        if (skips_zeros && count == BLOCK_BYTES && !*block && memcmp(block, block + 1, sizeof block - 1) == 0) {
            off_t data = next_data(file, offset);
            offset = data > offset ? data - BLOCK_BYTES : offset;
            has_skipped = true;
            continue;
        }
        if (crypto_generichash_update(&content, block, (size_t)count) != 0 ||
            crypto_generichash_update(&layout, (const unsigned char *)&offset, sizeof offset) != 0)
            return NULL;
        if (count < BLOCK_BYTES)
            break;
    }
    const char *hash = finish_hash(arena, &content);
    const char *places = has_skipped ? finish_hash(arena, &layout) : "";
    return hash && places ? arena_format(arena, "%s%s", hash, places) : NULL;
}

static bool join_beside(Subtree *tree, const char *path, const char *name, Arena *arena, GitIndex *index)
{
    Text shared;
    const char *folder = arena_copy(arena, path, (size_t)(path_name(path) - path));
    SCOPED_FD file = subtree_open(tree, arena_format(arena, "%s%s", folder, name));
    return file >= 0 && read_all(arena, file, GIT_INDEX_BYTES_MAX, &shared) && git_index_join(arena, index, shared);
}

/*
 * "git status" rewrites the index with fresh times. What it stages is the same, and so that is all that counts. The
 * shared part of a split index is named for its content, so the workspace's serves for any copy of the index.
 */
static const char *hash_index(Subtree *tree, const char *path, const char *original, int file)
{
    SCOPED_ARENA arena = {0};
    Text content;
    GitIndex index;
    if (!read_all(&arena, file, GIT_INDEX_BYTES_MAX, &content) || !git_index_parse(&arena, content, &index))
        return NULL;
    const char *shared = git_shared_index_name(&arena, &index);
    if (shared && !join_beside(tree, path, shared, &arena, &index) &&
        !join_beside(tree->workspace ? tree->workspace : tree, original, shared, &arena, &index))
        return NULL;
    return arena_format(tree->arena, "index %s", hash_of(&arena, git_index_staged(&arena, &index)));
}

static const char *hash_entry(Subtree *tree, const char *path, const char *original, const struct stat *status)
{
    const char *target = S_ISLNK(status->st_mode) ? subtree_link(tree, path) : NULL;
    if (S_ISLNK(status->st_mode))
        return target ? hash_of(tree->arena, text_of(target)) : NULL;
    SCOPED_FD file = subtree_open(tree, path);
    if (file < 0)
        return NULL;
    bool is_dense = status->st_blocks * S_BLKSIZE >= status->st_size / 2;
    const char *hash =
        original && git_path_is_index(original) && is_dense ? hash_index(tree, path, original, file) : NULL;
    return hash ? hash : hash_file(tree->arena, file, original);
}

const char *fingerprint_of(Subtree *tree, const char *path, const char *original)
{
    struct stat status;
    if (!subtree_status(tree, path, &status))
        return errno_means_absent() ? ABSENT : NULL;
    if (is_whiteout(&status))
        return ABSENT;
    /* No file is ever given the setuid or setgid bit, so they do not count. */
    mode_t mode = status.st_mode & ~(mode_t)(S_ISDIR(status.st_mode) ? 0 : S_ISUID | S_ISGID);
    if (!S_ISREG(mode) && !S_ISLNK(mode))
        return arena_format(tree->arena, "%o", mode);
    /* A large file is read once for all its names. The time of change is no part of the key, as each link moves it. */
    const char *key = original && status.st_nlink > 2 && status.st_size > BLOCK_BYTES
                          ? arena_format(tree->arena, "%ju %ju %jd %ld.%ld %d", (uintmax_t)status.st_dev,
                                         (uintmax_t)status.st_ino, (intmax_t)status.st_size, status.st_mtim.tv_sec,
                                         status.st_mtim.tv_nsec, git_path_is_index(original))
                          : NULL;
    const char *hash = key ? map_get(&tree->fingerprints, key) : NULL;
    hash = hash ? hash : hash_entry(tree, path, original, &status);
    if (key)
        map_put(tree->arena, &tree->fingerprints, key, (void *)hash);
    return hash ? arena_format(tree->arena, "%o %s", mode, hash) : NULL;
}

const char *plain_fingerprint_of(Subtree *tree, const char *path)
{
    return fingerprint_of(tree, path, NULL);
}

const char *unknown_fingerprint(Arena *arena, mode_t mode)
{
    return arena_format(arena, "%o ?", mode ? mode : S_IFREG | 0644);
}

mode_t fingerprint_mode(const char *fingerprint)
{
    return (mode_t)strtoul(fingerprint, NULL, 8);
}

bool have_same_content(const char *first, const char *second)
{
    return (fingerprint_mode(first) & S_IFMT) == (fingerprint_mode(second) & S_IFMT) &&
           equal(strchrnul(first, ' '), strchrnul(second, ' '));
}
