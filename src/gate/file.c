/*
 * Watches the calls that change files: to list what changed in a writable workspace, and to name a write that the jail
 * will refuse. The mounts decide what can be written, and src/store/guard what may stay; nothing rests on the paths
 * read here.
 */
#include "base/fd.h"
#include "base/path.h"
#include "gate/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

typedef enum { OPENS, CHANGES, MAKES, LINKS, REMOVES, RENAMES } Effect;

/* The positions of the arguments, counted from 1 so that 0 is none. A rename or a link has its source first. */
typedef struct {
    const char *names;
    Effect effect;
    unsigned char folder, path, flags, source_folder, source;
} FileCall;

static const FileCall FILE_CALLS[] = {
    {"openat", OPENS, 1, 2, 3},
    {"open", OPENS, 0, 1, 2},
    {"creat", OPENS, 0, 1},
    {"truncate chmod", CHANGES, 0, 1},
    {"fchmodat fchmodat2", CHANGES, 1, 2},
    {"mkdir", MAKES, 0, 1},
    {"mkdirat", MAKES, 1, 2},
    {"mknod", MAKES, 0, 1},
    {"mknodat", MAKES, 1, 2},
    {"symlink", MAKES, 0, 2},
    {"symlinkat", MAKES, 2, 3},
    {"unlink rmdir", REMOVES, 0, 1},
    {"unlinkat", REMOVES, 1, 2},
    {"link", LINKS, 0, 2, .source = 1},
    {"linkat", LINKS, 3, 4, .source_folder = 1, .source = 2},
    {"rename", RENAMES, 0, 2, .source = 1},
    {"renameat renameat2", RENAMES, 3, 4, .source_folder = 1, .source = 2},
};

typedef struct {
    const char *path;   /* in the jail, with links followed */
    struct stat status; /* a mode of 0 if nothing is there */
    const Mount *mount; /* NULL for the jail's own root */
    bool has_folder;
} Target;

static bool find_target(const Gate *gate, const Caller *caller, unsigned folder, unsigned position, bool follows,
                        Target *target)
{
    const char *given = caller_string(caller, caller->arguments[position - 1], PATH_MAX);
    const char *path =
        given ? caller_path(caller, folder ? (int)caller->arguments[folder - 1] : AT_FDCWD, given) : NULL;
    if (!path || *path != '/')
        return false;
    *target = (Target){.path = path_resolve(caller->arena, "/", path), .has_folder = true};
    if ((path_within(target->path, "/dev") && !path_within(target->path, "/dev/shm")) ||
        path_within(target->path, "/proc"))
        return false;
    SCOPED_FD found = caller_open(caller, path, follows ? 0 : O_NOFOLLOW);
    const char *name = found >= 0 ? "." : path_name(target->path);
    if (found >= 0 && fstat(found, &target->status) != 0)
        return false;
    if (found < 0)
        found = caller_open(caller, path_parent(caller->arena, target->path), O_DIRECTORY);
    const char *real = fd_real_path(caller->arena, found);
    target->has_folder = real;
    target->path = real ? path_resolve(caller->arena, real, name) : target->path;
    target->mount = plan_locate(caller->arena, gate->watch->plan, &target->path);
    return true;
}

static int stop(Gate *gate, const Target *target, const char *message, const char *hint)
{
    gate_violation(gate, (Violation){.kind = VIOLATION_FILE, .target = target->path, .message = message, .hint = hint});
    return EACCES;
}

static int name_refused_write(Gate *gate, Arena *arena, const Target *target)
{
    const Mount *mount = target->mount;
    const JailPlan *plan = gate->watch->plan;
    const Mount *planned = mount_around(plan->mounts, target->path, true);
    /* Python, Java and fontconfig try to write their caches, and do without. */
    if (plan->isolation == ISOLATION_NONE || strstr(target->path, "/__pycache__") ||
        path_within(target->path, "/var/cache") || ends_with(target->path, "/.uuid") ||
        starts_with(target->path, "/tmp/hsperfdata_"))
        return GO_ON;
    if (!mount && planned)
        return stop(gate, target,
                    arena_format(arena, "without namespaces, %s is the host's, and the jail has its own elsewhere",
                                 planned->target),
                    planned->kind == MOUNT_COPY ? "use a path from the current folder"
                                                : "write below $TMPDIR, or ask the operator for --rw /tmp");
    const char *folder = S_ISREG(target->status.st_mode) ? target->path : path_parent(arena, target->path);
    const char *flag = arena_format(arena, "--rw %s", equal(folder, "/") ? target->path : folder);
    if (mount && equal(mount->target, gate->watch->plan->folder))
        flag = "--workspace-mode cow or rw";
    if (mount && mount->kind == MOUNT_PIN && mount->is_run_by_host)
        stop(gate, target,
             arena_format(arena, "%s is read-only, as the host runs it; --include-hooks allows the change",
                          target->path),
             "leave it to the operator");
    else if (mount && mount->is_secret)
        stop(gate, target,
             arena_format(arena, "%s is masked, as it may hold secrets; --rw %s allows the change", target->path,
                          mount->target),
             "leave it to the operator");
    else if (mount && (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN || mount->kind == MOUNT_FILE))
        stop(gate, target, arena_format(arena, "%s is protected from the payload", target->path),
             "leave it to the operator");
    else
        stop(gate, target, arena_format(arena, "%s cannot be written; %s allows that", target->path, flag),
             arena_format(arena, "write to the workspace or to /tmp, or ask the operator for %s", flag));
    /* The kernel gives the right error, but a read-only mount does not stop writes to a FIFO, and Landlock has no pins.
     */
    return S_ISFIFO(target->status.st_mode) || plan->isolation == ISOLATION_LANDLOCK ? EACCES : GO_ON;
}

static void note_touch(Gate *gate, Effect effect, const Target *target)
{
    Outcome *outcome = gate->outcome;
    const char *workspace = gate->watch->plan->folder;
    if (!path_within(target->path, workspace) || equal(target->path, workspace) ||
        outcome->touched.count == TOUCHED_MAX || map_get(&gate->touched, target->path))
        return;
    const char *path = arena_string(outcome->arena, target->path);
    map_put(outcome->arena, &gate->touched, path, gate);
    const struct stat *status = &target->status;
    const WatchHooks *hooks = &gate->watch->hooks;
    LIST_ADD(outcome->arena, &outcome->touched,
             (Touch){path_below(path, workspace), status->st_mode, status->st_size, status->st_mtim});
    if (hooks->on_touch && status->st_mode && target->mount->kind != MOUNT_HOST && !gate->has_renamed_folder)
        hooks->on_touch(hooks->context, path_below(path, workspace), effect != REMOVES);
}

static bool is_in_overlay(const Target *target)
{
    return target->mount && target->mount->kind == MOUNT_OVERLAY;
}

static void note_foreign_owner(Gate *gate, const Target *target)
{
    const HostIdentity *host = &gate->watch->jail->host;
    if (target->status.st_mode && (target->status.st_uid != host->uid || target->status.st_gid != host->gid))
        gate->outcome->met_foreign_owner = true;
}

static bool holds_protected_path(const JailPlan *plan, const char *path)
{
    FOR_EACH (mount, plan->mounts)
        if ((mount->kind == MOUNT_PIN || mount->kind == MOUNT_MASK ||
             (mount->kind == MOUNT_HOST && !mount->writable)) &&
            path_within(mount->target, path))
            return true;
    return false;
}

static int judge_target(Gate *gate, const Caller *caller, Effect effect, const Target *target)
{
    if (!target->mount || !target->mount->writable)
        return name_refused_write(gate, caller->arena, target);
    if (gate->watch->plan->isolation == ISOLATION_LANDLOCK && effect == REMOVES && target->mount->kind == MOUNT_HOST &&
        holds_protected_path(gate->watch->plan, target->path))
        return EBUSY;
    if (is_in_overlay(target))
        note_foreign_owner(gate, target);
    if (target->mount->kind == MOUNT_OVERLAY || target->mount->kind == MOUNT_COPY)
        note_touch(gate, effect, target);
    if (target->mount->kind != MOUNT_HOST || !target->has_folder)
        return GO_ON;
    note_touch(gate, effect, target);
    if (effect == OPENS && S_ISREG(target->status.st_mode) && target->status.st_mode & (S_ISUID | S_ISGID))
        return stop(gate, target,
                    arena_format(caller->arena, "%s is setuid or setgid, and may not be changed", target->path),
                    "change a copy of it");
    return GO_ON;
}

static void prepare_to_move(Gate *gate, const Caller *caller, const Target *moved)
{
    gate->has_renamed_folder = gate->has_renamed_folder || S_ISDIR(moved->status.st_mode);
    if (is_in_overlay(moved) && S_ISDIR(moved->status.st_mode))
        gate_prepare_rename(gate, caller, moved->path);
    else if (is_in_overlay(moved))
        gate_note_copy_up(gate, moved->path, &moved->status);
}

static int judge_rename(Gate *gate, const Caller *caller, const Target *source, const Target *target, bool exchanges)
{
    int answer = judge_target(gate, caller, REMOVES, source);
    answer = answer == GO_ON ? judge_target(gate, caller, RENAMES, target) : answer;
    if (answer != GO_ON || source->mount != target->mount || !target->has_folder)
        return answer;
    prepare_to_move(gate, caller, source);
    if (exchanges)
        prepare_to_move(gate, caller, target);
    return GO_ON;
}

int gate_file(Gate *gate, const Caller *caller, const char *name)
{
    const FileCall *call = FILE_CALLS;
    while (!is_word_in(name, call->names))
        if (++call == FILE_CALLS + COUNT_OF(FILE_CALLS))
            return NOT_HANDLED;
    uint64_t flags = call->flags ? caller->arguments[call->flags - 1] : O_CREAT;
    Target target;
    Target source;
    if ((flags & O_TMPFILE) == O_TMPFILE ||
        !find_target(gate, caller, call->folder, call->path, call->effect <= CHANGES, &target))
        return GO_ON;
    /* These fail by themselves, and "mkdir -p" and "rm -f" count on it. */
    bool exists = target.status.st_mode;
    bool must_exist = call->effect == CHANGES || call->effect == REMOVES || !(flags & O_CREAT);
    bool must_be_new = call->effect == MAKES || call->effect == LINKS;
    if (exists ? must_be_new || S_ISCHR(target.status.st_mode) : must_exist)
        return GO_ON;
    bool has_source = call->source && find_target(gate, caller, call->source_folder, call->source, false, &source) &&
                      source.status.st_mode;
    if (call->effect == RENAMES)
        return has_source ? judge_rename(gate, caller, &source, &target,
                                         equal(name, "renameat2") && caller->arguments[4] & RENAME_EXCHANGE)
                          : GO_ON;
    if (has_source && is_in_overlay(&source) && gate_breaks_gits_link(gate, caller, source.path))
        return EXDEV;
    int answer = judge_target(gate, caller, call->effect, &target);
    if (is_in_overlay(&target) && call->effect == OPENS && call->flags && !(flags & O_TRUNC))
        gate_note_copy_up(gate, target.path, &target.status);
    return answer;
}
