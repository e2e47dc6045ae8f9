#include "plan/toolchain.h"

#include "base/fd.h"
#include "base/path.h"
#include "plan/installations.h"
#include "plan/layout.h"
#include "plan/version_managers.h"
#include "store/git/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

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

static bool is_executable(const Resolved *way)
{
    return way->is_whole && S_ISREG(way->status.st_mode) && access(way->path, X_OK) == 0;
}

/* Returns the folder's real path, or NULL if it is missing or may not be used. */
static const char *show_entry(Finder *finder, const char *entry)
{
    const char *real = path_real(finder->arena, entry);
    if (!real)
        return NULL;
    Resolved way = equal(real, entry) ? (Resolved){real} : view_resolve(&HOST_VIEW, finder->arena, "/", entry);
    const char *link = path_within(real, "/usr") ? NULL : planted_link(finder, &way);
    if (link) {
        LIST_ADD(finder->arena, &finder->found.warnings,
                 arena_format(finder->arena,
                              "%s is left off PATH, as a payload could have made the link %s; if you trust where "
                              "it leads, put %s on PATH instead",
                              entry, link, real));
        return NULL;
    }
    /* A payload in another workspace may have made the link, so it must at least lead to a folder of programs. */
    bool is_trusted = !way.links.count || is_word_in(path_name(real), "bin sbin shims condabin");
    if (is_trusted && !path_within(real, "/usr") && !path_within_any(real, finder->found.folders))
        show_programs(finder, real);
    if (is_in_sight(finder, real))
        show_links(finder, &way);
    return real;
}

/* A link that stays in its folder leads to nothing new, and most do. */
static StringList links_out_of(Arena *arena, const char *folder)
{
    StringList links = {0};
    SCOPED_FD opened = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SCOPED_FOLDER *listing = opened < 0 ? NULL : folder_list(opened);
    for (const struct dirent *entry; listing && (entry = folder_next(listing));) {
        bool may_be_link = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
        const char *target = may_be_link ? read_link(arena, opened, entry->d_name) : NULL;
        if (target && strchr(target, '/'))
            LIST_ADD(arena, &links, path_resolve(arena, folder, entry->d_name));
    }
    return links;
}

/* In a project, the links may be those of a payload that had it for its workspace. */
static bool lies_in_project(const Finder *finder, const char *folder)
{
    const char *top = git_work_tree(finder->arena, path_resolve(finder->arena, folder, "program"), "/");
    return top && !path_within(finder->context->home, top) && !path_within_any(top, finder->found.folders);
}

/* Where such a link leads nowhere, a shell takes the next program of that name. Those are added to `hidden`. */
static void follow_links(Finder *finder, const char *folder, StringList *hidden)
{
    StringList links = links_out_of(finder->arena, folder);
    FOR_EACH (link, links) {
        Resolved way = view_resolve(&HOST_VIEW, finder->arena, folder, path_name(*link));
        if (!is_executable(&way))
            continue;
        if (!is_in_sight(finder, way.path) && !planted_link(finder, &way) &&
            !path_within_any(way.path, finder->found.writable) && !lies_in_project(finder, folder))
            show_program(finder, way.path);
        if (is_in_sight(finder, way.path))
            show_links(finder, &way);
        else
            LIST_ADD(finder->arena, hidden, *link);
    }
}

static bool comes_first(Arena *arena, StringList entries, const char *program)
{
    FOR_EACH (entry, entries) {
        const char *path = path_resolve(arena, *entry, path_name(program));
        if (access(path, X_OK) == 0)
            return equal(view_resolve(&HOST_VIEW, arena, "/", *entry).path, path_parent(arena, program));
    }
    return false;
}

static bool is_given(const Finder *finder, const char *real)
{
    return path_within_any(real, finder->context->writable) || path_within_any(real, finder->found.readable);
}

/* A program that is only missing says so by itself. */
static void warn_of_substitutes(Finder *finder, StringList entries, StringList hidden)
{
    enum { WARNINGS_MAX = 5 };
    Arena *arena = finder->arena;
    FOR_EACH (program, hidden) {
        const char *other = find_program(finder, path_name(*program));
        Resolved way = other ? view_resolve(&HOST_VIEW, arena, "/", *program) : (Resolved){0};
        if (!is_executable(&way) || is_given(finder, way.path) || !comes_first(arena, entries, *program) ||
            finder->found.substitutes.count >= WARNINGS_MAX)
            continue;
        LIST_ADD(arena, &finder->found.substitutes,
                 arena_format(arena, "%s runs in place of %s, which the jail does not show; --ro %s shows it", other,
                              *program, way.path));
    }
}

static void add_entry(Finder *finder, const char *entry, StringList standard, StringList *hidden)
{
    Arena *arena = finder->arena;
    /* A relative entry means the same inside, and shows nothing. */
    bool is_plain = *entry != '/' || list_contains(standard, entry);
    const char *real = is_plain ? entry : show_entry(finder, path_resolve(arena, "/", entry));
    if (!real || list_contains(finder->found.search_path, real))
        return;
    LIST_ADD(arena, &finder->found.search_path, real);
    StringList names = is_plain || is_in_sight(finder, real) ? (StringList){0} : folder_names(arena, real);
    FOR_EACH (name, names)
        LIST_ADD(arena, hidden, path_resolve(arena, real, *name));
}

/* Build tools go by these variables before they look at PATH. */
static void show_named_installations(Finder *finder)
{
    static const char *const variables[] = {"JAVA_HOME", "GOROOT"};
    for (size_t index = 0; index < COUNT_OF(variables); index++) {
        const char *root = getenv(variables[index]);
        if (root && *root == '/')
            (void)show_entry(finder, path_resolve(finder->arena, root, "bin"));
    }
}

Toolchain find_toolchain(Arena *arena, const CheckContext *context, StringList readable, StringList writable)
{
    Finder finder = {arena, context, {readable, writable}};
    StringList standard = list_split(arena, STANDARD_PATH, ":");
    const char *search_path = getenv("PATH");
    StringList entries = list_split(arena, search_path ? search_path : "", ":");
    StringList hidden = {0};
    FOR_EACH (entry, entries)
        add_entry(&finder, *entry, standard, &hidden);
    show_named_installations(&finder);
    /* The system's own folders are large, and their links stay in the system. */
    FOR_EACH (folder, finder.found.search_path)
        if (**folder == '/' && !is_word_in(*folder, "/usr/bin /usr/sbin /bin /sbin") &&
            !path_within(*folder, "/nix/store") && is_in_sight(&finder, *folder))
            follow_links(&finder, *folder, &hidden);
    FOR_EACH (entry, standard)
        if (!list_contains(finder.found.search_path, *entry))
            LIST_ADD(arena, &finder.found.search_path, *entry);
    show_version_managers(&finder);
    warn_of_substitutes(&finder, callers_search_path(arena), hidden);
    finish_toolchain(&finder);
    return finder.found;
}
