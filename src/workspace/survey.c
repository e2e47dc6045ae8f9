#include "workspace/survey.h"

#include "base/fd.h"
#include "base/path.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LISTING_BYTES = 4096 };

typedef struct {
    Arena *arena;
    Survey survey;
    StringList folders;
    bool checks_owners;
    struct stat expected;
} Surveyor;

static void note_owner(Surveyor *surveyor, int folder, const char *name)
{
    struct statx status;
    if (!surveyor->checks_owners ||
        statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_UID | STATX_GID, &status) != 0)
        return;
    surveyor->survey.has_foreign_owner |=
        status.stx_uid != surveyor->expected.st_uid || status.stx_gid != surveyor->expected.st_gid;
    surveyor->survey.may_hold_mount |= !equal(name, ".") && status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Not readdir, which would fetch a thousand entries of a large folder at once. */
static void survey_one(Surveyor *surveyor, const char *folder)
{
    SCOPED_FD fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    StringList *paths = &surveyor->survey.paths;
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    for (ssize_t length;
         fd >= 0 && paths->count < SURVEYED_ENTRIES && (length = getdents64(fd, listing, sizeof listing)) > 0;) {
        const struct dirent64 *entry = NULL;
        for (ssize_t at = 0; at < length && paths->count < SURVEYED_ENTRIES; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing + at);
            if (!equal(entry->d_name, ".."))
                note_owner(surveyor, fd, entry->d_name);
            if (is_word_in(entry->d_name, ". .."))
                continue;
            const char *path = path_resolve(surveyor->arena, folder, entry->d_name);
            LIST_ADD(surveyor->arena, paths, path);
            bool is_passed_over = is_word_in(entry->d_name, ".git node_modules");
            surveyor->survey.may_hold_mount |= is_passed_over;
            if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !is_passed_over)
                LIST_ADD(surveyor->arena, &surveyor->folders, path);
        }
    }
}

Survey survey_folder(Arena *arena, const char *folder, bool checks_owners)
{
    Surveyor surveyor = {
        .arena = arena, .checks_owners = checks_owners, .expected = {.st_uid = geteuid(), .st_gid = getegid()}};
    if (checks_owners && geteuid() == 0)
        surveyor.checks_owners = stat(folder, &surveyor.expected) == 0;
    LIST_ADD(arena, &surveyor.folders, folder);
    for (size_t next = 0; next < surveyor.folders.count && surveyor.survey.paths.count < SURVEYED_ENTRIES; next++)
        survey_one(&surveyor, surveyor.folders.items[next]);
    surveyor.survey.may_hold_mount |= surveyor.survey.paths.count == SURVEYED_ENTRIES;
    return surveyor.survey;
}

bool has_mount_below(Arena *arena, const char *folder)
{
    Builder wanted = {.arena = arena};
    builder_add_char(&wanted, ' ');
    for (const char *at = folder; *at; at++) {
        if (is_one_of(*at, " \t\n\\"))
            builder_format(&wanted, "\\%03o", (unsigned)*at);
        else
            builder_add_char(&wanted, *at);
    }
    builder_add_char(&wanted, '/');

    /* A line is "source mount-point type ...". */
    Text rest = {0};
    if (!read_file(arena, AT_FDCWD, "/proc/self/mounts", SIZE_MAX, &rest))
        return false;
    while (rest.length) {
        Text line = text_take_line(&rest);
        const char *space = memchr(line.start, ' ', line.length);
        if (space && starts_with(space, wanted.bytes))
            return true;
    }
    return false;
}

bool memory_can_hold_a_layer(void)
{
    static bool is_known_to;
    SCOPED_FD file = is_known_to ? -1 : memfd_create("probe", MFD_CLOEXEC);
    is_known_to = is_known_to || (file >= 0 && fsetxattr(file, "user.probe", "y", 1, 0) == 0);
    return is_known_to;
}
