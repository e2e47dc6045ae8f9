#include "plan/toolchain.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/layout.h"
#include "store/view.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const CheckContext *context;
    StringList writable; /* where a payload may have written, in this run or in an earlier one */
    Toolchain found;
} Finder;

StringList callers_search_path(Arena *arena)
{
    const char *search_path = getenv("PATH");
    StringList entries = list_split(arena, search_path ? search_path : "", ":");
    StringList absolute = {0};
    FOR_EACH (entry, entries) {
        const char *resolved = path_resolve(arena, "/", *entry);
        if (**entry == '/' && !equal(resolved, "/") && !list_contains(absolute, resolved))
            LIST_ADD(arena, &absolute, resolved);
    }
    return absolute;
}

static const char *below(const Finder *finder, const char *folder, const char *name)
{
    return path_resolve(finder->arena, folder, name);
}

static bool has(const Finder *finder, const char *folder, const char *name)
{
    return access(below(finder, folder, name), F_OK) == 0;
}

/* Folders that hold far more than programs. */
static bool is_too_broad(const Finder *finder, const char *real)
{
    const CheckContext *context = finder->context;
    return path_within(context->home, real) || path_within(context->workspace, real) ||
           is_word_in(real, "/tmp /var /var/tmp /etc /run /opt /home /mnt /srv") ||
           equal(real, below(finder, context->home, ".local")) || path_within(real, "/proc") ||
           path_within(real, "/sys") || path_within(real, "/dev");
}

static void show(Finder *finder, const char *folder)
{
    const char *real = path_real(finder->arena, folder);
    if (real && !is_too_broad(finder, real) && !path_within(real, finder->context->workspace) &&
        !path_within(real, "/usr") && !path_within_any(real, finder->found.folders))
        LIST_ADD(finder->arena, &finder->found.folders, real);
}

/* A payload in another workspace may have made the link, to any secret. */
static void show_unless_link(Finder *finder, const char *path, int flags)
{
    SCOPED_FD direct = open_deep(AT_FDCWD, path, O_PATH | flags);
    if (direct >= 0)
        show(finder, path);
}

static void show_each(Finder *finder, const char *folder, const char *names)
{
    StringList list = list_split(finder->arena, names, " ");
    FOR_EACH (name, list)
        show_unless_link(finder, below(finder, folder, *name), O_DIRECTORY);
}

static bool has_all(const Finder *finder, const char *folder, const char *names)
{
    StringList list = list_split(finder->arena, names, " ");
    FOR_EACH (name, list)
        if (!has(finder, folder, *name))
            return false;
    return true;
}

/* One name is no proof: a project may have a file "release" or a folder "versions" of its own. */
static bool is_installation(const Finder *finder, const char *root)
{
    static const char *const marks[] = {"conda-meta/history",       "release bin/java lib/libjava.so",
                                        "release bin/java jre/lib", "go.env bin/go pkg/tool",
                                        "shims versions",           "shims installs"};
    for (size_t index = 0; index < COUNT_OF(marks); index++)
        if (has_all(finder, root, marks[index]))
            return true;
    return false;
}

/* After "python -m venv ." a project's own files lie beside those of the environment. */
static void show_venv(Finder *finder, const char *root)
{
    static const char usual[] = "bin lib lib64 include share etc man pyvenv.cfg pip.conf CACHEDIR.TAG .gitignore .lock";
    StringList names = folder_names(finder->arena, root);
    FOR_EACH (name, names) {
        if (!is_word_in(*name, usual)) {
            show_each(finder, root, "lib lib64 include share");
            show_unless_link(finder, below(finder, root, "pyvenv.cfg"), 0);
            return;
        }
    }
    show(finder, root);
}

static bool is_python_installation(const Finder *finder, const char *root)
{
    StringList libraries = folder_names(finder->arena, below(finder, root, "lib"));
    FOR_EACH (library, libraries)
        if (starts_with(*library, "py") && has(finder, root, arena_format(finder->arena, "lib/%s/os.py", *library)))
            return true;
    return false;
}

/* A payload may have made this venv. So of what it points to, only the parts of a real Python are shown. */
static void show_base_python(Finder *finder, const char *venv)
{
    const char *program = path_real(finder->arena, below(finder, venv, "bin/python"));
    const char *root = program ? path_parent(finder->arena, path_parent(finder->arena, program)) : NULL;
    if (root && !path_within_any(root, finder->writable) && is_python_installation(finder, root))
        show_each(finder, root, "bin lib lib64 include ssl");
}

static void add_variable(Finder *finder, const char *name, const char *value)
{
    LIST_ADD(finder->arena, &finder->found.variables, arena_format(finder->arena, "%s=%s", name, value));
}

/* Of ~/.cargo only the programs are shown: the rest holds tokens, and cargo needs a home that it can write. */
static void show_rust(Finder *finder, const char *programs)
{
    const char *given = getenv("RUSTUP_HOME");
    const char *rustup = path_real(finder->arena, given ? given : below(finder, finder->context->home, ".rustup"));
    show(finder, programs);
    if (rustup) {
        show(finder, rustup);
        add_variable(finder, "RUSTUP_HOME", rustup);
    }
}

static void show_programs(Finder *finder, const char *programs)
{
    const char *root = path_parent(finder->arena, programs);
    bool is_venv = has_all(finder, root, "pyvenv.cfg bin/python");
    if (is_venv)
        show_base_python(finder, root);
    /* What a payload can write says nothing about the folders beside it. */
    if (path_within_any(programs, finder->writable))
        return;
    if (is_venv)
        show_venv(finder, root);
    else if (has(finder, programs, "rustup"))
        show_rust(finder, programs);
    else if (equal(path_name(root), ".local"))
        show_each(finder, root, "lib pipx/venvs share/pipx/venvs share/uv/tools share/uv/python");
    else if (is_installation(finder, root))
        show(finder, root);
    else if (is_word_in(path_name(programs), "bin sbin") && !is_too_broad(finder, root))
        show_each(finder, root, "lib lib64 libexec include share");
    show(finder, programs);
}

/* The link of the entry's that a payload could have made, or NULL. */
static const char *writable_link(const Finder *finder, const char *entry)
{
    Resolved found = view_resolve(&HOST_VIEW, finder->arena, "/", entry);
    FOR_EACH (link, found.links)
        if (path_within_any(*link, finder->writable) && !path_within_any(found.path, finder->writable))
            return *link;
    return NULL;
}

/* Installations are large and all alike, so only their upper levels are searched. */
static void find_secrets(Finder *finder, const char *folder)
{
    enum { DEPTH = 4 };
    static const char bulk[] =
        "include man doc src test pkg pkgs envs versions installs toolchains python[0-9]* plugins";
    const Policy *policy = finder->context->policy;
    SearchRules rules = {list_split(finder->arena, ".condarc condarc pip.conf npmrc credentials.toml", " "),
                         list_split(finder->arena, bulk, " "), .budget = policy->mask_budget, .depth = DEPTH};
    if (equal(path_name(folder), "include"))
        rules.depth = 1;
    list_extend(finder->arena, &rules.secret_files, policy->secret_files);
    list_extend(finder->arena, &rules.skipped_names, policy->dependency_folders);
    SearchResult search = search_folder(finder->arena, folder, &rules);
    LIST_ADD(finder->arena, &finder->found.searches, search);
}

static StringList outermost(Arena *arena, StringList folders)
{
    StringList kept = {0};
    FOR_EACH (folder, folders)
        if (!path_within_any(path_parent(arena, *folder), folders))
            LIST_ADD(arena, &kept, *folder);
    return kept;
}

Toolchain find_toolchain(Arena *arena, const CheckContext *context, StringList writable)
{
    Finder finder = {arena, context, writable};
    StringList standard = list_split(arena, STANDARD_PATH, ":");
    StringList entries = callers_search_path(arena);
    FOR_EACH (entry, entries) {
        bool is_system = list_contains(standard, *entry);
        const char *real = is_system ? *entry : path_real(arena, *entry);
        if (!real)
            continue;
        const char *link = equal(real, *entry) || path_within(real, "/usr") ? NULL : writable_link(&finder, *entry);
        if (link) {
            LIST_ADD(arena, &finder.found.warnings,
                     arena_format(arena,
                                  "%s is left off PATH, as a payload could have made the link %s; if you trust where "
                                  "it leads, put %s on PATH instead",
                                  *entry, link, real));
            continue;
        }
        /* A payload in another workspace may have made the link, so it must at least lead to a folder of programs. */
        bool is_trusted = equal(real, *entry) || is_word_in(path_name(real), "bin sbin shims condabin");
        if (equal(path_name(real), "shims") && has(&finder, real, "python3") && has(&finder, real, "../versions") &&
            !path_within_any(real, writable))
            finder.found.pyenv = path_parent(arena, real);
        is_system = is_system || path_within(real, "/usr");
        if (!is_system && is_trusted && !path_within_any(real, finder.found.folders))
            show_programs(&finder, real);
        if (is_system || path_within(real, context->workspace) || path_within_any(real, finder.found.folders))
            LIST_ADD(arena, &finder.found.search_path, real);
    }
    FOR_EACH (entry, standard)
        if (!list_contains(finder.found.search_path, *entry))
            LIST_ADD(arena, &finder.found.search_path, *entry);
    finder.found.folders = outermost(arena, finder.found.folders);
    FOR_EACH (folder, finder.found.folders)
        find_secrets(&finder, *folder);
    return finder.found;
}

/* A payload may have written the file: it is read only if it is a plain one, and only a version's name comes of it. */
static const char *version_in(Arena *arena, const char *folder, const char *name)
{
    enum { VERSION_FILE_MAX = 1024 };
    Text content;
    SCOPED_FD file = open(path_resolve(arena, folder, name), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 || !read_all(arena, file, VERSION_FILE_MAX, &content))
        return NULL;
    return list_join(arena, list_split(arena, content.start, " \t\r\n"), ":");
}

PyenvChoice pyenv_choice(Arena *arena, const Toolchain *toolchain, const char *workspace)
{
    if (!toolchain->pyenv)
        return (PyenvChoice){0};
    PyenvChoice choice = {.version = getenv("PYENV_VERSION")};
    for (const char *folder = workspace; !choice.version && !equal(folder, "/"); folder = path_parent(arena, folder)) {
        choice.version = version_in(arena, folder, ".python-version");
        choice.is_out_of_sight = choice.version && folder != workspace;
    }
    choice.version = choice.version ? choice.version : version_in(arena, toolchain->pyenv, "version");
    if (!choice.version || strchr(choice.version, '/'))
        return (PyenvChoice){0};
    const char *programs = arena_format(arena, "%s/versions/%s/bin", toolchain->pyenv, choice.version);
    choice.programs = access(programs, X_OK) == 0 ? programs : NULL;
    return choice;
}
