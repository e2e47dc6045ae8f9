#include "plan/version_managers.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/version_files.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *program;
    const char *variable; /* names its root */
    const char *root;     /* if that is not set; without "~/", below XDG_DATA_HOME */
    const char *choosers; /* patterns of the caller's variables that choose a version */
    const char *files;    /* that do so, in the current folder or in one above */
    const char *parts;    /* of the root, where the rest may hold credentials; NULL for all */
    const char *setting;  /* a further variable, with its value */
} Manager;

static const Manager MANAGERS[] = {
    {"asdf", "ASDF_DATA_DIR", "~/.asdf", "ASDF_*_VERSION", ".tool-versions .nvmrc .node-version .ruby-version"},
    {"goenv", "GOENV_ROOT", "~/.goenv", "GOENV_VERSION", ".go-version"},
    {"jenv", "JENV_ROOT", "~/.jenv", "JENV_VERSION", ".java-version"},
    /* mise asks for trust because a project's settings can run code. In the jail that is the payload's right anyway. */
    {"mise", "MISE_DATA_DIR", "mise", "MISE_*_VERSION MISE_ENV",
     ".tool-versions mise.toml .mise.toml mise.local.toml .mise.local.toml mise/config.toml .mise/config.toml "
     ".config/mise.toml .nvmrc .node-version .python-version .ruby-version .go-version .java-version",
     .setting = "MISE_TRUSTED_CONFIG_PATHS=/"},
    {"nodenv", "NODENV_ROOT", "~/.nodenv", "NODENV_VERSION", ".node-version"},
    {"pyenv", "PYENV_ROOT", "~/.pyenv", "", ".python-version"},
    {"rbenv", "RBENV_ROOT", "~/.rbenv", "RBENV_VERSION", ".ruby-version"},
    {"rustup", "RUSTUP_HOME", "~/.rustup", "", "rust-toolchain rust-toolchain.toml"},
    {"uv", "UV_PYTHON_INSTALL_DIR", "uv/python", "UV_PYTHON UV_PYTHON_PREFERENCE UV_PROJECT_ENVIRONMENT",
     ".python-version"},
    {"volta", "VOLTA_HOME", "~/.volta", "", "package.json", "bin tools layout.v3 layout.v4"},
};

static const char *folder_named_by(const Finder *finder, const char *variable, const char *usual)
{
    const char *given = getenv(variable);
    if (given && *given == '/')
        return path_resolve(finder->arena, "/", given);
    if (starts_with(usual, "~/"))
        return path_resolve(finder->arena, finder->context->home, usual + strlen("~/"));
    return path_resolve(finder->arena, folder_named_by(finder, "XDG_DATA_HOME", "~/.local/share"), usual);
}

static void pass_choosers(Finder *finder, const char *choosers)
{
    StringList patterns = list_split(finder->arena, choosers, " ");
    for (char **variable = environ; *variable; variable++)
        FOR_EACH (pattern, patterns)
            if (**variable == **pattern &&
                glob_matches(*pattern, arena_copy(finder->arena, *variable, strcspn(*variable, "="))))
                LIST_ADD(finder->arena, &finder->found.variables, arena_string(finder->arena, *variable));
}

static bool has_programs_on_path(const Finder *finder, const char *root)
{
    FOR_EACH (folder, finder->found.search_path)
        if (path_within(*folder, root))
            return true;
    return false;
}

static void show_manager(Finder *finder, const Manager *manager)
{
    Arena *arena = finder->arena;
    Toolchain *found = &finder->found;
    const char *root = folder_named_by(finder, manager->variable, manager->root);
    if (access(root, X_OK) != 0)
        return;
    Resolved way = view_resolve(&HOST_VIEW, arena, "/", root);
    if (planted_link(finder, &way) ||
        !(has_programs_on_path(finder, way.path) || find_program(finder, manager->program)))
        return;
    if (manager->parts)
        show_parts(finder, way.path, manager->parts);
    else
        show_folder(finder, way.path);
    show_links(finder, &way);
    LIST_ADD(arena, &found->variables, arena_format(arena, "%s=%s", manager->variable, way.path));
    if (manager->setting)
        LIST_ADD(arena, &found->variables, manager->setting);
    pass_choosers(finder, manager->choosers);
    StringList files = list_split(arena, manager->files, " ");
    FOR_EACH (file, files)
        if (!list_contains(found->version_files, *file))
            LIST_ADD(arena, &found->version_files, *file);
}

/* Its shims name their root themselves, wherever it is. */
static void find_pyenv(Finder *finder)
{
    Toolchain *found = &finder->found;
    FOR_EACH (folder, found->search_path)
        if (**folder == '/' && equal(path_name(*folder), "shims") && !path_within_any(*folder, found->writable) &&
            is_in_sight(finder, *folder) && access(path_resolve(finder->arena, *folder, "python3"), F_OK) == 0 &&
            access(path_resolve(finder->arena, *folder, "../versions"), F_OK) == 0)
            found->pyenv = path_parent(finder->arena, *folder);
    if (found->pyenv && !list_contains(found->version_files, ".python-version"))
        LIST_ADD(finder->arena, &found->version_files, ".python-version");
}

static const char *configured_pnpm_store(const Finder *finder)
{
    Arena *arena = finder->arena;
    const char *home = finder->context->home;
    const char *files[] = {path_resolve(arena, home, ".npmrc"),
                           path_resolve(arena, folder_named_by(finder, "XDG_CONFIG_HOME", "~/.config"), "pnpm/rc")};
    const char *store = getenv("npm_config_store_dir");
    for (size_t index = 0; !store && index < COUNT_OF(files); index++) {
        const char *real = path_real(arena, files[index]);
        store = real && !path_within_any(real, finder->found.writable) ? setting_in(arena, real, "store-dir") : NULL;
    }
    if (store && starts_with(store, "~/"))
        return path_resolve(arena, home, store + strlen("~/"));
    return store && *store == '/' ? path_resolve(arena, "/", store) : NULL;
}

/* For a project on another file system than the home, pnpm keeps a store at the top of that. */
static void find_pnpm_store(Finder *finder)
{
    Arena *arena = finder->arena;
    if (!find_program(finder, "pnpm"))
        return;
    const char *store = configured_pnpm_store(finder);
    for (const char *folder = finder->context->workspace; !store && !equal(folder, "/");) {
        folder = path_parent(arena, folder);
        if (access(path_resolve(arena, folder, ".pnpm-store"), F_OK) == 0)
            store = path_resolve(arena, folder, ".pnpm-store");
    }
    finder->found.pnpm_store =
        store ? store : path_resolve(arena, folder_named_by(finder, "PNPM_HOME", "pnpm"), "store");
}

void show_version_managers(Finder *finder)
{
    for (size_t index = 0; index < COUNT_OF(MANAGERS); index++)
        show_manager(finder, &MANAGERS[index]);
    if (list_contains(finder->found.version_files, "mise.toml"))
        finder->found.mise_settings = folder_named_by(
            finder, "MISE_CONFIG_DIR",
            path_resolve(finder->arena, folder_named_by(finder, "XDG_CONFIG_HOME", "~/.config"), "mise"));
    find_pyenv(finder);
    find_pnpm_store(finder);
}
