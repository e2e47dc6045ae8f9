#include "plan/system.h"

#include "base/path.h"
#include "plan/image.h"
#include "plan/layout.h"
#include "plan/public_tree.h"
#include "plan/settings.h"
#include "plan/trust.h"
#include "store/git/config.h"

#include <sys/utsname.h>
#include <unistd.h>

static void add_devices(Arena *arena, MountList *mounts)
{
    static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/urandom", "/dev/tty"};
    static const PathAlias links[] = {{"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
                                      {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
                                      {"/dev/ptmx", "pts/ptmx"},          {"/dev/random", "urandom"},
                                      {"/etc/mtab", "/proc/self/mounts"}};
    /* /dev/tty leads only to a terminal made inside: the jail has a session of its own. */
    for (size_t index = 0; index < COUNT_OF(devices); index++)
        LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_DEVICE, .target = devices[index], .source = devices[index]});
    for (size_t index = 0; index < COUNT_OF(links); index++)
        LIST_ADD(arena, mounts,
                 (Mount){.kind = MOUNT_LINK, .target = links[index].name, .source = links[index].target});
    LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_TERMINALS, .target = "/dev/pts"});
    LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_PROC, .target = "/proc"});
}

/* No namespace keeps these from naming the host's keys, boot options, disks, modules and attached devices. */
static void hide_host_in_proc(Arena *arena, MountList *mounts)
{
    static const char *const files[] = {"/proc/cmdline",    "/proc/diskstats",   "/proc/key-users",
                                        "/proc/keys",       "/proc/mdstat",      "/proc/modules",
                                        "/proc/partitions", "/proc/sched_debug", "/proc/swaps"};
    static const char *const folders[] = {"/proc/acpi", "/proc/asound", "/proc/bus", "/proc/driver",
                                          "/proc/fs",   "/proc/scsi",   "/proc/spl"};
    /* Programs cope with an empty file better than with one that they cannot open. */
    for (size_t index = 0; index < COUNT_OF(files); index++)
        if (access(files[index], F_OK) == 0)
            LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_DEVICE, .target = files[index], .source = "/dev/null"});
    for (size_t index = 0; index < COUNT_OF(folders); index++)
        if (access(folders[index], F_OK) == 0)
            LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_MASK, .target = folders[index]});
}

static void add_scratch(Arena *arena, const Policy *policy, const char *target, const char *name, mode_t mode,
                        MountList *mounts)
{
    LIST_ADD(arena, mounts,
             (Mount){.kind = MOUNT_SCRATCH,
                     .target = target,
                     .source = name,
                     .mode = mode,
                     .writable = true,
                     .executable = policy->scratch_executable});
}

static void add_file(Arena *arena, const char *target, const char *content, MountList *mounts)
{
    LIST_ADD(arena, mounts,
             (Mount){.kind = MOUNT_FILE,
                     .target = target,
                     .content = text_of(content),
                     .mode = 0644,
                     .is_per_run = is_word_in(target, "/etc/hosts /etc/resolv.conf")});
}

static bool image_has(const Planner *planner, const char *path)
{
    return image_find(planner->arena, &planner->prepared->image, path);
}

/* Our git settings include the image's /etc/gitconfig. So if the image has that file, ours must lie elsewhere. */
const char *git_settings_path(const Planner *planner)
{
    return image_has(planner, GIT_SETTINGS) ? JAIL_FOLDER "/" SCRATCH_GIT_SETTINGS : GIT_SETTINGS;
}

/* The caller's are included, so that this file is the same for each run, and can be in a frame. */
static const char *git_settings(const Planner *planner)
{
    Builder text = {.arena = planner->arena};
    builder_add_string(&text,
                       "[user]\nname = jailexec\nemail = jailexec@localhost\n[core]\nexcludesFile = " JAIL_GIT_IGNORE
                       "\n[safe]\ndirectory = *\n");
    if (image_has(planner, GIT_SETTINGS))
        git_config_add(&text, &(GitSetting){"include.path", GIT_SETTINGS});
    if (policy_inspects(planner->policy))
        git_config_add(&text,
                       &(GitSetting){"http.sslcainfo",
                                     path_resolve(planner->arena, settings_folder(planner->arena, planner->request),
                                                  JAIL_BUNDLE)});
    if (planner->policy->carries_settings)
        git_config_add(&text,
                       &(GitSetting){"include.path",
                                     path_resolve(planner->arena, settings_folder(planner->arena, planner->request),
                                                  CARRIED_GIT_SETTINGS)});
    return builder_string(&text);
}

void plan_public_folders(Planner *planner)
{
    Arena *arena = planner->arena;
    const Policy *policy = planner->policy;
    MountList found = {0};
    if (!policy->public_folders.count || policy->image)
        return;
    StringList secrets = list_from(policy->system_secrets, 0);
    FOR_EACH (name, policy->secret_files)
        LIST_ADD(arena, &secrets, arena_format(arena, "*/%s", *name));
    FOR_EACH (folder, policy->public_folders)
        add_public_tree(arena, path_resolve(arena, "/", *folder), secrets, &found);
    FOR_EACH (mount, found) {
        bool is_planned = mount_around(planner->mounts, mount->target, true);
        FOR_EACH (other, planner->mounts)
            is_planned = is_planned || equal(other->target, mount->target);
        if (!is_planned)
            LIST_ADD(arena, &planner->mounts, *mount);
    }
}

/* Without namespaces the jail has the host's name, which programs look up to find their own address. */
static const char *hosts_table(Arena *arena, bool is_own)
{
    struct utsname host;
    bool has_name = !is_own && uname(&host) == 0 && *host.nodename && !strpbrk(host.nodename, " \t\n#");
    return arena_format(arena, "127.0.0.1 localhost jail%s%s\n::1 localhost\n", has_name ? " " : "",
                        has_name ? host.nodename : "");
}

/* Java and others take the home from the user's entry, and not from HOME. */
static const char *real_home(Arena *arena, const PlanRequest *request)
{
    const char *scratch = request->has_mounts ? NULL : request->scratch_folder;
    return scratch && !strpbrk(scratch, ":\n") ? path_resolve(arena, scratch, "home") : JAIL_HOME;
}

/* Root's accounts are the image's, so that it can add to them. */
static void add_account_file(Planner *planner, const char *path, const char *content)
{
    if (!planner->policy->is_root || !image_has(planner, path))
        add_file(planner->arena, path, content, &planner->mounts);
}

static void add_accounts(Planner *planner, bool has_relay)
{
    Arena *arena = planner->arena;
    const Policy *policy = planner->policy;
    bool is_own = planner->request->has_mounts;
    unsigned group = is_own ? policy_user(policy) : getegid();
    const char *users = arena_format(arena, JAIL_USER_NAME ":x:%u:%u::%s:%s\nroot:x:0:0::/:/bin/false\n",
                                     is_own ? policy_user(policy) : geteuid(), group,
                                     real_home(arena, planner->request), jails_shell(arena, planner->prepared));
    /* Files of the host's groups show as 65534. */
    const char *groups = arena_format(arena, "root:x:0:\n" JAIL_USER_NAME ":x:%u:\n%s", group,
                                      group == 65534 ? "" : "nogroup:x:65534:\n");
    add_account_file(planner, "/etc/passwd", policy->is_root ? "root:x:0:0::" ROOTS_HOME ":/bin/sh\n" : users);
    add_account_file(planner, "/etc/group", policy->is_root ? "root:x:0:\n" : groups);
    add_account_file(planner, "/etc/nsswitch.conf",
                     arena_format(arena, "passwd: files\ngroup: files\nhosts: files%s\n", has_relay ? " dns" : ""));
}

const char *jails_shell(Arena *arena, const Prepared *prepared)
{
    return !prepared->image.name || image_find(arena, &prepared->image, "/bin/bash") ? "/bin/bash" : "/bin/sh";
}

/* With an image, the only system paths of the host that are shown are those below /sys, which describe the machine. */
static StringList system_paths_of(Arena *arena, const Policy *policy)
{
    StringList paths = {0};
    FOR_EACH (path, policy->system_paths)
        if (!policy->image || path_within(*path, "/sys"))
            LIST_ADD(arena, &paths, *path);
    return paths;
}

void plan_system(Planner *planner, bool has_relay)
{
    Arena *arena = planner->arena;
    const Policy *policy = planner->policy;
    MountList *mounts = &planner->mounts;
    add_system_paths(planner->prepared->system, system_paths_of(arena, policy), arena, mounts);
    add_devices(arena, mounts);
    add_scratch(arena, policy, "/tmp", "tmp", 01777, mounts);
    if (!policy->is_root || !image_has(planner, "/var/tmp"))
        LIST_ADD(arena, mounts, (Mount){.kind = MOUNT_LINK, .target = "/var/tmp", .source = "/tmp"});
    add_scratch(arena, policy, "/dev/shm", "shm", 01777, mounts);
    add_scratch(arena, policy, JAIL_HOME, SCRATCH_HOME, 0700, mounts);
    if (policy->workspace_mode == WORKSPACE_NONE && !image_has(planner, JAIL_WORKSPACE))
        add_scratch(arena, policy, JAIL_WORKSPACE, "workspace", 0755, mounts);

    bool is_own = planner->request->has_mounts;
    /* Without namespaces, Landlock grants only a few files of /proc. */
    if (is_own)
        hide_host_in_proc(arena, mounts);
    add_accounts(planner, has_relay);
    add_file(arena, "/etc/hosts", hosts_table(arena, is_own), mounts);
    /* glibc ranks addresses by trying UDP sockets. Without them it would put IPv6 first, which is absent too. */
    if (!is_own)
        add_file(arena, "/etc/gai.conf", "precedence ::ffff:0:0/96 100\n", mounts);
    if (has_relay)
        add_file(arena, "/etc/resolv.conf",
                 arena_format(arena, "nameserver " RELAY_ADDRESS "\nsearch .\noptions timeout:3 attempts:5%s\n",
                              is_own ? "" : " use-vc"),
                 mounts);
    add_file(arena, git_settings_path(planner), git_settings(planner), mounts);
}
