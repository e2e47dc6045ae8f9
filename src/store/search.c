#include "store/search.h"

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
enum { LISTING_BYTES = 16384, OWNERS_CHECKED = 64, SECRETS_MAX = 1000, VENVS_MAX = 100 };

typedef struct {
    const char *path;
    unsigned depth;
} Waiting;

typedef struct {
    Arena *arena;
    const SearchRules *rules;
    SearchResult result;
    LIST_OF(Waiting) waiting;
    size_t entries;
    struct stat expected;
    bool may_start_secret[UCHAR_MAX + 1]; /* most names need not be matched against the patterns */
} Searcher;

static void note_owner(Searcher *searcher, int folder, const char *name)
{
    struct statx status;
    if (!searcher->rules->checks_owners || searcher->entries > OWNERS_CHECKED ||
        statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_UID | STATX_GID, &status) != 0)
        return;
    searcher->result.has_foreign_owner |=
        status.stx_uid != searcher->expected.st_uid || status.stx_gid != searcher->expected.st_gid;
    searcher->result.may_hold_mount |= !equal(name, ".") && status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* A folder named .env is a virtual environment. */
static bool has_secret_name(Arena *arena, const SearchRules *rules, const char *folder, const char *name,
                            bool is_folder)
{
    if ((is_folder && starts_with(name, ".env")) ||
        (starts_with(name, ".env.") && is_word_in(strrchr(name, '.') + 1, EXAMPLE_ENDINGS)))
        return false;
    FOR_EACH (pattern, rules->secret_files) {
        const char *last = path_name(*pattern);
        if (glob_matches(last, name) &&
            (last == *pattern ||
             glob_matches(arena_format(arena, "*/%.*s", (int)(last - *pattern - 1), *pattern), folder)))
            return true;
    }
    return false;
}

static bool is_secret(const Searcher *searcher, const char *folder, const struct dirent64 *entry)
{
    return searcher->may_start_secret[(unsigned char)*entry->d_name] &&
           has_secret_name(searcher->arena, searcher->rules, folder, entry->d_name, entry->d_type == DT_DIR);
}

bool search_would_mask(const SearchRules *rules, const char *path)
{
    SCOPED_ARENA arena = {0};
    StringList names = list_split(&arena, path, "/");
    const char *folder = "/.";
    FOR_EACH (name, names) {
        if (has_secret_name(&arena, rules, folder, *name, name + 1 < names.items + names.count))
            return true;
        if (is_word_in(*name, ".git .env"))
            return false;
        FOR_EACH (pattern, rules->skipped_names)
            if (glob_matches(*pattern, *name))
                return false;
        folder = arena_format(&arena, "%s/%s", folder, *name);
    }
    return false;
}

static bool is_skipped(const Searcher *searcher, const char *path)
{
    FOR_EACH (pattern, searcher->rules->skipped_names)
        if (glob_matches(*pattern, path_name(path)))
            return true;
    return (!searcher->rules->reader && is_word_in(path_name(path), ".git .env")) ||
           list_contains(searcher->rules->skipped_paths, path);
}

static bool is_closed_to_reader(const Searcher *searcher, int folder, const char *name)
{
    struct stat status;
    return searcher->rules->reader && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           !owner_may_read(&(struct stat){.st_uid = searcher->rules->reader, .st_gid = searcher->rules->readers_group},
                           &status);
}

/* Most are among the folders that are not entered, and those are known only by their names. */
static void note_venv(Searcher *searcher, const char *folder, const struct dirent64 *entry)
{
    const char *name = entry->d_name;
    if (!is_one_of(*name, ".vp") || searcher->result.venvs.count >= VENVS_MAX)
        return;
    const char *venv = equal(name, "pyvenv.cfg") ? folder
                       : entry->d_type != DT_REG && is_word_in(name, ".venv venv .env")
                           ? path_resolve(searcher->arena, folder, name)
                           : NULL;
    if (venv && strlen(venv) < PATH_MAX - 2 && !list_contains(searcher->result.venvs, venv))
        LIST_ADD(searcher->arena, &searcher->result.venvs, venv);
}

static void note_fifo(Searcher *searcher, const char *folder, const struct dirent64 *entry)
{
    enum { FIFOS_MAX = 100 };
    if (entry->d_type == DT_FIFO && searcher->result.fifos.count < FIFOS_MAX &&
        strlen(folder) + strlen(entry->d_name) < PATH_MAX - 3)
        LIST_ADD(searcher->arena, &searcher->result.fifos, path_resolve(searcher->arena, folder, entry->d_name));
}

static void search_entry(Searcher *searcher, Waiting folder, int fd, const struct dirent64 *entry)
{
    SearchResult *result = &searcher->result;
    bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
    StringList *list = is_closed_to_reader(searcher, fd, entry->d_name) ? &result->closed
                       : is_secret(searcher, folder.path, entry)        ? &result->secrets
                                                                        : NULL;
    note_venv(searcher, folder.path, entry);
    note_fifo(searcher, folder.path, entry);
    if (!list && !may_be_folder)
        return;
    const char *path = path_resolve(searcher->arena, folder.path, entry->d_name);
    if (strlen(path) >= PATH_MAX - 2 || result->secrets.count + result->closed.count >= SECRETS_MAX)
        result->is_cut = true;
    else if (list)
        LIST_ADD(searcher->arena, list, path);
    else if (folder.depth + 1 == searcher->rules->depth || is_skipped(searcher, path))
        result->may_hold_mount = true;
    else
        LIST_ADD(searcher->arena, &searcher->waiting, (Waiting){path, folder.depth + 1});
}

/* A payload can open a folder that is ours with chmod, and guess names in one that may be entered. */
static void note_closed(Searcher *searcher, Waiting folder)
{
    struct stat status;
    if (lstat(folder.path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (status.st_uid != file_user() && access(folder.path, X_OK) != 0))
        return;
    if (folder.depth)
        LIST_ADD(searcher->arena, &searcher->result.closed, folder.path);
    else
        searcher->result.is_cut = true;
}

/* The "." makes the open need the right to enter the folder too. Not readdir, which allocates for each folder. */
static void list_folder(Searcher *searcher, Waiting folder)
{
    char inside[PATH_MAX + 2];
    memcpy(mempcpy(inside, folder.path, strnlen(folder.path, PATH_MAX - 1)), "/.", sizeof "/.");
    if (searcher->rules->watcher)
        watch_listing(searcher->rules->watcher, folder.path);
    SCOPED_FD fd = open_deep(AT_FDCWD, inside, O_RDONLY | O_DIRECTORY);
    if (fd < 0 && errno == EACCES)
        note_closed(searcher, folder);
    size_t before = searcher->entries;
    bool has_git = false;
    ssize_t length = 0;
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    while (fd >= 0 && searcher->entries <= searcher->rules->budget &&
           (length = getdents64(fd, listing, sizeof listing)) > 0) {
        const struct dirent64 *entry = NULL;
        for (ssize_t at = 0; at < length; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing + at);
            if (equal(entry->d_name, ".."))
                continue;
            has_git = has_git || equal(entry->d_name, ".git") || equal(entry->d_name, "HEAD");
            note_owner(searcher, fd, entry->d_name);
            if (!equal(entry->d_name, ".") && ++searcher->entries <= searcher->rules->budget)
                search_entry(searcher, folder, fd, entry);
        }
    }
    searcher->result.is_cut |= length < 0 && errno != ENOENT;
    if (folder.depth && searcher->entries > before)
        LIST_ADD(searcher->arena, &searcher->result.folders.all, folder.path);
    /* The budget may have run out before either name was read. */
    if (folder.depth && (has_git || searcher->entries > searcher->rules->budget))
        LIST_ADD(searcher->arena, &searcher->result.folders.with_git, folder.path);
}

SearchResult search_folder(Arena *arena, const char *folder, const SearchRules *rules)
{
    Searcher searcher = {arena, rules, {folder}, .expected = {.st_uid = file_user(), .st_gid = file_group()}};
    FOR_EACH (pattern, rules->secret_files) {
        unsigned char first = (unsigned char)*path_name(*pattern);
        if (is_one_of((char)first, "*?[\\"))
            memset(searcher.may_start_secret, true, sizeof searcher.may_start_secret);
        searcher.may_start_secret[first] = true;
    }
    if (rules->checks_owners && file_user() == 0 && stat(folder, &searcher.expected) != 0)
        return searcher.result;
    LIST_ADD(arena, &searcher.waiting, (Waiting){folder});
    for (size_t next = 0; next < searcher.waiting.count && searcher.entries <= rules->budget; next++)
        list_folder(&searcher, searcher.waiting.items[next]);
    searcher.result.is_cut |= searcher.entries > rules->budget;
    searcher.result.may_hold_mount |= searcher.entries >= OWNERS_CHECKED || searcher.result.secrets.count;
    return searcher.result;
}

typedef struct {
    SearchOrder order;
    SearchResult result;
} SearchCall;

static void code_order(Codec *codec, void *call)
{
    SearchOrder *order = &((SearchCall *)call)->order;
    code_string(codec, &order->folder);
    code_strings(codec, &order->rules.secret_files);
    code_strings(codec, &order->rules.skipped_names);
    code_strings(codec, &order->rules.skipped_paths);
    CODE_INTEGER(codec, order->rules.budget);
    CODE_INTEGER(codec, order->rules.depth);
    code_bool(codec, &order->rules.checks_owners);
    CODE_INTEGER(codec, order->rules.reader);
    CODE_INTEGER(codec, order->rules.readers_group);
    code_bool(codec, &order->is_watched);
    if (order->is_watched)
        code_fd(codec, &order->inotify);
}

/* The paths become masks, or are searched by the guards. A venv shows only what a payload could have it show. */
static void code_result(Codec *codec, void *value)
{
    SearchCall *call = value;
    SearchResult *result = &call->result;
    result->folder = call->order.folder ? call->order.folder : "/";
    code_paths_within(codec, &result->secrets, result->folder);
    code_paths_within(codec, &result->closed, result->folder);
    code_paths_within(codec, &result->venvs, result->folder);
    code_paths_within(codec, &result->fifos, result->folder);
    code_paths_within(codec, &result->folders.all, result->folder);
    code_paths_within(codec, &result->folders.with_git, result->folder);
    code_bool(codec, &result->is_cut);
    code_bool(codec, &result->has_foreign_owner);
    code_bool(codec, &result->may_hold_mount);
    code_look_watches(codec, &result->watches);
}

static bool serve_search(Arena *arena, void *value, Error *error)
{
    SearchCall *call = value;
    (void)error;
    SCOPED_FD inotify = call->order.is_watched ? call->order.inotify : -1;
    LookWatcher watcher = {arena, inotify};
    SearchRules rules = call->order.rules;
    rules.watcher = inotify >= 0 ? &watcher : NULL;
    call->result = search_folder(arena, call->order.folder, &rules);
    call->result.watches = watcher.watches;
    return true;
}
FILES_JOB(SEARCH, SearchCall, serve_search, code_order, code_result);

/* For a file or an empty folder, in which there is nothing to read. */
static bool search_without_walk(const SearchOrder *order, SearchResult *result)
{
    struct stat status;
    if (stat(order->folder, &status) != 0 || (S_ISDIR(status.st_mode) && !folder_is_empty(AT_FDCWD, order->folder)))
        return false;
    *result = (SearchResult){order->folder,
                             .has_foreign_owner = order->rules.checks_owners && file_user() != 0 &&
                                                  (status.st_uid != file_user() || status.st_gid != file_group())};
    return true;
}

bool search_confined(Arena *arena, Files *files, SearchOrders orders, SearchResults *searches, Error *error)
{

    FilesStart start = {{.only_lists = true}, orders.count ? orders.items->folder : NULL};
    FOR_EACH (order, orders)
        LIST_ADD(arena, &start.reach.readable, order->folder);
    FOR_EACH (order, orders) {
        SearchCall call = {*order};
        if (!search_without_walk(order, &call.result) && !((files->is_running || files_start(files, start, error)) &&
                                                           files_call(files, SEARCH, arena, &call, error)))
            return false;
        LIST_ADD(arena, searches, call.result);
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
