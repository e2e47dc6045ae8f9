#include "gate/file.h"

#include "base/fd.h"
#include "base/path.h"
#include "gate/overlay.h"
#include "gate/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool follow_links(const Caller *caller, const char *path, bool follows, Target *target)
{
    SCOPED_FD found = caller_open(caller, path, follows ? 0 : O_NOFOLLOW);
    const char *name = found >= 0 ? "." : path_name(target->path);
    if (found >= 0 && fstat(found, &target->status) != 0)
        return false;
    if (found < 0)
        found = caller_open(caller, path_parent(caller->arena, target->path), O_DIRECTORY);
    const char *real = fd_real_path(caller->arena, found);
    target->path = real ? path_resolve(caller->arena, real, name) : target->path;
    return true;
}

/* Most paths lead through no link, and so are what they seem. One call tells. */
static bool look_up(const Caller *caller, const char *path, bool follows, Target *target)
{
    SCOPED_FD found =
        open_resolving(caller->root, path, O_PATH | (follows ? 0 : O_NOFOLLOW), RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
    if (found >= 0)
        return fstat(found, &target->status) == 0;
    return errno == ENOENT || follow_links(caller, path, follows, target);
}

static bool has_folder(const Caller *caller, const Target *target)
{
    SCOPED_FD folder = caller_open(caller, path_parent(caller->arena, target->path), O_DIRECTORY);
    return folder >= 0;
}

static bool find_target(const Gate *gate, const Caller *caller, const char *path, bool follows, Target *target)
{
    if (!path || *path != '/')
        return false;
    *target = (Target){.path = path_resolve(caller->arena, "/", path)};
    if ((path_within(target->path, "/dev") && !path_within(target->path, "/dev/shm")) ||
        path_within(target->path, "/proc"))
        return false;
    if (!look_up(caller, path, follows, target))
        return false;
    target->mount = plan_locate(caller->arena, gate->plan, &target->path);
    return true;
}

bool is_writable(const Target *target)
{
    return target->mount && target->mount->writable;
}

bool is_routine_cache(const Target *target)
{
    return strstr(target->path, "/__pycache__") || path_within(target->path, "/var/cache") ||
           ends_with(target->path, "/.uuid") || starts_with(target->path, "/tmp/hsperfdata_");
}

/* Nothing that is protected by name is ever probed by chance. */
static void report_refusal(Gate *gate, const Target *target, Violation refusal)
{
    bool is_protected = target->mount && !mount_shows_host(target->mount) && target->mount->kind != MOUNT_SCRATCH;
    refusal.is_harmless = !target->status.st_mode && !is_protected && looks_like_probe(target->path);
    refusal.is_retried = true;
    refusal.hint = refusal.is_harmless ? NULL : refusal.hint;
    gate_violation(gate, refusal);
}

void refuse_change(Gate *gate, const Target *target, const char *message, const char *hint)
{
    report_refusal(gate, target, (Violation){VIOLATION_FILE, target->path, message, .hint = hint});
}

void name_refused_change(Gate *gate, Arena *arena, const Target *target)
{
    const char *folder = S_ISREG(target->status.st_mode) ? target->path : path_parent(arena, target->path);
    const char *flag = arena_format(arena, "--rw %s", equal(folder, "/") ? target->path : folder);
    report_refusal(gate, target, change_refusal(arena, gate->plan, target->mount, target->path, flag));
}

static void note_touch(Gate *gate, const Target *target, bool removes)
{
    const char *workspace = gate->plan->folder;
    const struct stat *status = &target->status;
    if (!path_within(target->path, workspace) || equal(target->path, workspace) || gate->files.count == TOUCHED_MAX ||
        map_get(&gate->files.touched, target->path))
        return;
    gate->files.count++;
    map_put(gate->arena, &gate->files.touched, arena_string(gate->arena, target->path), gate);
    Report touch = {REPORT_TOUCH, .keeps_content = !removes,
                    .touch = {path_below(target->path, workspace), status->st_mode, status->st_size, status->st_mtim}};
    if (gate->setup->wants_bases && status->st_mode && target->mount->kind != MOUNT_HOST &&
        (!gate->common->has_renamed_folder || gate->plan->is_session))
        (void)report_and_ask(gate->front, touch);
    else
        gate_note(gate, touch, strlen(target->path));
}

static bool is_in_overlay(const Target *target)
{
    return target->mount && target->mount->kind == MOUNT_OVERLAY;
}

/*
 * An owner or a group that the jail does not map shows as 65534, which may be the jail's own id too. But the kernel
 * lets nobody write to such a file, whatever its mode says.
 */
static bool has_foreign_owner(const Gate *gate, const Target *target)
{
    const struct stat *status = &target->status;
    return status->st_uid != geteuid() || status->st_gid != geteuid() ||
           (status->st_mode & S_IWUSR &&
            faccessat(gate->setup->root, target->path + 1, W_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) != 0 &&
            errno == EACCES);
}

static void note_foreign_owner(Gate *gate, const Target *target)
{
    if (gate->files.has_met_foreign_owner || !target->status.st_mode || !has_foreign_owner(gate, target))
        return;
    gate->files.has_met_foreign_owner = true;
    report(gate->front, (Report){REPORT_FOREIGN_OWNER});
}

static int judge_target(Gate *gate, const Caller *caller, const Target *target, bool removes)
{
    int answer = gate->operations->judge_change(gate, caller->arena, target, removes);
    if (answer != NOT_HANDLED)
        return answer;
    MountKind kind = target->mount->kind;
    bool is_direct = kind == MOUNT_HOST;
    if (kind == MOUNT_OVERLAY)
        note_foreign_owner(gate, target);
    if (kind == MOUNT_OVERLAY || kind == MOUNT_COPY || is_direct)
        note_touch(gate, target, removes);
    if (!is_direct || caller->call->kind != CALL_OPEN || !S_ISREG(target->status.st_mode) ||
        !(target->status.st_mode & (S_ISUID | S_ISGID)))
        return GO_ON;
    refuse_change(gate, target,
                  arena_format(caller->arena, "%s is setuid or setgid, and may not be changed", target->path),
                  "change a copy of it");
    return EACCES;
}

static void prepare_to_move(Gate *gate, Arena *arena, const Target *moved)
{
    if (S_ISDIR(moved->status.st_mode))
        gate->common->has_renamed_folder = true;
    if (is_in_overlay(moved))
        (S_ISDIR(moved->status.st_mode) ? prepare_rename : note_copy_up)(gate, arena, moved);
}

static int judge_rename(Gate *gate, const Caller *caller, const Target *source, const Target *target)
{
    int answer = judge_target(gate, caller, source, true);
    answer = answer == GO_ON ? judge_target(gate, caller, target, false) : answer;
    if (answer != GO_ON || source->mount != target->mount || (!target->status.st_mode && !has_folder(caller, target)))
        return answer;
    prepare_to_move(gate, caller->arena, source);
    if (caller->call->flags && caller_argument(caller, caller->call->flags) & RENAME_EXCHANGE)
        prepare_to_move(gate, caller->arena, target);
    return GO_ON;
}

/*
 * "rm -r" names each file by its folder's descriptor. The kernel's path of that folder holds no link, so a file that is
 * noted already needs no look.
 */
static bool removes_noted_file(const Gate *gate, const Caller *caller, const char *given, const char *path)
{
    return caller->call->kind == CALL_UNLINK && gate->operations->has_namespaces && !strchr(given, '/') &&
           map_get(&gate->files.touched, path);
}

int gate_file(Gate *gate, const Caller *caller)
{
    const Syscall *call = caller->call;
    bool opens = call->kind == CALL_OPEN;
    bool changes = call->kind == CALL_SET_MODE || call->kind == CALL_SET_LENGTH;
    bool removes = call->kind == CALL_UNLINK || call->kind == CALL_REMOVE_FOLDER;
    int flags = opens ? caller_open_flags(caller) : O_CREAT;
    Target target;
    Target source;
    if (!call->path)
        return NOT_HANDLED;
    const char *given = caller_string(caller, caller_argument(caller, call->path), PATH_MAX);
    const char *path = given ? caller_path(caller, caller_folder(caller, call->folder), given) : NULL;
    if ((flags & O_TMPFILE) == O_TMPFILE || !path || removes_noted_file(gate, caller, given, path) ||
        !find_target(gate, caller, path, opens || changes, &target))
        return GO_ON;
    /* These fail by themselves, and "mkdir -p" and "rm -f" count on it. */
    bool must_exist = changes || removes || !(flags & O_CREAT);
    bool must_be_new = call->kind == CALL_MAKE || call->kind == CALL_LINK;
    bool is_device = S_ISCHR(target.status.st_mode) && !(target.mount && target.mount->kind == MOUNT_MASK);
    if (target.status.st_mode ? must_be_new || is_device : must_exist)
        return GO_ON;
    bool has_source =
        call->source &&
        find_target(gate, caller, caller_given_path(caller, call->source_folder, call->source), false, &source) &&
        source.status.st_mode;
    if (call->kind == CALL_RENAME)
        return has_source ? judge_rename(gate, caller, &source, &target) : GO_ON;
    if (has_source && is_in_overlay(&source) && breaks_gits_link(gate, caller, &source))
        return EXDEV;
    int answer = judge_target(gate, caller, &target, removes);
    if (is_in_overlay(&target) && opens && !(flags & O_TRUNC))
        note_copy_up(gate, caller->arena, &target);
    return answer;
}
