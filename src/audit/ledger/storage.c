#include "audit/ledger/storage.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

/* The numbers are those that the kernel's headers lack. */
static const struct {
    uint32_t magic;
    const char *name;
} REMOTE[] = {
    {NFS_SUPER_MAGIC, "NFS"},   {SMB_SUPER_MAGIC, "SMB"}, {CIFS_SUPER_MAGIC, "SMB"},    {SMB2_SUPER_MAGIC, "SMB"},
    {V9FS_MAGIC, "9P"},         {AFS_SUPER_MAGIC, "AFS"}, {AFS_FS_MAGIC, "AFS"},        {CEPH_SUPER_MAGIC, "Ceph"},
    {CODA_SUPER_MAGIC, "Coda"}, {NCP_SUPER_MAGIC, "NCP"}, {OCFS2_SUPER_MAGIC, "OCFS2"}, {0x01161970, "GFS2"},
    {0x0BD00BD0, "Lustre"},     {0x47504653, "GPFS"},     {0x19830326, "BeeGFS"},       {0x20030528, "OrangeFS"},
    {0xAAD7AAEA, "PanFS"},      {0x786F4256, "vboxsf"},   {0x7C7C6673, "prl_fs"},
};

/* FUSE serves sshfs, object stores and the shared folders of virtual machines as well as these. */
static const char LOCAL_FUSE[] =
    "fuseblk fuse.fuse-overlayfs fuse.bindfs fuse.mergerfs fuse.gocryptfs fuse.encfs fuse.cryfs";

/* A line is "id parent major:minor ... - type ...". */
static const char *mount_type(Arena *arena, const char *path)
{
    struct stat status;
    Text rest = {0};
    if (stat(path, &status) != 0 || !read_file(arena, AT_FDCWD, "/proc/self/mountinfo", SIZE_MAX, &rest))
        return "fuse";
    const char *device = arena_format(arena, "%u:%u", major(status.st_dev), minor(status.st_dev));
    while (rest.length) {
        StringList words = list_split(arena, text_copy(arena, text_take_line(&rest)), " ");
        for (size_t index = 3; index + 1 < words.count && equal(words.items[2], device); index++)
            if (equal(words.items[index], "-"))
                return words.items[index + 1];
    }
    return "fuse";
}

/* NULL for a local one. */
static const char *remote_name(Arena *arena, const char *path, uint32_t magic)
{
    for (size_t index = 0; index < COUNT_OF(REMOTE); index++)
        if (REMOTE[index].magic == magic)
            return REMOTE[index].name;
    const char *type = magic == FUSE_SUPER_MAGIC ? mount_type(arena, path) : NULL;
    return type && !is_word_in(type, LOCAL_FUSE) ? type : NULL;
}

bool is_on_local_storage(const char *path, Error *error)
{
    SCOPED_ARENA arena = {0};
    struct statfs system;
    const char *nearest = path;
    int result = statfs(nearest, &system);
    if (result != 0 && errno == ENOENT)
        result = statfs(nearest = path_parent(&arena, path), &system);
    if (result != 0)
        return fail(error, "cannot open the ledger %s (%m); name another state folder with --state", path);
    const char *name = remote_name(&arena, nearest, (uint32_t)system.f_type);
    return !name || fail(error,
                         "the ledger %s is on a network file system (%s), where SQLite can lose records; name a local "
                         "folder with --state or JAILEXEC_STATE, and move any ledger.db and ledger.db-wal there",
                         path, name);
}
