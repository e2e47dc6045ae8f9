#include "plan/image.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/layout.h"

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

/* The HOME that an image names is root's, and no other user could write there. */
Toolchain image_toolchain(Arena *arena, const Prepared *prepared, StringList readable)
{
    Toolchain toolchain = {readable, prepared->ever_writable, list_split(arena, STANDARD_PATH, ":")};
    FOR_EACH (variable, prepared->image.environment) {
        if (starts_with(*variable, "PATH="))
            toolchain.search_path = list_split(arena, *variable + strlen("PATH="), ":");
        else if (strchr(*variable, '=') && (prepared->policy.is_root || !starts_with(*variable, "HOME=")))
            LIST_ADD(arena, &toolchain.variables, *variable);
    }
    return toolchain;
}

void plan_image(Planner *planner)
{
    Arena *arena = planner->arena;
    const SystemImage *image = &planner->prepared->image;
    FOR_EACH (given, planner->prepared->masked) {
        const char *path = **given == '/' ? image_find(arena, image, *given) : NULL;
        if (path && !mount_around(planner->mounts, path, true) && !holds_mount(planner->mounts, path))
            plan_mount(planner, (Mount){.kind = MOUNT_MASK, .target = path, .inside_image = true});
    }
    /* apt gives its downloads to another user, and stops when it sees that it is still root. */
    const char *apt = planner->policy->is_root ? image_find(arena, image, APT_SETTINGS) : NULL;
    if (apt)
        plan_mount(planner, (Mount){.kind = MOUNT_FILE,
                                    .target = path_resolve(arena, apt, "00jailexec"),
                                    .content = text_of("APT::Sandbox::User \"root\";\n"),
                                    .mode = 0644});
}

const char *plan_home(const Planner *planner)
{
    return planner->policy->is_root && !mount_around(planner->mounts, ROOTS_HOME, true) ? ROOTS_HOME : JAIL_HOME;
}

Seeds plan_seeds_as_mounts(Planner *planner, Seeds seeds)
{
    if (equal(plan_home(planner), JAIL_HOME))
        return seeds;
    FOR_EACH (seed, seeds) {
        const char *path = path_resolve(planner->arena, ROOTS_HOME, seed->path);
        if (!mount_around(planner->mounts, path, true) && !holds_mount(planner->mounts, path))
            plan_mount(planner, (Mount){seed->link ? MOUNT_LINK : MOUNT_FILE, path, seed->link, seed->content, 0644});
    }
    return (Seeds){0};
}
