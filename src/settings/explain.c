#include "settings/explain.h"

#include "base/path.h"
#include "base/process.h"
#include "relay/access.h"
#include "settings/certificates.h"
#include "settings/credentials.h"
#include "settings/packages.h"

#include <unistd.h>

enum { WARNINGS_MAX = 50 };

bool jail_shows(const Aftermath *run, const char *path)
{
    const Mount *around = mount_around(run->scope->mounts, path, true);
    return mount_shows_host(around) || (around && around->kind == MOUNT_PIN);
}

const char *on_callers_path(Arena *arena, const char *program, const char *home)
{
    const char *search_path = nonempty_variable("PATH");
    StringList entries = list_split(arena, search_path ? search_path : "", ":");
    FOR_EACH (entry, entries) {
        const char *folder = home && path_within(*entry, "~") ? arena_format(arena, "%s%s", home, *entry + 1) : *entry;
        if (*folder == '/' && access(path_resolve(arena, folder, program), X_OK) == 0)
            return path_resolve(arena, folder, program);
    }
    return NULL;
}

const char *showing_flag(Arena *arena, const char *path)
{
    return arena_format(arena, "--ro %s", shell_quote(arena, path));
}

void add_warning(Arena *arena, const Aftermath *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = arena_vformat(arena, format, arguments);
    va_end(arguments);
    if (run->warnings->count < WARNINGS_MAX && !list_contains(*run->warnings, warning))
        LIST_ADD(arena, run->warnings, warning);
}

/* Returns the mirror as HOST:PORT if the policy keeps the jail from it. Where a name leads, only the relay can tell. */
static const char *refused_mirror(Arena *arena, const Policy *policy, const char *url, bool *is_denied)
{
    const char *authority = strstr(url, "://") + strlen("://");
    HostRule place;
    Error ignored;
    if (!parse_host_rule(arena, arena_copy(arena, authority, strcspn(authority, "/")), &place, &ignored))
        return NULL;
    unsigned port = place.first_port ? place.first_port : strstr(url, "http://") ? HTTP_PORT : HTTPS_PORT;
    Access access =
        access_of(arena, policy->network, policy->reachable_hosts, policy->denied_hosts, policy->private_ranges);
    Endpoint endpoint = {place.name ? address_v4(INADDR_LOOPBACK) : place.range.first, port};
    bool is_name = place.name && !equal(place.name, "localhost");
    *is_denied = is_name ? access_denies_name(&access, place.name, port) : access_denies_address(&access, endpoint);
    bool is_allowed =
        is_name ? access_allows_name(&access, place.name, port)
                : access_names_exactly(&access, endpoint) || access_means_localhost(&access, endpoint) ||
                      (!access_forbids_dialling(&access, endpoint.address) && access_allows_address(&access, endpoint));
    return is_allowed && !*is_denied
               ? NULL
               : format_host_port(arena, place.name ? place.name : format_address(arena, endpoint.address), port);
}

static void explain_mirror(Arena *arena, const Aftermath *run, const char *program, const Source *mirror)
{
    const char *file = strstr(mirror->text, "file://");
    const char *path = file ? file + strlen("file://") : *mirror->text == '/' ? mirror->text : NULL;
    if (path) {
        path = path_resolve(arena, "/", path);
        if (!jail_shows(run, path))
            add_warning(arena, run, "%s has %s use the packages in %s, which the jail does not show; %s shows it",
                        mirror->origin, program, path, showing_flag(arena, path));
        return;
    }
    bool is_denied = false;
    const char *refused = refused_mirror(arena, run->policy, mirror->text, &is_denied);
    if (is_denied)
        add_warning(arena, run, "%s has %s use the mirror at %s, which the policy denies", mirror->origin, program,
                    refused);
    else if (refused)
        add_warning(arena, run,
                    "%s has %s use the mirror at %s, which the jail may not reach; %s--allow-host %s allows it",
                    mirror->origin, program, refused,
                    run->policy->network < NETWORK_ALLOWLIST ? "--network allowlist " : "", refused);
    else if (strstr(mirror->text, LEFT_OUT))
        add_warning(arena, run, "the mirror's address in %s seems to hold a token, so %s did not get it whole",
                    mirror->origin, program);
    else if (strchr(mirror->text, '$'))
        add_warning(arena, run, "the mirror's address in %s names a variable, which %s gets only with --env",
                    mirror->origin, program);
}

static const char *how_to_show(Arena *arena, const char *origin)
{
    return *origin == '/' ? arena_format(arena, "%s shows it as it is", showing_flag(arena, origin))
                          : arena_format(arena, "--secret %s passes it in", origin);
}

static void explain_source(Arena *arena, const Aftermath *run, const char *program, const Source *source)
{
    bool has_fetched = run->has_connected || run->was_refused_a_host;
    if (!run->policy->carries_settings) {
        if (source->kind == SOURCE_MIRROR && has_fetched)
            add_warning(arena, run, "%s ran without your mirrors in %s; " CARRY_ADVICE, program, source->origin);
    } else if (source->kind == SOURCE_UNREAD) {
        if (has_fetched || run->has_failed)
            add_warning(arena, run, "%s ran without %s, as %s; %s", program, source->origin, source->text,
                        how_to_show(arena, source->origin));
    } else if (source->kind == SOURCE_BUILD) {
        add_warning(arena, run, "%s ran without %s of %s, as it may hold a credential; %s", program, source->text,
                    *source->origin == '/' ? source->origin : "your environment", how_to_show(arena, source->origin));
    } else if (source->kind == SOURCE_PLANTED) {
        if (has_fetched || run->has_failed)
            add_warning(arena, run, "%s ran without %s, as %s", program, source->origin, source->text);
    } else if (source->kind == SOURCE_MIRROR) {
        if (run->has_failed || run->was_refused_a_host)
            explain_mirror(arena, run, program, source);
    } else if (run->has_failed && run->has_connected) {
        add_warning(arena, run, "%s ran without the credentials in %s; if it needs them, %s", program, source->origin,
                    how_to_show(arena, source->origin));
    }
}

/* Then the payload has it whole, or a stand-in that serves. */
static bool was_given(const Aftermath *run, const char *origin)
{
    const Mount *around = *origin == '/' ? mount_around(run->scope->mounts, origin, true) : NULL;
    FOR_EACH (rule, run->policy->credentials)
        if (starts_with(*rule, origin) && (*rule)[strlen(origin)] == '=')
            return true;
    return (around && around->kind == MOUNT_HOST &&
            !equal(around->target, run->scope->workspace ? run->scope->workspace : "")) ||
           list_contains(run->policy->secrets, origin) || list_contains(run->policy->variables, origin);
}

void explain_package_settings(Arena *arena, const Aftermath *run)
{
    Reader reader = {arena, run->scope};
    Error error;
    bool may_lack_authority = run->has_failed && run->has_connected && run->policy->carries_settings;
    if (may_lack_authority)
        carry_certificate_variables(&reader);
    if (run->uses->package_managers.count)
        carry_package_settings(&reader);
    if (!reader_close(&reader, &error))
        add_warning(arena, run, "cannot tell which of your settings the run lacked: %s", error.message);
    FOR_EACH (source, reader.settings.sources) {
        if (!source->programs && may_lack_authority)
            add_warning(arena, run, "the jail does not trust the authorities in %s, as %s", source->origin,
                        source->text);
        if (source->kind != SOURCE_PLANTED && was_given(run, source->origin) &&
            (source->kind != SOURCE_MIRROR || !run->policy->carries_settings))
            continue;
        FOR_EACH (program, run->uses->package_managers) {
            if (matches_one_of(source->programs, *program)) {
                explain_source(arena, run, *program, source);
                break;
            }
        }
    }
}
