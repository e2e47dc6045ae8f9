#include "store/survey.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/user.h"
#include "store/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Asking for an entry's owner costs several times as much as reading its name. */
enum { LISTING_BYTES = 16384, OWNERS_CHECKED = 64, SECRETS_MAX = 1000 };

typedef struct {
    const char *path;
    unsigned depth;
} Waiting;

typedef struct {
    Arena *arena;
    const SurveyRules *rules;
    Survey survey;
    LIST_OF(Waiting) waiting;
    size_t entries;
    struct stat expected;
    bool may_start_secret[UCHAR_MAX + 1]; /* most names need not be matched against the patterns */
} Surveyor;

static void note_owner(Surveyor *surveyor, int folder, const char *name)
{
    struct statx status;
    if (!surveyor->rules->checks_owners || surveyor->entries > OWNERS_CHECKED ||
        statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_UID | STATX_GID, &status) != 0)
        return;
    surveyor->survey.has_foreign_owner |=
        status.stx_uid != surveyor->expected.st_uid || status.stx_gid != surveyor->expected.st_gid;
    surveyor->survey.may_hold_mount |= !equal(name, ".") && status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* A folder named .env is a virtual environment. */
static bool is_secret(const Surveyor *surveyor, const char *folder, const struct dirent64 *entry)
{
    const char *name = entry->d_name;
    if (!surveyor->may_start_secret[(unsigned char)*name] || (entry->d_type == DT_DIR && starts_with(name, ".env")) ||
        (starts_with(name, ".env.") && is_word_in(strrchr(name, '.') + 1, "example sample template dist defaults")))
        return false;
    FOR_EACH (pattern, surveyor->rules->secret_files) {
        const char *last = path_name(*pattern);
        if (glob_matches(last, name) &&
            (last == *pattern ||
             glob_matches(arena_format(surveyor->arena, "*/%.*s", (int)(last - *pattern - 1), *pattern), folder)))
            return true;
    }
    return false;
}

static bool is_skipped(const Surveyor *surveyor, const char *path)
{
    FOR_EACH (pattern, surveyor->rules->skipped_names)
        if (glob_matches(*pattern, path_name(path)))
            return true;
    return (!surveyor->rules->reader && is_word_in(path_name(path), ".git .env")) ||
           list_contains(surveyor->rules->skipped_paths, path);
}

static bool is_closed_to_reader(const Surveyor *surveyor, int folder, const char *name)
{
    struct stat status;
    return surveyor->rules->reader && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           !owner_may_read(&(struct stat){.st_uid = surveyor->rules->reader, .st_gid = surveyor->rules->readers_group},
                           &status);
}

static void survey_entry(Surveyor *surveyor, Waiting folder, int fd, const struct dirent64 *entry)
{
    Survey *survey = &surveyor->survey;
    bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
    StringList *list = is_closed_to_reader(surveyor, fd, entry->d_name) ? &survey->closed
                       : is_secret(surveyor, folder.path, entry)        ? &survey->secrets
                                                                        : NULL;
    if (!list && !may_be_folder)
        return;
    const char *path = path_resolve(surveyor->arena, folder.path, entry->d_name);
    if (strlen(path) >= PATH_MAX - 2 || survey->secrets.count + survey->closed.count >= SECRETS_MAX)
        survey->is_cut = true;
    else if (list)
        LIST_ADD(surveyor->arena, list, path);
    else if (folder.depth + 1 == surveyor->rules->depth || is_skipped(surveyor, path))
        survey->may_hold_mount = true;
    else
        LIST_ADD(surveyor->arena, &surveyor->waiting, (Waiting){path, folder.depth + 1});
}

/* A payload can open a folder that is ours with chmod, and guess names in one that may be entered. */
static void note_closed(Surveyor *surveyor, Waiting folder)
{
    struct stat status;
    if (lstat(folder.path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (status.st_uid != file_user() && access(folder.path, X_OK) != 0))
        return;
    if (folder.depth)
        LIST_ADD(surveyor->arena, &surveyor->survey.closed, folder.path);
    else
        surveyor->survey.is_cut = true;
}

/* The "." makes the open need the right to enter the folder too. Not readdir, which allocates for each folder. */
static void survey_one(Surveyor *surveyor, Waiting folder)
{
    char inside[PATH_MAX + 2];
    memcpy(mempcpy(inside, folder.path, strnlen(folder.path, PATH_MAX - 1)), "/.", sizeof "/.");
    SCOPED_FD fd = open_deep(AT_FDCWD, inside, O_RDONLY | O_DIRECTORY);
    if (fd < 0 && errno == EACCES)
        note_closed(surveyor, folder);
    size_t before = surveyor->entries;
    bool has_git = false;
    ssize_t length = 0;
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    while (fd >= 0 && surveyor->entries <= surveyor->rules->budget &&
           (length = getdents64(fd, listing, sizeof listing)) > 0) {
        const struct dirent64 *entry = NULL;
        for (ssize_t at = 0; at < length; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing + at);
            if (equal(entry->d_name, ".."))
                continue;
            has_git = has_git || equal(entry->d_name, ".git") || equal(entry->d_name, "HEAD");
            note_owner(surveyor, fd, entry->d_name);
            if (!equal(entry->d_name, ".") && ++surveyor->entries <= surveyor->rules->budget)
                survey_entry(surveyor, folder, fd, entry);
        }
    }
    surveyor->survey.is_cut |= length < 0 && errno != ENOENT;
    if (folder.depth && surveyor->entries > before)
        LIST_ADD(surveyor->arena, &surveyor->survey.folders.all, folder.path);
    /* The budget may have run out before either name was read. */
    if (folder.depth && (has_git || surveyor->entries > surveyor->rules->budget))
        LIST_ADD(surveyor->arena, &surveyor->survey.folders.with_git, folder.path);
}

Survey survey_folder(Arena *arena, const char *folder, const SurveyRules *rules)
{
    Surveyor surveyor = {arena, rules, {folder}, .expected = {.st_uid = file_user(), .st_gid = file_group()}};
    FOR_EACH (pattern, rules->secret_files) {
        unsigned char first = (unsigned char)*path_name(*pattern);
        if (is_one_of((char)first, "*?[\\"))
            memset(surveyor.may_start_secret, true, sizeof surveyor.may_start_secret);
        surveyor.may_start_secret[first] = true;
    }
    if (rules->checks_owners && file_user() == 0 && stat(folder, &surveyor.expected) != 0)
        return surveyor.survey;
    LIST_ADD(arena, &surveyor.waiting, (Waiting){folder});
    for (size_t next = 0; next < surveyor.waiting.count && surveyor.entries <= rules->budget; next++)
        survey_one(&surveyor, surveyor.waiting.items[next]);
    surveyor.survey.is_cut |= surveyor.entries > rules->budget;
    surveyor.survey.may_hold_mount |= surveyor.entries >= OWNERS_CHECKED || surveyor.survey.secrets.count;
    return surveyor.survey;
}

typedef struct {
    SurveyOrder order;
    Survey survey;
} SurveyCall;

static void code_order(Codec *codec, void *call)
{
    SurveyOrder *order = &((SurveyCall *)call)->order;
    code_string(codec, &order->folder);
    code_strings(codec, &order->rules.secret_files);
    code_strings(codec, &order->rules.skipped_names);
    code_strings(codec, &order->rules.skipped_paths);
    CODE_INTEGER(codec, order->rules.budget);
    CODE_INTEGER(codec, order->rules.depth);
    code_bool(codec, &order->rules.checks_owners);
    CODE_INTEGER(codec, order->rules.reader);
    CODE_INTEGER(codec, order->rules.readers_group);
}

/* The paths become masks, or are searched by the guards. None can make the jail show anything. */
static void code_survey(Codec *codec, void *value)
{
    SurveyCall *call = value;
    Survey *survey = &call->survey;
    survey->folder = call->order.folder ? call->order.folder : "/";
    code_paths_within(codec, &survey->secrets, survey->folder);
    code_paths_within(codec, &survey->closed, survey->folder);

    code_paths_within(codec, &survey->folders.all, survey->folder);
    code_paths_within(codec, &survey->folders.with_git, survey->folder);
    code_bool(codec, &survey->is_cut);
    code_bool(codec, &survey->has_foreign_owner);
    code_bool(codec, &survey->may_hold_mount);
}

static bool serve_survey(Arena *arena, void *value, Error *error)
{
    SurveyCall *call = value;
    (void)error;
    call->survey = survey_folder(arena, call->order.folder, &call->order.rules);
    return true;
}
FILES_JOB(SURVEY, SurveyCall, serve_survey, code_order, code_survey);

/* For a file or an empty folder, in which there is nothing to read. */
static bool survey_without_walk(const SurveyOrder *order, Survey *survey)
{
    struct stat status;
    if (stat(order->folder, &status) != 0 || (S_ISDIR(status.st_mode) && !folder_is_empty(AT_FDCWD, order->folder)))
        return false;
    *survey =
        (Survey){order->folder, .has_foreign_owner = order->rules.checks_owners && file_user() != 0 &&
                                                     (status.st_uid != file_user() || status.st_gid != file_group())};
    return true;
}

bool survey_confined(Arena *arena, Files *files, SurveyOrders orders, Surveys *surveys, Error *error)
{

    FilesStart start = {{.only_lists = true}, orders.count ? orders.items->folder : NULL};
    FOR_EACH (order, orders)
        LIST_ADD(arena, &start.reach.readable, order->folder);
    FOR_EACH (order, orders) {
        SurveyCall call = {*order};
        if (!survey_without_walk(order, &call.survey) && !((files->is_running || files_start(files, start, error)) &&
                                                           files_call(files, SURVEY, arena, &call, error)))
            return false;
        LIST_ADD(arena, surveys, call.survey);
    }
    files_dismiss(files);
    return true;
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

bool folder_can_hold_a_layer(const char *folder)
{
    static const unsigned long unfit[] = {
        OVERLAYFS_SUPER_MAGIC, ECRYPTFS_SUPER_MAGIC, NFS_SUPER_MAGIC, FUSE_SUPER_MAGIC,
        CIFS_SUPER_MAGIC,      SMB2_SUPER_MAGIC,     V9FS_MAGIC,      CEPH_SUPER_MAGIC};
    struct statfs system = {0};
    if (statfs(folder, &system) != 0)
        return false;
    for (size_t index = 0; index < COUNT_OF(unfit); index++)
        if ((unsigned)system.f_type == unfit[index])
            return false;
    return system.f_type != TMPFS_MAGIC || memory_can_hold_a_layer();
}

bool memory_can_hold_a_layer(void)
{
    static bool is_known_to;
    SCOPED_FD file = is_known_to ? -1 : memfd_create("probe", MFD_CLOEXEC);
    is_known_to = is_known_to || (file >= 0 && fsetxattr(file, "user.probe", "y", 1, 0) == 0);
    return is_known_to;
}
