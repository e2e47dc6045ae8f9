#include "run/toolchain.h"

#include "base/fd.h"
#include "base/path.h"
#include "run/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const CheckContext *context;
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

static void show_each(Finder *finder, const char *folder, const char *names)
{
    StringList list = list_split(finder->arena, names, " ");
    FOR_EACH (name, list) {
        const char *path = below(finder, folder, *name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            show(finder, path);
    }
}

static void show_installation(Finder *finder, const char *root)
{
    static const char *const credentials[] = {".condarc",  "condarc", "pip.conf",
                                              "etc/npmrc", ".npmrc",  "credentials.toml"};
    show(finder, root);
    for (size_t index = 0; index < COUNT_OF(credentials); index++)
        if (has(finder, root, credentials[index]))
            LIST_ADD(finder->arena, &finder->found.credentials, below(finder, root, credentials[index]));
}

static bool is_python_installation(const Finder *finder, const char *root)
{
    StringList libraries = folder_names(finder->arena, below(finder, root, "lib"));
    FOR_EACH (library, libraries)
        if (starts_with(*library, "py") && has(finder, root, arena_format(finder->arena, "lib/%s/os.py", *library)))
            return true;
    return false;
}

/* A payload may have made this venv, so what it points to is shown only if that is really Python. */
static void show_base_python(Finder *finder, const char *venv)
{
    const char *program = path_real(finder->arena, below(finder, venv, "bin/python"));
    const char *root = program ? path_parent(finder->arena, path_parent(finder->arena, program)) : NULL;
    if (root && is_python_installation(finder, root))
        show_installation(finder, root);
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
    if (has(finder, root, "pyvenv.cfg")) {
        show_installation(finder, root);
        show_base_python(finder, root);
    } else if (has(finder, programs, "rustup")) {
        show_rust(finder, programs);
    } else if (has(finder, root, "conda-meta") || has(finder, root, "release") || has(finder, root, "go.env") ||
               (has(finder, root, "shims") && (has(finder, root, "versions") || has(finder, root, "installs")))) {
        show_installation(finder, root);
    } else if (equal(root, below(finder, finder->context->home, ".local"))) {
        show_each(finder, root, "lib pipx/venvs share/pipx/venvs share/uv/tools share/uv/python");
    } else if (is_word_in(path_name(programs), "bin sbin") && !is_too_broad(finder, root)) {
        show_each(finder, root, "lib lib64 libexec include share");
    }
    show(finder, programs);
}

static StringList outermost(Arena *arena, StringList folders)
{
    StringList kept = {0};
    FOR_EACH (folder, folders)
        if (!path_within_any(path_parent(arena, *folder), folders))
            LIST_ADD(arena, &kept, *folder);
    return kept;
}

Toolchain find_toolchain(Arena *arena, const CheckContext *context)
{
    Finder finder = {.arena = arena, .context = context};
    StringList standard = list_split(arena, STANDARD_PATH, ":");
    StringList entries = callers_search_path(arena);
    FOR_EACH (entry, entries) {
        bool is_system = list_contains(standard, *entry);
        const char *real = is_system ? *entry : path_real(arena, *entry);
        if (!real)
            continue;
        /* A payload may once have turned the entry into a link to anywhere, so a link must lead to a folder of
         * programs. */
        bool is_trusted = equal(real, *entry) || is_word_in(path_name(real), "bin sbin shims condabin");
        if (equal(path_name(real), "shims") && has(&finder, real, "python3") && has(&finder, real, "../versions"))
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
