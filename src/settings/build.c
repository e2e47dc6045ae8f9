#include "settings/build.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "settings/credentials.h"
#include "settings/explain.h"

#include <unistd.h>

/* A build fails if one of these names a program that the jail does not show, and the hint then names the flag. */
#define PROGRAM_VARIABLES "CC CXX CPP FC AR"
/* But it passes over a folder that is missing. */
#define SEARCH_VARIABLES                                                                                \
    "CFLAGS CXXFLAGS CPPFLAGS FFLAGS LDFLAGS LDLIBS RUSTFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH " \
    "LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH"
#define BUILDERS                                                                                                   \
    "cc c++ gcc g++ *-gcc *-g++ gcc-[0-9]* g++-[0-9]* clang clang++ clang-[0-9]* gfortran rustc cmake pkg-config " \
    "pkgconf"
#define SYSTEM_LIBRARIES "/usr/lib/x86_64-linux-gnu /usr/lib/aarch64-linux-gnu /usr/lib64 /usr/lib /usr/local/lib"

void carry_build_variables(Reader *reader)
{
    StringList names = list_split(reader->arena, PROGRAM_VARIABLES " " SEARCH_VARIABLES, " ");
    FOR_EACH (name, names) {
        const char *value = reader->scope->has_image ? NULL : nonempty_variable(*name);
        if (value && !may_hold_credential(reader->arena, value))
            carry_variable(reader, *name, value);
    }
}

/* Bash expands a "~" in PATH when it looks for a program, and in the jail that is another home. */
static void explain_program(Arena *arena, const Aftermath *run, const char *started)
{
    const char *meant = on_callers_path(arena, path_name(started), run->scope->home);
    const char *plain = meant ? on_callers_path(arena, path_name(started), NULL) : NULL;
    if (plain && (equal(plain, started) || !strchr(started, '/')) && !equal(meant, plain) && !jail_shows(run, meant))
        add_warning(arena, run,
                    "%s ran in place of %s, as ~ in PATH is the jail's home; write $HOME for it, or %s shows it", plain,
                    meant, showing_flag(arena, path_parent(arena, meant)));
}

static bool has_built(const Aftermath *run)
{
    FOR_EACH (program, run->uses->programs)
        if (matches_one_of(BUILDERS, path_name(*program)))
            return true;
    return false;
}

/* The system's programs were built for the system's libraries. */
static bool ran_own_program(Arena *arena, const Aftermath *run)
{
    FOR_EACH (program, run->uses->programs) {
        const char *path = strchr(*program, '/') ? *program : on_callers_path(arena, *program, NULL);
        if (path && !matches_one_of("/usr/* /bin/* /sbin/*", path))
            return true;
    }
    return false;
}

static bool replaces_system_library(Arena *arena, const char *folder)
{
    StringList places = list_split(arena, SYSTEM_LIBRARIES, " ");
    StringList names = folder_names(arena, folder);
    FOR_EACH (name, names)
        FOR_EACH (place, places)
            if (strstr(*name, ".so") && access(path_resolve(arena, *place, *name), F_OK) == 0)
                return true;
    return false;
}

static void explain_folders(Arena *arena, const Aftermath *run, const char *name, const char *value)
{
    StringList words = list_split(arena, value, " :,=");
    FOR_EACH (word, words) {
        const char *given = *word + (matches_one_of("-I/* -L/*", *word) ? strlen("-I") : 0);
        const char *folder = *given == '/' ? path_resolve(arena, "/", given) : NULL;
        const char *real = folder && !jail_shows(run, folder) ? path_real(arena, folder) : NULL;
        if (!real || jail_shows(run, real) || path_within(run->scope->home, real))
            continue;
        /* A library that only that folder has is missed with an error. */
        if (!equal(name, "LD_LIBRARY_PATH") || run->has_failed || replaces_system_library(arena, real))
            add_warning(arena, run, "%s names %s, which the jail does not show; %s shows it", name, folder,
                        showing_flag(arena, folder));
    }
}

static const char *jails_value(Arena *arena, const Aftermath *run, const char *name)
{
    const char *start = arena_format(arena, "%s=", name);
    FOR_EACH (variable, run->environment)
        if (starts_with(*variable, start))
            return *variable + strlen(start);
    return NULL;
}

static void explain_variable(Arena *arena, const Aftermath *run, const char *name)
{
    const char *value = nonempty_variable(name);
    if (!value || !(equal(name, "LD_LIBRARY_PATH") ? ran_own_program(arena, run) : has_built(run)))
        return;
    const char *inside = jails_value(arena, run, name);
    if (!inside)
        add_warning(arena, run, "%s was not passed in, as it may hold a credential; --env %s passes it in", name, name);
    else if (equal(inside, value) && is_word_in(name, SEARCH_VARIABLES))
        explain_folders(arena, run, name, value);
}

void explain_build_settings(Arena *arena, const Aftermath *run)
{
    const char *search_path = nonempty_variable("PATH");
    if (run->scope->has_image)
        return;
    FOR_EACH (program, run->uses->programs)
        if (search_path && strchr(search_path, '~'))
            explain_program(arena, run, *program);
    StringList names = list_split(arena, PROGRAM_VARIABLES " " SEARCH_VARIABLES, " ");
    FOR_EACH (name, names)
        if (run->policy->carries_settings)
            explain_variable(arena, run, *name);
}
