#include "plan/trust.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "plan/image.h"
#include "plan/keystore.h"
#include "plan/settings.h"
#include "settings/authorities.h"
#include "settings/certificates.h"

/* Their tools ignore the system's store, or may have been built to look for it elsewhere. */
#define BUNDLE_VARIABLES                                                                              \
    "SSL_CERT_FILE NIX_SSL_CERT_FILE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS AWS_CA_BUNDLE DENO_CERT " \
    "HTTPLIB2_CA_CERTS "                                                                              \
    "HEX_CACERTS_PATH PERL_LWP_SSL_CA_FILE"
#define SYSTEM_KEYSTORES "/etc/ssl/certs/java/cacerts /etc/pki/ca-trust/extracted/java/cacerts"
/* These two are from the folder above one of programs. */
#define OWN_KEYSTORES "lib/security/cacerts jre/lib/security/cacerts lib/jvm/*/lib/security/cacerts"
#define OWN_BUNDLES "lib/python3*/*-packages/certifi/cacert.pem ssl/cacert.pem"

typedef struct {
    Planner *planner;
    Reader reader;
    Builder bundle; /* all that the jail trusts without the relay */
} Truster;

static Text with_authority(const Planner *planner, Text certificates)
{
    Builder all = {.arena = planner->arena};
    builder_add(&all, certificates);
    builder_add_string(&all, planner->request->authority);
    return builder_text(&all);
}

/* Only what no payload can write is read here, and covered. A file that is covered already is not shown. */
static Found find_store(Truster *truster, const char *path)
{
    Found found = find_file(&truster->reader, path);
    const Mount *around = found.path ? mount_around(truster->planner->mounts, found.path, true) : NULL;
    const Mount *own = mount_around(truster->planner->mounts, path, true);
    bool is_shown = mount_shows_host(around) || (own && own->kind == MOUNT_SYSTEM && equal(own->target, path));
    return found.is_trusted && is_shown ? found : (Found){0};
}

/* A system path that is a link on the host is a mount of its own in the jail. */
static void cover(Truster *truster, const char *path, Found found, Text content)
{
    Planner *planner = truster->planner;
    const Mount *own = mount_around(planner->mounts, path, true);
    Mount file = {.kind = MOUNT_FILE, .target = path, .content = content, .mode = 0444};
    if (own && own->kind == MOUNT_SYSTEM && equal(own->target, path))
        plan_mount(planner, file);
    file.target = found.path;
    if (plan_shows(planner, found.path))
        plan_mount(planner, file);
}

/* Returns the certificates that the file had. */
static Text extend_bundle(Truster *truster, const char *path)
{
    Found found = find_store(truster, path);
    Text certificates = certificates_in(&truster->reader, found);
    if (certificates.length)
        cover(truster, path, found, with_authority(truster->planner, certificates));
    return certificates;
}

/* The image's own are not read here, as anyone may have written them. The caller's take their place. */
static void cover_images_bundles(Truster *truster, StringList paths)
{
    Planner *planner = truster->planner;
    FOR_EACH (path, paths) {
        Found found = truster->bundle.length ? (Found){0} : find_file(&truster->reader, *path);
        if (found.is_trusted)
            builder_add(&truster->bundle, certificates_in(&truster->reader, found));
    }
    Text content = with_authority(planner, builder_text(&truster->bundle));
    FOR_EACH (path, paths)
        if (path == paths.items || image_find(planner->arena, &planner->prepared->image, *path))
            plan_in_image(planner, (Mount){MOUNT_FILE, *path, .content = content, .mode = 0644, .is_per_run = true});
}

static void extend_keystore(Truster *truster, const char *path)
{
    Planner *planner = truster->planner;
    Found found = find_store(truster, path);
    Text store;
    if (read_text(&truster->reader, found, NULL, &store))
        cover(truster, path, found,
              keystore_with(planner->arena, store, planner->request->authority, builder_string(&truster->bundle)));
}

/* Each of the `parts` may have wildcards. A path without any is given whether or not it exists. */
static StringList paths_matching(Arena *arena, const char *folder, StringList parts)
{
    StringList paths = {0};
    if (!parts.count) {
        LIST_ADD(arena, &paths, folder);
        return paths;
    }
    StringList names = strchr(parts.items[0], '*') ? folder_names(arena, folder) : (StringList){parts.items, 1};
    FOR_EACH (name, names)
        if (glob_matches(parts.items[0], *name))
            list_extend(arena, &paths, paths_matching(arena, path_resolve(arena, folder, *name), list_from(parts, 1)));
    return paths;
}

static StringList paths_below(Arena *arena, StringList folders, const char *patterns)
{
    StringList names = list_split(arena, patterns, " ");
    StringList paths = {0};
    FOR_EACH (folder, folders) {
        FOR_EACH (name, names)
            list_extend(arena, &paths, paths_matching(arena, *folder, list_split(arena, *name, "/")));
    }
    return paths;
}

/* Where the programs of the jail's PATH are installed. */
static StringList installations(const Truster *truster)
{
    const Planner *planner = truster->planner;
    Arena *arena = planner->arena;
    const Toolchain *toolchain = &planner->prepared->toolchain;
    StringList folders = list_from(toolchain->folders, 0);
    const char *java_home = nonempty_variable("JAVA_HOME");
    if (java_home && *java_home == '/')
        LIST_ADD(arena, &folders, java_home);
    if (toolchain->pyenv)
        list_extend(arena, &folders, paths_matching(arena, toolchain->pyenv, list_split(arena, "versions *", " ")));
    FOR_EACH (programs, toolchain->search_path) {
        const char *java = path_real(arena, path_resolve(arena, *programs, "java"));
        LIST_ADD(arena, &folders, path_parent(arena, *programs));
        if (java)
            LIST_ADD(arena, &folders, path_parent(arena, path_parent(arena, java)));
    }
    StringList kept = {0};
    FOR_EACH (folder, folders)
        if (!list_contains(kept, *folder) && !path_within_any(*folder, planner->prepared->ever_writable))
            LIST_ADD(arena, &kept, *folder);
    return kept;
}

/* A file of a carried folder is found by its name, which is of one certificate. */
static void extend_carried_files(Truster *truster)
{
    FOR_EACH (file, truster->planner->settings.files) {
        if (!starts_with(file->name, CERTIFICATES_PREFIX))
            continue;
        builder_add(&truster->bundle, file->content);
        if (!strchr(file->name, '/'))
            file->content = with_authority(truster->planner, file->content);
    }
}

/* The last of them wins, as in the payload's environment. */
static const char *value_in(StringList variables, const char *name)
{
    const char *value = NULL;
    size_t length = strlen(name);
    FOR_EACH (variable, variables)
        if (strncmp(*variable, name, length) == 0 && (!(*variable)[length] || (*variable)[length] == '='))
            value = (*variable)[length] ? *variable + length + 1 : nonempty_variable(name);
    return value;
}

/* --env may name a file that the jail shows. It wins over our own variable, so that file must gain the authority. */
static void extend_given_file(Truster *truster, const char *name, const char *path)
{
    Planner *planner = truster->planner;
    (void)extend_bundle(truster, path);
    const char *real = path_real(planner->arena, path);
    const Mount *mount = mount_around(planner->mounts, real ? real : path, true);
    if (!mount || mount->kind != MOUNT_FILE)
        LIST_ADD(planner->arena, planner->warnings,
                 arena_format(planner->arena,
                              "%s names %s, which cannot gain the relay's authority, so its tools may refuse the hosts "
                              "of --credential and --allow-http; leave that --env out",
                              name, path));
}

static void set_variables(Truster *truster, const char *bundle)
{
    Planner *planner = truster->planner;
    Arena *arena = planner->arena;
    StringList names = list_split(arena, CERTIFICATE_VARIABLES, " ");
    StringList passed = list_from(planner->policy->inherited_variables, 0);
    list_extend(arena, &passed, planner->policy->variables);
    FOR_EACH (name, names) {
        const char *given = value_in(passed, *name);
        const char *carried = value_in(planner->settings.variables, *name);
        /* git uses its file beside that folder. */
        if (equal(*name, "GIT_SSL_CAPATH"))
            continue;
        if (given && *given) {
            extend_given_file(truster, *name, given);
            continue;
        }
        /* A carried file has the authority already. A folder cannot gain it, so the bundle takes its place. */
        if (carried ? !ends_with(carried, ".pem") : is_word_in(*name, BUNDLE_VARIABLES))
            LIST_ADD(arena, &planner->settings.variables, arena_format(arena, "%s=%s", *name, bundle));
    }
}

void plan_trust(Planner *planner)
{
    Arena *arena = planner->arena;
    Error error;
    if (!planner->request->authority)
        return;
    SettingsScope scope = settings_scope(arena, planner->request, planner->mounts);
    Truster truster = {planner, {arena, &scope}, {.arena = arena}};
    StringList bundles = list_split(arena, SYSTEM_BUNDLES, " ");
    FOR_EACH (path, bundles) {
        Text certificates = extend_bundle(&truster, *path);
        if (!truster.bundle.length)
            builder_add(&truster.bundle, certificates);
    }
    if (planner->policy->image)
        cover_images_bundles(&truster, bundles);
    extend_carried_files(&truster);
    set_variables(&truster, path_resolve(arena, scope.folder, JAIL_BUNDLE));
    LIST_ADD(arena, &planner->settings.files,
             (CarriedFile){JAIL_BUNDLE, with_authority(planner, builder_text(&truster.bundle))});

    StringList folders = installations(&truster);
    StringList keystores = list_split(arena, SYSTEM_KEYSTORES, " ");
    list_extend(arena, &keystores, paths_below(arena, folders, OWN_KEYSTORES));
    FOR_EACH (path, keystores)
        extend_keystore(&truster, *path);
    bundles = paths_below(arena, folders, OWN_BUNDLES);
    FOR_EACH (path, bundles)
        (void)extend_bundle(&truster, *path);
    if (!reader_close(&truster.reader, &error))
        LIST_ADD(arena, planner->warnings,
                 arena_format(arena, "some trust stores lack the relay's authority: %s", error.message));
}
