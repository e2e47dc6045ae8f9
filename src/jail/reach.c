#include "jail/reach.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "base/user.h"
#include "jail/capabilities.h"
#include "jail/identity.h"
#include "jail/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <linux/securebits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OVERRIDING_MODES \
    (CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_FSETID))

/* Landlock's version 2 lets files move between folders, and version 3 guards truncation. */
enum { LANDLOCK_MOVES = 2, LANDLOCK_TRUNCATES = 3, RIGHT_TO_TRUNCATE = 1 << 14 };

typedef struct {
    const char *path;
    bool is_writable;
    int fd;   /* on the host's own mount */
    int copy; /* of that mount, from the folder down */
} Folder;
typedef LIST_OF(Folder) Folders;

/* The folders whose descriptors stay open, for reach_open. */
static Folders on_host_mounts;

void code_reach(Codec *codec, Reach *reach)
{
    code_strings(codec, &reach->readable);
    code_strings(codec, &reach->writable);
    code_bool(codec, &reach->has_descriptor);
    if (reach->has_descriptor)
        code_fd(codec, &reach->descriptor);
    code_bool(codec, &reach->writes_descriptor);
    code_bool(codec, &reach->only_lists);
    code_bool(codec, &reach->sees_names);
    code_bool(codec, &reach->moves_across);
    code_bool(codec, &reach->ignores_modes);
    code_bool(codec, &reach->obeys_modes);
    code_bool(codec, &reach->has_namespaces);
    CODE_INTEGER(codec, reach->user);
    CODE_INTEGER(codec, reach->group);
}

/*
 * Chooses the id that root's process will take. If root may not change its id, or no other id is mapped, it stays root,
 * and still gives up its other capabilities.
 */
void reach_choose_user(Reach *reach, const char *folder)
{
    HostIdentity host;
    Error none;
    struct stat owner;
    if (geteuid() != 0 || !has_capability(CAP_SETUID) || !has_capability(CAP_SETGID) || !has_capability(CAP_SETPCAP) ||
        !host_identity(&host, &none))
        return;
    bool is_owned = host.has_all_ids && folder && stat(folder, &owner) == 0 && owner.st_uid && owner.st_gid;
    reach->user = is_owned ? owner.st_uid : host.uid;
    reach->group = is_owned ? owner.st_gid : host.gid;
}

static bool write_map(const Reach *reach, pid_t process, const char *name, unsigned own)
{
    SCOPED_ARENA arena = {0};
    Builder map = {.arena = &arena};
    Text ours = text_of("");
    if (!reach->user)
        builder_format(&map, "%u %u 1\n", own, own);
    else if (!read_file(&arena, AT_FDCWD, arena_format(&arena, "/proc/self/%s", name), MIB, &ours))
        return false;
    StringList words = list_split(&arena, ours.start, " \n");
    for (size_t at = 0; at + 2 < words.count; at += 3)
        builder_format(&map, "%s %s %s\n", words.items[at], words.items[at], words.items[at + 2]);
    return write_file(AT_FDCWD, arena_format(&arena, "/proc/%d/%s", process, name), builder_string(&map));
}

bool reach_map_ids(const Reach *reach, pid_t process)
{
    SCOPED_ARENA arena = {0};
    return (reach->user || write_file(AT_FDCWD, arena_format(&arena, "/proc/%d/setgroups", process), "deny")) &&
           write_map(reach, process, "uid_map", geteuid()) && write_map(reach, process, "gid_map", getegid());
}

static const Folder *folder_around(Folders folders, const char *path, bool must_be_writable)
{
    FOR_EACH (folder, folders)
        if (path_within(path, folder->path) && (folder->is_writable || !must_be_writable))
            return folder;
    return NULL;
}

/* Skips a folder that another of `paths`, or a writable one, holds already. */
static bool open_folders(Arena *arena, const Reach *reach, bool is_writable, Folders *folders, Error *error)
{
    StringList paths = is_writable ? reach->writable : reach->readable;
    FOR_EACH (path, paths) {
        if (folder_around(*folders, *path, is_writable) || path_within_any(path_parent(arena, *path), paths) ||
            (!is_writable && path_within_any(*path, reach->writable)))
            continue;
        int fd = open_deep(AT_FDCWD, *path, O_PATH | O_DIRECTORY);
        if (fd >= 0)
            LIST_ADD(arena, folders, (Folder){*path, is_writable, fd, -1});
        else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != EACCES)
            return fail_errno(error, "cannot open %s", *path);
    }
    return true;
}

static bool restrict_mount(int tree, bool is_writable)
{
    struct mount_attr flags = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC |
                                           (is_writable ? 0 : MOUNT_ATTR_RDONLY),
                               .propagation = MS_PRIVATE};
    return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &flags, sizeof flags) == 0;
}

static int copy_mount(int folder, const char *path, bool is_writable)
{
    SCOPED_FD tree = open_tree(folder, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    return tree >= 0 && restrict_mount(tree, is_writable) ? fd_take(&tree) : -1;
}

static bool attach(int tree, int folder, const char *path)
{
    return tree >= 0 && move_mount(tree, "", folder, path, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

/*
 * The kernel links and renames only within one mount, so a job that moves files between folders keeps descriptors on
 * the host's own mounts. To keep ".." from leading out of those folders, every folder above them gets an empty mount on
 * top. The new root covers "/".
 */
static bool cover_folders_above(Arena *arena, Folders folders)
{
    LIST_OF(int) above = {0};
    bool is_covered = true;
    FOR_EACH (folder, folders)
        for (const char *path = folder->path; folder->is_writable && !equal(path = path_parent(arena, path), "/");)
            LIST_ADD(arena, &above, open_deep(AT_FDCWD, path, O_PATH | O_DIRECTORY));
    FOR_EACH (fd, above) {
        SCOPED_FD cover = new_file_system(arena, "tmpfs", "", MOUNT_ATTR_RDONLY);
        is_covered = is_covered && attach(cover, *fd, "");
        fd_close(fd);
    }
    return is_covered;
}

/* Of /proc only our descriptors are shown. /proc/self/exe would lead to a writable mount of the host. */
static bool show_descriptors(Arena *arena, int descriptors)
{
    SCOPED_FD proc = new_file_system(arena, "tmpfs", "", 0);
    return (mkdir("proc", 0755) == 0 || errno == EEXIST) && attach(proc, AT_FDCWD, "proc") &&
           mkdir("proc/own", 0755) == 0 && mkdir("proc/own/fd", 0755) == 0 && symlink("own", "proc/self") == 0 &&
           attach(descriptors, AT_FDCWD, "proc/own/fd") && restrict_mount(proc, false);
}

/*
 * All mounts are copied before anything is covered. The old root stays mounted, out of reach, because detaching it
 * would also detach the covers.
 */
static bool change_root(Arena *arena, const Reach *reach, Folders folders, Error *error)
{
    SCOPED_FD descriptors = mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0
                                ? open_tree(AT_FDCWD, "/proc/self/fd", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC)
                                : -1;
    if (descriptors < 0)
        return fail_as(error, ERROR_NO_NAMESPACES, "cannot mount: %m");
    SCOPED_FD root = reach->sees_names ? copy_mount(AT_FDCWD, "/", false) : new_file_system(arena, "tmpfs", "", 0);
    bool is_built = root >= 0;
    FOR_EACH (folder, folders)
        is_built = is_built && (folder->copy = copy_mount(folder->fd, "", folder->is_writable)) >= 0;
    is_built = is_built && (!reach->moves_across || cover_folders_above(arena, folders)) &&
               attach(root, AT_FDCWD, "/") && fchdir(root) == 0 && show_descriptors(arena, descriptors);
    FOR_EACH (folder, folders) {
        is_built = is_built && make_private_folders(arena, folder->path + 1) &&
                   attach(folder->copy, AT_FDCWD, folder->path + 1);
        fd_close(&folder->copy);
    }
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    if (is_built && mount_setattr(root, "", AT_EMPTY_PATH, &read_only, sizeof read_only) == 0 && chroot(".") == 0)
        return true;
    /* EPERM and ENOSYS mean that the host forbids one of the calls. Nothing in a folder can cause them. */
    ErrorCode code = errno == EPERM || errno == ENOSYS ? ERROR_NO_NAMESPACES : ERROR_OTHER;
    return fail_as(error, code, "cannot build a root directory for the work on files: %m");
}

static bool allow(int ruleset, int folder, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {rights, folder};
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

/*
 * Succeeds on a host without Landlock. No jail starts there, but its sandboxes must still be readable and applicable.
 */
static bool enter_landlock(const Reach *reach, Folders folders)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < LANDLOCK_MOVES)
        return true;
    uint64_t all =
        (((uint64_t)LANDLOCK_ACCESS_FS_REFER << 1) - 1) | (version >= LANDLOCK_TRUNCATES ? RIGHT_TO_TRUNCATE : 0);
    uint64_t reading = LANDLOCK_ACCESS_FS_READ_DIR | (reach->only_lists ? 0 : LANDLOCK_ACCESS_FS_READ_FILE);
    uint64_t writing = all & ~(uint64_t)(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_BLOCK);
    SCOPED_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
    SCOPED_FD root = open("/", O_PATH | O_CLOEXEC);
    bool is_built =
        ruleset >= 0 && (!reach->sees_names || allow(ruleset, root, LANDLOCK_ACCESS_FS_READ_DIR)) &&
        (!reach->has_descriptor || allow(ruleset, reach->descriptor, reach->writes_descriptor ? writing : reading));
    FOR_EACH (folder, folders)
        is_built = is_built && allow(ruleset, folder->fd, folder->is_writable ? writing : reading);
    return is_built && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

/*
 * The secure bit keeps the capabilities through the change of id, and in access(2). setfsuid reports no error, so it is
 * called again to read the id back.
 */
static bool become(uid_t user, gid_t group, bool keeps_file_ids)
{
    gid_t callers_group = getegid();
    set_file_user(0, callers_group);
    if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0) != 0 || setgroups(0, NULL) != 0 ||
        setresgid(group, group, group) != 0 || setresuid(user, user, user) != 0)
        return false;
    if (!keeps_file_ids)
        return true;
    (void)setfsgid(callers_group);
    (void)setfsuid(0);
    return (gid_t)setfsgid(callers_group) == callers_group && setfsuid(0) == 0;
}

bool reach_enter(Arena *arena, const Reach *reach, Error *error)
{
    Folders folders = {0};
    Capabilities kept = reach->obeys_modes                              ? 0
                        : geteuid() == 0                                ? OVERRIDING_MODES
                        : reach->has_namespaces && reach->ignores_modes ? CAPABILITY(CAP_DAC_READ_SEARCH)
                                                                        : 0;
    if (reach->has_namespaces && unshare(CLONE_NEWNS) != 0)
        return fail_as(error, ERROR_NO_NAMESPACES, "cannot make a mount namespace: %m");
    if (!open_folders(arena, reach, false, &folders, error) || !open_folders(arena, reach, true, &folders, error) ||
        (reach->has_namespaces && !change_root(arena, reach, folders, error)))
        return false;
    if (chdir("/") != 0 || (reach->user && !become(reach->user, reach->group, !reach->writes_descriptor)))
        return fail_errno(error, "cannot give up root's id");
    if (!drop_capabilities(kept, error))
        return false;
    if (!enter_landlock(reach, folders))
        return fail_errno(error, "cannot enter the Landlock ruleset");
    FOR_EACH (folder, folders) {
        if (reach->moves_across && folder->is_writable)
            LIST_ADD(arena, &on_host_mounts, *folder);
        else
            fd_close(&folder->fd);
    }
    return true;
}

int reach_open(const char *path, int flags)
{
    const Folder *folder = folder_around(on_host_mounts, path, true);
    return folder ? open_deep(folder->fd, path_below(path, folder->path), flags) : open_deep(AT_FDCWD, path, flags);
}
