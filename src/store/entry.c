#include "store/entry.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "base/user.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

const char *hash_of(Arena *arena, Text bytes)
{
    unsigned char digest[crypto_generichash_BYTES];
    char hex[2 * sizeof digest + 1];
    /* It fails only for a length of digest that it does not have. */
    (void)crypto_generichash(digest, sizeof digest, (const unsigned char *)bytes.start, bytes.length, NULL, 0);
    return arena_string(arena, sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
}

bool owner_may(const struct stat *owner, const struct stat *entry, int rights)
{
    mode_t granted = entry->st_gid == owner->st_gid ? entry->st_mode >> 3 : entry->st_mode;
    return entry->st_uid == owner->st_uid || ((int)granted & rights) == rights;
}

bool owner_may_read(const struct stat *owner, const struct stat *entry)
{
    return owner_may(owner, entry, S_ISDIR(entry->st_mode) ? R_OK | X_OK : R_OK);
}

static bool copy_range(int from, int to, off_t start, off_t end)
{
    ssize_t count = 1;
    if (lseek(to, start, SEEK_SET) < 0)
        return false;
    while (start < end && count > 0)
        count = sendfile(to, from, &start, (size_t)(end - start));
    return count >= 0;
}

static bool copy_data(int from, int to, off_t size)
{
    if (size && ioctl(to, FICLONE, from) == 0)
        return true;
    for (off_t start = 0, end = 0; end < size;) {
        start = lseek(from, end, SEEK_DATA);
        if (start < 0)
            return errno == ENXIO && ftruncate(to, size) == 0;
        end = lseek(from, start, SEEK_HOLE);
        if (end <= start || !copy_range(from, to, start, end))
            return false;
    }
    return true;
}

/*
 * A file system that has no attributes loses them, as with cp. So does an ACL that names an id which our user namespace
 * lacks. The overlay's own attributes never travel.
 */
static bool copy_open_attributes(int from, int to)
{
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];
    ssize_t length = flistxattr(from, names, sizeof names);
    if (length < 0)
        return errno == ENOTSUP;
    for (const char *key = names; key < names + length; key += strlen(key) + 1) {
        if ((!starts_with(key, "user.") && !starts_with(key, "system.posix_acl_")) || starts_with(key, "user.overlay."))
            continue;
        ssize_t size = fgetxattr(from, key, value, sizeof value);
        /* Setting an ACL changes the mode, and a user attribute needs the right to write. */
        if (size >= 0 && (fchmod(to, S_IRWXU) != 0 ||
                          (fsetxattr(to, key, value, (size_t)size, 0) != 0 && errno != ENOTSUP && errno != EINVAL)))
            return false;
    }
    return true;
}

bool copy_attributes(Spot from, Spot to)
{
    struct stat status;
    SCOPED_FD source = tree_open(from.folder, from.name);
    SCOPED_FD target = tree_open(to.folder, to.name);
    return source >= 0 && target >= 0 && fstat(target, &status) == 0 && copy_open_attributes(source, target) &&
           fchmod(target, status.st_mode & ALLPERMS) == 0;
}

static bool make_like(Spot from, Spot to, const struct stat *status)
{
    SCOPED_ARENA arena = {0};
    if (S_ISLNK(status->st_mode)) {
        const char *target = read_link(&arena, from.folder, from.name);
        return target && symlinkat(target, to.folder, to.name) == 0;
    }
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
        return mknodat(to.folder, to.name, (status->st_mode & S_IFMT) | 0600, 0) == 0;
    SCOPED_FD source = tree_open(from.folder, from.name);
    if (source < 0 || (S_ISDIR(status->st_mode) && mkdirat(to.folder, to.name, 0700) != 0))
        return false;
    SCOPED_FD target = S_ISDIR(status->st_mode)
                           ? open_beneath(to.folder, to.name, O_RDONLY | O_DIRECTORY)
                           : openat(to.folder, to.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return target >= 0 && (S_ISDIR(status->st_mode) || copy_data(source, target, status->st_size)) &&
           copy_open_attributes(source, target);
}

bool entry_copy(Spot from, Spot to, mode_t mode, const struct stat *owner)
{
    struct stat status;
    if (fstatat(from.folder, from.name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !make_like(from, to, &status))
        return false;
    /* All whiteouts may be one inode. */
    if (S_ISCHR(status.st_mode))
        return true;
    SCOPED_FD made = open_beneath(to.folder, to.name, O_PATH | O_NOFOLLOW);
    /* An ordinary user may give a file only to a group of their own. The owner goes first, as it clears setuid. */
    bool is_root = file_user() == 0;
    return made >= 0 &&
           (fchownat(made, "", is_root ? owner->st_uid : (uid_t)-1, owner->st_gid, AT_EMPTY_PATH) == 0 ||
            (!is_root && (errno == EPERM || errno == EINVAL))) &&
           (S_ISLNK(status.st_mode) || chmod(fd_path(made).path, mode & ALLPERMS) == 0) &&
           utimensat(to.folder, to.name, (struct timespec[]){status.st_atim, status.st_mtim}, AT_SYMLINK_NOFOLLOW) == 0;
}

const char *inode_key(Arena *arena, const struct stat *status)
{
    return arena_format(arena, "%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

const char *link_recall(const LinkMemory *memory, const struct stat *status)
{
    SCOPED_ARENA arena = {0};
    return S_ISREG(status->st_mode) && status->st_nlink > 1 ? map_get(&memory->copies, inode_key(&arena, status))
                                                            : NULL;
}

void link_remember(LinkMemory *memory, const struct stat *status, const char *path)
{
    if (S_ISREG(status->st_mode) && status->st_nlink > 1)
        map_put(memory->arena, &memory->copies, inode_key(memory->arena, status), arena_string(memory->arena, path));
}

bool link_to_copy(Subtree *tree, LinkMemory *copies, const char *source, const char *target)
{
    struct stat status;
    SCOPED_FD from = subtree_parent(tree, source, X_OK);
    SCOPED_FD to = from < 0 ? -1 : subtree_parent(tree, target, W_OK);
    if (to < 0 || fstatat(from, path_name(source), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    const char *copy = link_recall(copies, &status);
    SCOPED_FD beside = copy ? subtree_parent(tree, copy, X_OK) : -1;
    if (beside >= 0 && linkat(beside, path_name(copy), to, path_name(target), 0) == 0)
        return true;
    link_remember(copies, &status, target);
    return entry_copy((Spot){from, path_name(source)}, (Spot){to, path_name(target)}, status.st_mode, &status);
}

#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

static bool get_opacity(int folder, bool *is_opaque)
{
    char value = 0;
    ssize_t length = getxattr(fd_path(folder).path, OPAQUE_ATTRIBUTE, &value, 1);
    *is_opaque = length == 1 && value == 'y';
    return length >= 0 || errno == ENODATA || errno == ENOTSUP || errno == ERANGE;
}

bool read_opacity(Spot folder, bool *is_opaque)
{
    struct stat status;
    SCOPED_FD fd = open_beneath(folder.folder, folder.name, O_PATH | O_DIRECTORY);
    if (fd < 0 || get_opacity(fd, is_opaque))
        return fd >= 0;
    if (errno != EACCES || fstat(fd, &status) != 0 || chmod(fd_path(fd).path, status.st_mode | S_IRUSR) != 0)
        return false;
    bool is_read = get_opacity(fd, is_opaque);
    return chmod(fd_path(fd).path, status.st_mode) == 0 && is_read;
}

static bool copy_opacity(Spot from, Spot to, mode_t mode)
{
    bool is_opaque = false;
    if (!read_opacity(from, &is_opaque))
        return false;
    SCOPED_FD made = is_opaque ? tree_open(to.folder, to.name) : -1;
    return !is_opaque || (made >= 0 && fchmod(made, S_IRWXU) == 0 &&
                          fsetxattr(made, OPAQUE_ATTRIBUTE, "y", 1, 0) == 0 && fchmod(made, mode & ALLPERMS) == 0);
}

typedef struct {
    Subtree target;
    LinkMemory links;
    bool is_upper;
    int failure;
} TreeCopy;

static bool copy_into(TreeCopy *copy, const TreeEntry *entry)
{
    const char *twin = link_recall(&copy->links, &entry->status);
    SCOPED_FD parent = subtree_parent(&copy->target, entry->path, W_OK);
    SCOPED_FD twins_parent = twin ? subtree_parent(&copy->target, twin, X_OK) : -1;
    if (parent < 0)
        return false;
    if (twin)
        return linkat(twins_parent, path_name(twin), parent, entry->name, 0) == 0;
    link_remember(&copy->links, &entry->status, entry->path);
    Spot from = {entry->folder, entry->name};
    Spot to = {parent, entry->name};
    mode_t mode = entry->status.st_mode;
    return entry_copy(from, to, mode, &entry->status) &&
           (!copy->is_upper || !S_ISDIR(mode) || copy_opacity(from, to, mode));
}

static TreeStep visit_to_copy(const TreeEntry *entry, void *context)
{
    TreeCopy *copy = context;
    if (copy_into(copy, entry))
        return TREE_ENTER;
    copy->failure = errno;
    return TREE_STOP;
}

static bool copy_all(Spot from, Spot to, bool is_upper)
{
    SCOPED_ARENA arena = {0};
    struct stat status;
    if (fstatat(from.folder, from.name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !entry_copy(from, to, status.st_mode, &status))
        return false;
    if (!S_ISDIR(status.st_mode))
        return true;
    SCOPED_FD source = open_beneath(from.folder, from.name, O_PATH | O_DIRECTORY);
    SCOPED_FD target = open_beneath(to.folder, to.name, O_PATH | O_DIRECTORY);
    TreeCopy copy = {{&arena, target}, {&arena}, is_upper};
    bool is_copied = source >= 0 && target >= 0 && tree_walk(source, visit_to_copy, &copy);
    int cause = copy.failure ? copy.failure : errno;
    bool is_locked = subtree_relock(&copy.target);
    errno = is_copied ? errno : cause;
    return is_copied && is_locked;
}

bool copy_tree(Spot from, Spot to)
{
    return copy_all(from, to, false);
}

bool copy_upper_tree(Spot from, Spot to)
{
    return copy_all(from, to, true);
}

static bool write_then_rename(int folder, const char *name, Text content, bool syncs)
{
    SCOPED_ARENA arena = {0};
    const char *unfinished = arena_format(&arena, ".unfinished-%s", name);
    SCOPED_FD file =
        openat(folder, unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    return file >= 0 && write_all(file, content) && (!syncs || fsync(file) == 0) &&
           renameat(folder, unfinished, folder, name) == 0;
}

bool replace_file(int folder, const char *name, Text content)
{
    return write_then_rename(folder, name, content, true);
}

bool read_plain_file(Arena *arena, int folder, const char *name, size_t limit, Text *content)
{
    SCOPED_FD file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return file >= 0 && read_all(arena, file, limit, content);
}

bool read_strings(Arena *arena, int folder, const char *name, StringList *strings)
{
    Text rest;
    if (!read_plain_file(arena, folder, name, SIZE_MAX, &rest))
        return false;
    for (; rest.length; rest = text_after(rest, strlen(rest.start) + 1))
        LIST_ADD(arena, strings, rest.start);
    return true;
}

static Text pack_strings(Arena *arena, StringList strings)
{
    Builder content = {.arena = arena};
    FOR_EACH (string, strings)
        builder_add(&content, (Text){*string, strlen(*string) + 1});
    return builder_text(&content);
}

static bool store_strings(Arena *arena, int folder, const char *name, StringList strings, bool syncs)
{
    Text content = pack_strings(arena, strings);
    Text stored;
    return (read_plain_file(arena, folder, name, content.length, &stored) && stored.length == content.length &&
            memcmp(stored.start, content.start, content.length) == 0) ||
           write_then_rename(folder, name, content, syncs);
}

bool write_strings(Arena *arena, int folder, const char *name, StringList strings)
{
    return store_strings(arena, folder, name, strings, true);
}

bool write_strings_unsynced(Arena *arena, int folder, const char *name, StringList strings)
{
    return store_strings(arena, folder, name, strings, false);
}

const char *folder_identity(Arena *arena, const char *path)
{
    struct statx status = {0};
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status) != 0)
        return "";
    return arena_format(arena, "%llu %lld.%u", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}
