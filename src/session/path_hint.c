#include "session/path_hint.h"

#include "base/fd.h"
#include "base/path.h"
#include "gate/refusal.h"
#include "plan/image.h"
#include "plan/layout.h"
#include "settings/confidential.h"

#include <fcntl.h>
#include <unistd.h>

/* The kernel reads no more of a #! line. */
enum { SHEBANG_BYTES_MAX = 256 };

typedef struct {
    Arena *arena;
    const Prepared *prepared;
    const JailPlan *plan;
    const char *named;  /* the host's path, as the payload spelled it */
    Resolved found;     /* where that leads on the host */
    const Mount *mount; /* what the jail has there */
} Suspect;

static bool is_shown(const Suspect *suspect, const char *path)
{
    return mount_shows_host(mount_around(suspect->plan->mounts, path, true));
}

static bool is_jails_link(const Suspect *suspect, const char *path)
{
    FOR_EACH (mount, suspect->plan->mounts)
        if (mount->kind == MOUNT_LINK && equal(mount->target, path))
            return true;
    return false;
}

static bool shows_links(const Suspect *suspect)
{
    FOR_EACH (link, suspect->found.links)
        if (!is_shown(suspect, *link) && !is_jails_link(suspect, *link))
            return false;
    return true;
}

static bool is_secret(const Suspect *suspect, const char *path)
{
    const Prepared *prepared = suspect->prepared;
    return is_confidential(suspect->arena, &prepared->policy, &(Resolved){path, .links = suspect->found.links}) ||
           path_within_any(path, prepared->masked) || (prepared->state && path_within(path, prepared->state));
}

/* The home and the system's top folders hold far more than any command needs. */
static bool is_too_wide(const Suspect *suspect, const char *folder)
{
    return path_within(suspect->prepared->context.home, folder) || !strchr(folder + 1, '/');
}

/* Root may read everything, but should be told to show only what is public or lies outside the system's settings. */
static bool may_read(const Suspect *suspect)
{
    return access(suspect->found.path, R_OK) == 0 &&
           (suspect->found.status.st_mode & S_IROTH || !path_within(suspect->found.path, "/etc"));
}

static const char *flag(const Suspect *suspect, const char *name, const char *path)
{
    return arena_format(suspect->arena, "%s %s", name, shell_quote(suspect->arena, path));
}

/* A flag with the spelling that the payload used also shows the links on the way. */
static const char *path_to_show(const Suspect *suspect)
{
    return shows_links(suspect) || is_shown(suspect, suspect->named) ? suspect->found.path : suspect->named;
}

static const char *hint_for_read(const Suspect *suspect)
{
    Arena *arena = suspect->arena;
    const char *path = path_to_show(suspect);
    if (!suspect->found.is_whole || !suspect->found.status.st_mode || !may_read(suspect) ||
        (mount_shows_host(suspect->mount) && shows_links(suspect)) || holds_mount(suspect->plan->mounts, path) ||
        is_too_wide(suspect, path))
        return NULL;
    /* A program needs the libraries that were installed with it. */
    const char *folder = path_parent(arena, path);
    const char *prefix = path_parent(arena, folder);
    bool is_installed = equal(path_name(folder), "bin") && !is_too_wide(suspect, prefix) && !strstr(prefix, "/.local");
    return arena_format(arena, "%s is on the host, but the jail does not show it; %s shows it", path,
                        flag(suspect, "--ro", is_installed ? prefix : path));
}

static const char *hint_for_image(const Suspect *suspect)
{
    return suspect->plan->is_root ? NULL
                                  : change_refusal(suspect->arena, suspect->plan, NULL, suspect->named, "").message;
}

/* Tools replace a file by making another beside it, so they need the folder. */
static const char *hint_for_write(const Suspect *suspect)
{
    Arena *arena = suspect->arena;
    const Resolved *found = &suspect->found;
    const char *path = path_to_show(suspect);
    const char *folder = path_parent(arena, path);
    bool exists = found->status.st_mode;
    /* A flag would hand over the host's programs or its list of packages, and an installation needs more still. */
    if (suspect->mount && suspect->mount->kind == MOUNT_SYSTEM)
        return arena_format(arena,
                            "%s belongs to the system, which is read-only in the jail; install into the workspace or "
                            "the home, or run this step outside the jail",
                            path);
    if (suspect->mount && suspect->mount->kind == MOUNT_SCRATCH && suspect->plan->isolation != ISOLATION_NAMESPACES &&
        equal(folder, "/tmp"))
        return "without namespaces, /tmp is the host's; write below $TMPDIR, or --rw /tmp allows that";
    if (!found->is_whole ||
        (suspect->mount && suspect->mount->writable && mount_shows_host(suspect->mount) && shows_links(suspect)) ||
        (suspect->mount && suspect->mount->kind == MOUNT_SCRATCH && equal(folder, suspect->mount->target)))
        return NULL;
    bool is_itself = S_ISDIR(found->status.st_mode) || is_too_wide(suspect, folder);
    const char *opened = is_itself ? path : folder;
    bool is_in_workspace = suspect->mount && equal(suspect->mount->target, suspect->plan->folder);
    bool has_no_flag = is_too_wide(suspect, opened) || access(is_itself && !exists ? folder : opened, W_OK) != 0;
    if (!suspect->mount && suspect->plan->image.name && (has_no_flag || (is_itself && !exists)))
        return hint_for_image(suspect);
    if (has_no_flag)
        return is_in_workspace ? NULL : arena_format(arena, "%s cannot be written; use the workspace or $TMPDIR", path);
    if (is_itself && !exists && !is_in_workspace)
        return arena_format(arena, "%s cannot be written; make it on the host, and then %s allows that", path,
                            flag(suspect, "--rw", path));
    return change_refusal(arena, suspect->plan, suspect->mount, path, flag(suspect, "--rw", opened)).message;
}

/* For what the jail shows in another way than the host has it. */
static const char *hint_for_cover(const Suspect *suspect, bool writes)
{
    const Mount *mount = suspect->mount;
    if (writes)
        return change_refusal(suspect->arena, suspect->plan, mount, suspect->found.path, "").message;
    if (mount->kind != MOUNT_MASK)
        return NULL;
    return mount->is_secret ? arena_format(suspect->arena, "%s is masked, as it may hold secrets; %s shows it",
                                           mount->target, flag(suspect, "--ro", mount->target))
                            : arena_format(suspect->arena, "%s is masked, and no flag shows it", mount->target);
}

static const char *hint_for_socket(const Suspect *suspect)
{
    const char *path = suspect->found.path;
    FOR_EACH (lent, suspect->plan->lent_sockets)
        if (equal(lent->path, path))
            return NULL;
    return arena_format(suspect->arena,
                        "%s is a socket of the host; run this step outside the jail, or %s gives the payload all that "
                        "its server would do for you",
                        path, flag(suspect, "--lend-socket", path));
}

static const char *host_path(Arena *arena, const Prepared *prepared, const JailPlan *plan, Complaint *complaint)
{
    const char *path = starts_with(complaint->path, "~/") ? path_resolve(arena, JAIL_HOME, complaint->path + 2)
                                                          : path_resolve(arena, plan->start, complaint->path);
    const char *given = path;
    (void)plan_locate(arena, plan, &path);
    /* Without namespaces the jail's /tmp lies elsewhere, and a path in it says nothing of the host's /tmp. */
    if (!equal(path, given) && path_within(path, "/tmp") && !path_within(path, plan->folder))
        return NULL;
    if (path_within(path, JAIL_WORKSPACE) && prepared->workspace && !path_within(path, prepared->workspace))
        return path_resolve(arena, prepared->workspace, path_below(path, JAIL_WORKSPACE));
    if (!path_within(path, JAIL_HOME))
        return path;
    /* The jail's home can be written, so all that can fail there is to find what the caller's home has. */
    complaint->use = USE_READ;
    return path_resolve(arena, prepared->context.home, path_below(path, JAIL_HOME));
}

/* That the host has such a program or setting is no help to a jail whose system is an image. */
static bool is_about_image(const Suspect *suspect)
{
    StringList system =
        list_split(suspect->arena, "/bin /etc /lib /lib64 /opt /sbin /usr /var/cache /var/lib /var/log", " ");
    return !mount_around(suspect->plan->mounts, suspect->named, true) &&
           (path_within_any(suspect->named, system) ||
            image_find(suspect->arena, &suspect->plan->image, suspect->named));
}

const char *hint_for_path(Arena *arena, const Prepared *prepared, const JailPlan *plan, Complaint complaint)
{
    Suspect suspect = {arena, prepared, plan, host_path(arena, prepared, plan, &complaint)};
    if (!suspect.named || path_within(suspect.named, "/proc") || path_within(suspect.named, JAIL_FOLDER))
        return NULL;
    if (plan->image.name && is_about_image(&suspect))
        return complaint.use >= USE_WRITE ? hint_for_image(&suspect) : NULL;
    if (!resolve_planted(arena, "/", suspect.named, &suspect.found))
        return NULL;
    const char *real = suspect.found.path;
    const Mount *mount = suspect.mount = mount_around(plan->mounts, real, true);
    mode_t mode = suspect.found.status.st_mode;
    if (mount && (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN || mount->kind == MOUNT_FILE))
        return hint_for_cover(&suspect, complaint.use >= USE_WRITE);
    if ((mount && !mount_shows_host(mount) && mount->kind != MOUNT_SCRATCH) || is_secret(&suspect, suspect.named) ||
        is_secret(&suspect, real))
        return NULL;
    if (S_ISSOCK(mode))
        return hint_for_socket(&suspect);
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return arena_format(arena, "%s is a device of the host, which no jail can use; run this step outside the jail",
                            real);
    if (path_within(real, "/dev") && !path_within(real, "/dev/shm"))
        return NULL;
    /* A tool that makes the folders on the way was refused at the first of them. */
    if (complaint.use == USE_REFUSED_WRITE && !mode && !suspect.found.is_denied) {
        suspect.named = real;
        suspect.found.is_whole = true;
    }
    /* To read what is not there would fail outside too. */
    return complaint.use >= USE_WRITE || (complaint.use == USE_UNKNOWN && !mode) ? hint_for_write(&suspect)
                                                                                 : hint_for_read(&suspect);
}

const char *shown_program(Arena *arena, const Prepared *prepared, const JailPlan *plan, const char *name)
{
    if (plan->image.name)
        return NULL;
    StringList folders = strchr(name, '/') ? list_split(arena, ".", " ") : prepared->toolchain.search_path;
    FOR_EACH (folder, folders) {
        Complaint spelled = {strchr(name, '/') ? name : arena_format(arena, "%s/%s", *folder, name)};
        Suspect suspect = {arena, prepared, plan, host_path(arena, prepared, plan, &spelled)};
        const Resolved *found = &suspect.found;
        if (suspect.named && resolve_planted(arena, "/", suspect.named, &suspect.found) && found->is_whole &&
            S_ISREG(found->status.st_mode) && found->status.st_mode & S_IXUSR && is_shown(&suspect, found->path) &&
            shows_links(&suspect) && !is_secret(&suspect, found->path))
            return found->path;
    }
    return NULL;
}

const char *hint_for_interpreter(Arena *arena, const Prepared *prepared, const JailPlan *plan, const char *name)
{
    const char *script = shown_program(arena, prepared, plan, name);
    SCOPED_FD file = script ? open_deep(AT_FDCWD, script, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
    char start[SHEBANG_BYTES_MAX + 1] = "";
    if (file < 0 || read(file, start, SHEBANG_BYTES_MAX) < 0 || !starts_with(start, "#!"))
        return NULL;
    const char *word = start + strlen("#!") + strspn(start + strlen("#!"), " \t");
    const char *interpreter = arena_copy(arena, word, strcspn(word, " \t\n"));
    const char *hint = *word == '/' ? hint_for_path(arena, prepared, plan, (Complaint){interpreter, USE_READ}) : NULL;
    return hint ? arena_format(arena, "%s is in the jail, but its #! interpreter is not: %s", name, hint) : NULL;
}

const char *hint_for_pattern(Arena *arena, const Prepared *prepared, const JailPlan *plan, const char *pattern)
{
    size_t literal = strcspn(pattern, "*?[");
    const char *slash = pattern[literal] ? memrchr(pattern, '/', literal) : NULL;
    /* The pattern is not matched, as the hint would then let a payload spell out the names in the folder. */
    return slash && slash > pattern
               ? hint_for_path(arena, prepared, plan,
                               (Complaint){text_copy(arena, text_between(pattern, slash)), USE_READ})
               : NULL;
}
