/*
 * Watches the calls that change files: to list what changed in a writable workspace, to name a write that the jail
 * will refuse, and to guard what the host runs later. The mounts decide what can be written; this is best effort.
 */
#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "watch/gate.h"
#include "workspace/guarded.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

typedef enum { OPENS, CHANGES, MAKES_FOLDER, MAKES_LINK, MAKES, REMOVES, LINKS, RENAMES } Effect;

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
    {"mkdir", MAKES_FOLDER, 0, 1},
    {"mkdirat", MAKES_FOLDER, 1, 2},
    {"mknod", MAKES, 0, 1},
    {"mknodat", MAKES, 1, 2},
    {"symlink", MAKES_LINK, 0, 2},
    {"symlinkat", MAKES_LINK, 2, 3},
    {"unlink rmdir", REMOVES, 0, 1},
    {"unlinkat", REMOVES, 1, 2},
    {"link", LINKS, 0, 2, .source = 1},
    {"linkat", LINKS, 3, 4, .source_folder = 1, .source = 2},
    {"rename", RENAMES, 0, 2, .source = 1},
    {"renameat renameat2", RENAMES, 3, 4, .source_folder = 1, .source = 2},
};

typedef struct {
    const char *path;   /* in the jail, with links followed */
    const char *real;   /* the same, where the scratch space and the copy are not mounted */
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
    if (!path || *path != '/' || (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/")) ||
        starts_with(path, "/proc/"))
        return false;
    *target = (Target){.path = path_resolve(caller->arena, "/", path), .has_folder = true};
    SCOPED_FD found = caller_open(caller, path, follows ? 0 : O_NOFOLLOW);
    const char *name = found >= 0 ? "." : path_name(target->path);
    if (found >= 0 && fstat(found, &target->status) != 0)
        return false;
    if (found < 0)
        found = caller_open(caller, path_parent(caller->arena, target->path), O_DIRECTORY);
    const char *real = fd_real_path(caller->arena, found);
    target->has_folder = real;
    target->path = real ? path_resolve(caller->arena, real, name) : target->path;
    target->real = target->path;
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
    if (mount && (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN || mount->kind == MOUNT_FILE))
        stop(gate, target, arena_format(arena, "%s is protected from the payload", target->path),
             "leave it to the operator");
    else
        stop(gate, target, arena_format(arena, "%s cannot be written; %s allows that", target->path, flag),
             arena_format(arena, "write to the workspace or to /tmp, or ask the operator for %s", flag));
    /* The kernel gives the right error, but a read-only mount does not stop writes to a FIFO, and Landlock has no pins.
     */
    return S_ISFIFO(target->status.st_mode) || plan->isolation == ISOLATION_LANDLOCK ? EACCES : GO_ON;
}

static bool read_in_jail(const Caller *caller, const Target *target, Text *content)
{
    *content = text_of("");
    SCOPED_FD file = S_ISREG(target->status.st_mode) ? caller_open(caller, target->real, O_NOFOLLOW) : -1;
    struct stat status;
    return !target->status.st_mode || (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                                       read_file(caller->arena, AT_FDCWD, fd_path(file).path, 256 * KIB, content));
}

/* git writes its settings to a new file and renames that into place, which is the moment to read them. */
static int guard_host(Gate *gate, const Caller *caller, Effect effect, const Target *target, const Target *source)
{
    Arena *arena = caller->arena;
    if (effect == OPENS && S_ISREG(target->status.st_mode) && target->status.st_mode & (S_ISUID | S_ISGID))
        return stop(gate, target, arena_format(arena, "%s is setuid or setgid, and may not be changed", target->path),
                    "change a copy of it");
    const char *top = path_within(target->path, gate->watch->plan->folder) ? gate->watch->plan->folder : "/";
    mode_t type = effect == MAKES_FOLDER ? S_IFDIR
                  : effect == MAKES_LINK ? S_IFLNK
                  : source               ? source->status.st_mode
                                         : S_IFREG;
    Guard guard =
        effect == REMOVES ? GUARD_NONE : guard_of(path_below(target->path, top), type, target->status.st_mode);
    /* A second name would be a way around the first. */
    if (effect == LINKS && source && path_within(source->path, top) &&
        guard_of(path_below(source->path, top), type, type))
        guard = GUARD_ALWAYS;
    if (guard == GUARD_ALWAYS)
        return stop(gate, target, arena_format(arena, "the host would later run %s, or what it names", target->path),
                    "leave it to the operator");
    if (guard == GUARD_NONE || effect == CHANGES)
        return GO_ON;
    Text old_settings;
    Text new_settings;
    if (effect != RENAMES || !source || !read_in_jail(caller, target, &old_settings) ||
        !read_in_jail(caller, source, &new_settings))
        return stop(gate, target, "git's settings may not be written directly", "use git config");
    const char *setting = new_program_setting(arena, old_settings, new_settings);
    return setting
               ? stop(gate, target, arena_format(arena, "the git setting %s would run a program on the host", setting),
                      "pass it for one command, with git -c")
               : GO_ON;
}

static void note_touch(Gate *gate, const Target *target)
{
    Outcome *outcome = gate->outcome;
    const char *workspace = gate->watch->plan->folder;
    if (!path_within(target->path, workspace) || equal(target->path, workspace) ||
        outcome->touched.count == TOUCHED_MAX || map_get(&gate->touched, target->path))
        return;
    const char *path = arena_string(outcome->arena, target->path);
    map_put(outcome->arena, &gate->touched, path, gate);
    const struct stat *status = &target->status;
    struct stat hosts;
    bool is_in_layer = target->mount->kind == MOUNT_OVERLAY;
    bool was_hosts = is_in_layer && status->st_mode && lstat(target->path, &hosts) == 0 &&
                     hosts.st_mtim.tv_sec == status->st_mtim.tv_sec && hosts.st_mtim.tv_nsec == status->st_mtim.tv_nsec;
    LIST_ADD(outcome->arena, &outcome->touched,
             (Touch){path_below(path, workspace), status->st_mode, status->st_size, status->st_mtim, is_in_layer,
                     was_hosts});
}

static void note_overlay_trouble(Gate *gate, const Target *target, bool is_renamed)
{
    struct stat lower;
    const HostIdentity *host = &gate->watch->jail->host;
    if (is_renamed && S_ISDIR(target->status.st_mode)) {
        gate->outcome->renamed_folder = true;
        gate->outcome->renamed_old_folder |= lstat(target->path, &lower) == 0 && S_ISDIR(lower.st_mode);
    }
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

static int judge_target(Gate *gate, const Caller *caller, Effect effect, const Target *target, const Target *source)
{
    if (!target->mount || !target->mount->writable)
        return name_refused_write(gate, caller->arena, target);
    if (gate->watch->plan->isolation == ISOLATION_LANDLOCK && effect == REMOVES && target->mount->kind == MOUNT_HOST &&
        holds_protected_path(gate->watch->plan, target->path))
        return EBUSY;
    if (target->mount->kind == MOUNT_OVERLAY)
        note_overlay_trouble(gate, target, false);
    if (target->mount->kind == MOUNT_OVERLAY || target->mount->kind == MOUNT_COPY)
        note_touch(gate, target);
    if (target->mount->kind != MOUNT_HOST || !target->has_folder)
        return GO_ON;
    note_touch(gate, target);
    return guard_host(gate, caller, effect, target, source);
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
    bool must_be_new = call->effect > CHANGES && call->effect != REMOVES && call->effect != RENAMES;
    if (exists ? must_be_new || S_ISCHR(target.status.st_mode) : must_exist)
        return GO_ON;
    bool has_source = call->source && find_target(gate, caller, call->source_folder, call->source, false, &source) &&
                      source.status.st_mode;
    if (call->effect == RENAMES && !has_source)
        return GO_ON;
    if (call->effect == RENAMES && source.mount && source.mount->kind == MOUNT_OVERLAY)
        note_overlay_trouble(gate, &source, true);
    int answer = call->effect == RENAMES ? judge_target(gate, caller, REMOVES, &source, NULL) : GO_ON;
    return answer == GO_ON ? judge_target(gate, caller, call->effect, &target, has_source ? &source : NULL) : answer;
}
