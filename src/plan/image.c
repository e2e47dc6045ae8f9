#include "plan/image.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/layout.h"
#include "settings/certificates.h"

#include <fcntl.h>
#include <linux/openat2.h>

#define APT_SETTINGS "/etc/apt/apt.conf.d"

const char *image_find(Arena *arena, const SystemImage *image, const char *path)
{
    SCOPED_FD root = image->name ? open(image->root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    SCOPED_FD found = root < 0 ? -1 : open_resolving(root, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
    const char *real = fd_real_path(arena, found);
    return real && path_within(real, image->root) ? path_resolve(arena, "/", path_below(real, image->root)) : NULL;
}

/*
 * Which of the image's variables the payload gets. An image's HOME is root's, where no other user could write. The
 * other variables that are left out would point tools away from the jail's own folders, git settings and certificates.
 */
static bool takes_variable(const Policy *policy, const char *name)
{
    return !is_word_in(name, "PWD TMPDIR GIT_CONFIG_SYSTEM") && (policy->is_root || !equal(name, "HOME")) &&
           !(policy_inspects(policy) && is_word_in(name, CERTIFICATE_VARIABLES));
}

Toolchain image_toolchain(Arena *arena, const Prepared *prepared, StringList readable)
{
    Toolchain toolchain = {readable, prepared->ever_writable, list_split(arena, STANDARD_PATH, ":")};
    FOR_EACH (variable, prepared->image.environment) {
        const char *sign = strchr(*variable, '=');
        if (starts_with(*variable, "PATH="))
            toolchain.search_path = list_split(arena, sign + 1, ":");
        else if (sign && takes_variable(&prepared->policy, text_copy(arena, text_between(*variable, sign))))
            LIST_ADD(arena, &toolchain.variables, *variable);
    }
    return toolchain;
}

/* The path with the image's links followed, as far as the image has it. */
static const char *through_image(const Planner *planner, const char *path)
{
    Arena *arena = planner->arena;
    const char *real = equal(path, "/") ? path : image_find(arena, &planner->prepared->image, path);
    return real ? real : path_resolve(arena, through_image(planner, path_parent(arena, path)), path_name(path));
}

static bool is_below_link(const Planner *planner, const char *path)
{
    FOR_EACH (mount, planner->mounts)
        if (mount->kind == MOUNT_LINK && path_within(path, mount->target))
            return true;
    return false;
}

void plan_in_image(Planner *planner, Mount added)
{
    added.target = through_image(planner, added.target);
    const Mount *around = mount_around(planner->mounts, added.target, true);
    bool is_in_scratch = around && around->kind == MOUNT_SCRATCH && added.kind == MOUNT_SCRATCH;
    if ((!around || is_in_scratch) && !holds_mount(planner->mounts, added.target) &&
        !is_below_link(planner, added.target) && !path_within(added.target, "/dev"))
        LIST_ADD(planner->arena, &planner->mounts, added);
}

/* Masks a path of the image. A mask over a folder also hides the files that we add there, such as /etc/hosts. */
static bool add_mask(Planner *planner, const char *given, Error *error)
{
    const char *path = through_image(planner, given);
    if (mount_around(planner->mounts, path, false) || mount_shows_host(mount_around(planner->mounts, path, true)))
        return true;
    FOR_EACH (mount, planner->mounts)
        if (mount->kind != MOUNT_FILE && mount->kind != MOUNT_LINK && mount->kind != MOUNT_MASK &&
            path_within(mount->target, path))
            return !image_find(planner->arena, &planner->prepared->image, path) ||
                   fail(error, "--mask %s would hide %s, which the jail shows; mask the image's files beside it", given,
                        mount->target);
    plan_mount(planner, (Mount){.kind = MOUNT_MASK, .target = path, .inside_image = true});
    return true;
}

/*
 * A folder of the skeleton would cover a link of the image, such as /lib, and all that lies behind it. So our files
 * follow the link, and our links give way. A host's path has to stay where it is.
 */
static bool keep_images_links(Planner *planner, Error *error)
{
    Arena *arena = planner->arena;
    MountList kept = {0};
    MountList moved = {0};
    FOR_EACH (each, planner->mounts) {
        Mount mount = *each;
        const char *parent = path_parent(arena, mount.target);
        bool is_own = path_within(parent, "/dev") || path_within(parent, JAIL_FOLDER) ||
                      mount_around(planner->mounts, mount.target, false);
        const char *real = is_own ? parent : through_image(planner, parent);
        if (equal(real, parent))
            LIST_ADD(arena, &kept, mount);
        else if (mount.kind == MOUNT_FILE)
            LIST_ADD(arena, &moved, mount);
        else if (mount.kind != MOUNT_LINK)
            return fail(error, "%s cannot be shown, as in the image %s leads to %s; use another path, or another image",
                        mount.target, parent, real);
    }
    planner->mounts = kept;
    FOR_EACH (file, moved)
        plan_in_image(planner, *file);
    return true;
}

bool plan_image(Planner *planner, Error *error)
{
    const Prepared *prepared = planner->prepared;
    if (!prepared->image.name)
        return true;
    if (!keep_images_links(planner, error))
        return false;
    if (!prepared->workspace && !image_find(planner->arena, &prepared->image, prepared->start))
        plan_in_image(planner, (Mount){MOUNT_SCRATCH, prepared->start, "workspace", .mode = 0755, .writable = true,
                                       .executable = planner->policy->scratch_executable});
    /* apt gives its downloads to another user, and stops when it sees that it is still root. */
    if (planner->policy->is_root && image_find(planner->arena, &prepared->image, APT_SETTINGS))
        plan_in_image(planner, (Mount){MOUNT_FILE, APT_SETTINGS "/00jailexec", .mode = 0644,
                                       .content = text_of("APT::Sandbox::User \"root\";\n")});
    FOR_EACH (given, prepared->masked)
        if (**given == '/' && !add_mask(planner, path_resolve(planner->arena, "/", *given), error))
            return false;
    return true;
}

const char *plan_home(const Planner *planner)
{
    bool has_own = planner->policy->is_root && !mount_around(planner->mounts, ROOTS_HOME, true) &&
                   image_find(planner->arena, &planner->prepared->image, ROOTS_HOME);
    return has_own ? ROOTS_HOME : JAIL_HOME;
}

Seeds plan_seeds_as_mounts(Planner *planner, Seeds seeds)
{
    if (equal(plan_home(planner), JAIL_HOME))
        return seeds;
    FOR_EACH (seed, seeds) {
        const char *path = path_resolve(planner->arena, ROOTS_HOME, seed->path);
        if (seed->link || !image_find(planner->arena, &planner->prepared->image, path))
            plan_in_image(planner,
                          (Mount){seed->link ? MOUNT_LINK : MOUNT_FILE, path, seed->link, seed->content, 0644});
    }
    return (Seeds){0};
}
