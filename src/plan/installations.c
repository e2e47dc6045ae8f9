#include "plan/installations.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/version_files.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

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

const char *planted_link(const Finder *finder, const Resolved *way)
{
    FOR_EACH (link, way->links)
        if (path_within_any(*link, finder->found.writable) && !path_within_any(way->path, finder->found.writable))
            return *link;
    return NULL;
}

void show_links(Finder *finder, const Resolved *way)
{
    FOR_EACH (link, way->links)
        if (!is_in_sight(finder, *link) && !list_contains(finder->found.links, *link))
            LIST_ADD(finder->arena, &finder->found.links, *link);
}

bool is_in_sight(const Finder *finder, const char *real)
{
    return path_within(real, finder->context->workspace) || path_within_any(real, finder->found.folders) ||
           path_within_any(real, finder->shown) || path_within_any(real, finder->context->policy->system_paths);
}

const char *find_program(const Finder *finder, const char *name)
{
    FOR_EACH (folder, finder->found.search_path) {
        const char *path = **folder == '/' ? below(finder, *folder, name) : "";
        const char *real = access(path, X_OK) == 0 ? path_real(finder->arena, path) : NULL;
        if (real && is_in_sight(finder, real))
            return path;
    }
    return NULL;
}

void show_folder(Finder *finder, const char *folder)
{
    const char *real = path_real(finder->arena, folder);
    if (real && !is_too_broad(finder, real) && !is_in_sight(finder, real))
        LIST_ADD(finder->arena, &finder->found.folders, real);
}

/* A payload in another workspace may have made the link, to any secret. */
static void show_unless_link(Finder *finder, const char *path)
{
    SCOPED_FD direct = open_deep(AT_FDCWD, path, O_PATH);
    if (direct >= 0)
        show_folder(finder, path);
}

void show_parts(Finder *finder, const char *folder, const char *names)
{
    StringList list = list_split(finder->arena, names, " ");
    FOR_EACH (name, list)
        show_unless_link(finder, below(finder, folder, *name));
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
            show_parts(finder, root, "lib lib64 include share pyvenv.cfg");
            return;
        }
    }
    show_folder(finder, root);
}

static bool is_python_installation(const Finder *finder, const char *root)
{
    StringList libraries = folder_names(finder->arena, below(finder, root, "lib"));
    FOR_EACH (library, libraries)
        if (starts_with(*library, "py") && has(finder, root, arena_format(finder->arena, "lib/%s/os.py", *library)))
            return true;
    return false;
}

/* A venv that was made with --copies has no link to its Python, only the name of the folder. */
static Resolved find_base_python(const Finder *finder, const char *venv)
{
    Resolved way;
    if (!resolve_planted(finder->arena, venv, "bin/python", &way))
        return way;
    const char *home = S_ISREG(way.status.st_mode) && path_within(way.path, venv)
                           ? setting_in(finder->arena, below(finder, venv, "pyvenv.cfg"), "home")
                           : NULL;
    if (home && *home == '/')
        (void)resolve_planted(finder->arena, "/", below(finder, home, "python3"), &way); /* then it is not whole */
    return way;
}

/* A payload may have made this venv. So of what it points to, only the parts of a real Python are shown. */
const char *show_base_python(Finder *finder, const char *venv)
{
    Resolved way = find_base_python(finder, venv);
    if (!way.is_whole || !S_ISREG(way.status.st_mode))
        return NULL;
    const char *programs = path_parent(finder->arena, way.path);
    const char *root = path_parent(finder->arena, programs);
    /* Conda's Python has its certificate authorities in ssl. Under another prefix, such as the home, that may hold
     * keys. */
    const char *parts = has(finder, root, "conda-meta") ? "bin lib lib64 include ssl" : "bin lib lib64 include";
    if (!is_in_sight(finder, way.path) && equal(path_name(programs), "bin") && starts_with(path_name(way.path), "py") &&
        !path_within_any(root, finder->found.writable) && is_python_installation(finder, root))
        show_parts(finder, root, parts);
    if (is_in_sight(finder, way.path))
        show_links(finder, &way);
    return way.path;
}

/* SDKMAN keeps each version of a tool in candidates/TOOL/VERSION. */
static bool is_sdkman_candidate(const Finder *finder, const char *root)
{
    return strstr(root, "/candidates/") && has(finder, root, "../../../bin/sdkman-init.sh");
}

void show_programs(Finder *finder, const char *programs)
{
    const char *root = path_parent(finder->arena, programs);
    bool is_venv = has_all(finder, root, "pyvenv.cfg bin/python");
    if (is_venv)
        (void)show_base_python(finder, root);
    /* What a payload can write says nothing about the folders beside it. */
    if (path_within_any(programs, finder->found.writable))
        return;
    /* Of ~/.cargo only the programs are shown: the rest holds tokens, and cargo needs a home that it can write. */
    bool has_libraries = is_word_in(path_name(programs), "bin sbin") && !has(finder, programs, "rustup");
    if (is_venv)
        show_venv(finder, root);
    else if (equal(path_name(root), ".local"))
        show_parts(finder, root, "lib pipx/venvs share/pipx/venvs share/uv/tools share/uv/python");
    else if (is_installation(finder, root) || is_sdkman_candidate(finder, root) ||
             equal(path_name(root), "node_modules"))
        show_folder(finder, root);
    else if (has_all(finder, root, "Cellar bin/brew"))
        show_parts(finder, root, "Cellar opt lib libexec include share");
    else if (has_libraries && !is_too_broad(finder, root))
        show_parts(finder, root, "lib lib64 libexec include share");
    show_folder(finder, programs);
}

/* On some file systems every file has the mode of a program. */
static bool is_program(const char *path)
{
    char start[SELFMAG];
    SCOPED_FD file = open_deep(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return file >= 0 && read_exactly(file, start, sizeof start) &&
           (memcmp(start, ELFMAG, SELFMAG) == 0 || memcmp(start, "#!", 2) == 0);
}

void show_program(Finder *finder, const char *program)
{
    static const char packages[] = "/node_modules/";
    const char *folder = path_parent(finder->arena, program);
    const char *package = strstr(program, packages);
    if (!is_program(program))
        return;
    /* A package of Node's finds what it needs in every such folder above it. */
    if (package)
        show_folder(finder, text_copy(finder->arena, text_between(program, package + strlen(packages) - 1)));
    else if (is_word_in(path_name(folder), "bin sbin"))
        show_programs(finder, folder);
    else
        show_folder(finder, program);
}

/* Installations are large and all alike, so only their upper levels are searched. */
static void find_secrets(Finder *finder, const char *folder)
{
    enum { DEPTH = 4 };
    static const char bulk[] = "include man doc src test pkg pkgs envs versions installs toolchains python[0-9]* "
                               "plugins store Cellar image inventory";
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

void finish_toolchain(Finder *finder)
{
    finder->found.folders = outermost(finder->arena, finder->found.folders);
    FOR_EACH (folder, finder->found.folders)
        find_secrets(finder, *folder);
}
