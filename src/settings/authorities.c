#include "settings/authorities.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "settings/certificates.h"

typedef struct {
    Reader reader;
    Map seen;
    Builder all;
    StringList *warnings;
} Collector;

static bool is_new(Collector *collector, const char *path)
{
    if (map_get(&collector->seen, path))
        return false;
    map_put(collector->reader.arena, &collector->seen, path, collector);
    return true;
}

/* Returns why it gave nothing, or NULL. */
static const char *add_path(Collector *collector, const char *path, bool may_be_folder)
{
    Arena *arena = collector->reader.arena;
    Found found = find_file(&collector->reader, path);
    if (!found.path)
        return "there is no such file";
    if (!found.is_trusted)
        return "a payload could have written it; move it out of the workspace and of the --rw folders";
    if (!is_new(collector, found.path))
        return NULL;
    size_t before = collector->all.length;
    StringList names = found.is_folder && may_be_folder ? folder_names(arena, found.path) : (StringList){0};
    FOR_EACH (name, names)
        (void)add_path(collector, path_resolve(arena, found.path, *name), false);
    builder_add(&collector->all, certificates_in(&collector->reader, found));
    return collector->all.length > before || names.count ? NULL : "it gives no certificate in PEM form";
}

static void add_variable(Collector *collector, const char *name)
{
    Arena *arena = collector->reader.arena;
    const char *value = nonempty_variable(name);
    StringList paths = list_split(arena, value ? value : "", equal(name, "SSL_CERT_DIR") ? ":" : "");
    FOR_EACH (path, paths) {
        const char *fault = add_path(collector, *path, true);
        if (fault)
            LIST_ADD(arena, collector->warnings,
                     arena_format(arena, "servers are not verified against %s (%s): %s", *path, name, fault));
    }
}

Text callers_authorities(Arena *arena, StringList writable, StringList *warnings)
{
    Error error;
    Collector collector = {{arena, &(SettingsScope){.writable = writable}}, .all = {.arena = arena}, warnings};
    StringList names = list_split(arena, CERTIFICATE_VARIABLES " SSL_CERT_DIR", " ");
    FOR_EACH (name, names)
        add_variable(&collector, *name);
    /* For OpenSSL and Go each of these replaces one half of the system's store, and either half holds all of it. */
    bool trusts_system = !nonempty_variable("SSL_CERT_FILE") || !nonempty_variable("SSL_CERT_DIR");
    StringList bundles = list_split(arena, trusts_system ? SYSTEM_BUNDLES : "", " ");
    FOR_EACH (bundle, bundles)
        if (!add_path(&collector, *bundle, false))
            break;
    if (!reader_close(&collector.reader, &error))
        LIST_ADD(arena, warnings, arena_format(arena, "some of your authorities were not read: %s", error.message));
    return builder_text(&collector.all);
}
