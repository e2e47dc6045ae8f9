#include "settings/certificates.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"

#include <sodium.h>
#include <sys/stat.h>

#define LOCAL_AUTHORITIES "/usr/local/share/ca-certificates"

enum { FOLDER_FILES_MAX = 1000, FOLDER_DEPTH_MAX = 4, NAME_HASH_BYTES = 8, NAME_COST = 256 };

/* They say which store of certificates to use. */
static const char SWITCHES[] = "NODE_USE_SYSTEM_CA DENO_TLS_CA_STORE";

Text certificates_in(Reader *reader, Found file)
{
    Entries entries = {0};
    bool is_read = read_entries(reader, file, FORMAT_PEM, NULL, &entries) && entries.count && entries.items[0].value;
    return text_of(is_read ? entries.items[0].value : "");
}

/* A sandbox keeps these files, so a name must not come to mean other certificates. */
static const char *name_for(Arena *arena, Text content)
{
    unsigned char hash[crypto_hash_sha256_BYTES];
    char digits[2 * NAME_HASH_BYTES + 1];
    (void)crypto_hash_sha256(hash, (const unsigned char *)content.start, content.length);
    return arena_format(arena, CERTIFICATES_PREFIX "%s", sodium_bin2hex(digits, sizeof digits, hash, NAME_HASH_BYTES));
}

static const char *carry_bundle(Reader *reader, Found file)
{
    Text content = certificates_in(reader, file);
    const char *name = arena_format(reader->arena, "%s.pem", name_for(reader->arena, content));
    return content.length ? carry_file(reader, (CarriedFile){name, content}) : NULL;
}

/* OpenSSL finds a certificate in a folder by the file's name, so the names stay. */
static const char *carry_folder(Reader *reader, Found folder)
{
    Arena *arena = reader->arena;
    StringList names = folder_names(arena, folder.path);
    LIST_OF(CarriedFile) files = {0};
    Builder all = {.arena = arena};
    if (!reader_spend(reader, names.count * NAME_COST, folder.path) || names.count > FOLDER_FILES_MAX)
        return NULL;
    FOR_EACH (name, names) {
        Found file = find_shown_file(reader, path_resolve(arena, folder.path, *name), false, NULL);
        Text content = certificates_in(reader, file);
        if (!content.length)
            continue;
        LIST_ADD(arena, &files, (CarriedFile){*name, content});
        builder_format(&all, "%s\n%s", *name, content.start);
    }
    if (!files.count)
        return NULL;
    const char *place = name_for(arena, builder_text(&all));
    FOR_EACH (file, files)
        (void)carry_file(reader, (CarriedFile){arena_format(arena, "%s/%s", place, file->name), file->content});
    return path_resolve(arena, reader->scope->folder, place);
}

static bool is_systems(const Reader *reader, const char *path)
{
    const Mount *around = mount_around(reader->scope->mounts, path, true);
    struct stat status;
    return around && around->kind == MOUNT_SYSTEM && !path_within(path, LOCAL_AUTHORITIES) &&
           stat(path, &status) == 0 && status.st_mode & S_IROTH;
}

const char *carry_certificates(Reader *reader, const char *value, bool is_planted)
{
    if (is_word_in(lower_case(reader->arena, value), "true false yes no on off 0 1 null truststore"))
        return value;
    /* The note on a planted path would print the variable's value. */
    if (is_planted && *value == '$' && !matches_one_of("$HOME/* ${HOME}/*", value))
        return NULL;
    Found found = find_shown_file(reader, expand_path(reader, value), is_planted, NULL);
    if (!found.path || (is_systems(reader, found.path) && (found.is_folder || !reader->scope->copies_all_bundles)))
        return found.path;
    const char *place = map_get(&reader->certificates, found.path);
    if (!place)
        place = found.is_folder ? carry_folder(reader, found) : carry_bundle(reader, found);
    if (place)
        map_put(reader->arena, &reader->certificates, found.path, (void *)place);
    else
        note_source(reader, (Source){SOURCE_UNREAD, NULL, found.path,
                                     found.is_folder ? "it holds no certificate in PEM form, or over 1,000 files"
                                                     : "it holds no certificate in PEM form"});
    return place;
}

/* The jail shows this folder with the system, and people leave an authority's key beside its certificate. */
static void cover_keys(Reader *reader, const char *path, int depth)
{
    Arena *arena = reader->arena;
    Found found = find_file(reader, path);
    struct stat status;
    Text text;
    if (!found.path || !equal(found.path, path) || stat(path, &status) != 0 || !(status.st_mode & (S_IROTH | S_IXOTH)))
        return;
    StringList names = found.is_folder && depth < FOLDER_DEPTH_MAX ? folder_names(arena, path) : (StringList){0};
    FOR_EACH (name, names)
        cover_keys(reader, path_resolve(arena, path, *name), depth + 1);
    if (!read_text(reader, found, NULL, &text))
        return;
    if (!strstr(text.start, "PRIVATE KEY-----") && !matches_one_of("*.key *.p12 *.pfx", path))
        return;
    /* The system's store links to a file that holds both, so its certificates must stay. */
    Text kept = strstr(text.start, "CERTIFICATE-----") ? certificates_in(reader, found) : (Text){0};
    LIST_ADD(arena, &reader->settings.covers,
             (Mount){.kind = kept.length ? MOUNT_FILE : MOUNT_MASK, .target = path, .content = kept, .mode = 0444});
}

/* SSL_CERT_DIR is a list. */
static void carry_folders(Reader *reader, const char *name)
{
    const char *value = nonempty_variable(name);
    StringList folders = list_split(reader->arena, value ? value : "", ":");
    StringList places = {0};
    FOR_EACH (folder, folders) {
        const char *place = carry_certificates(reader, *folder, false);
        if (place)
            LIST_ADD(reader->arena, &places, place);
    }
    if (places.count)
        carry_variable(reader, name, list_join(reader->arena, places, ":"));
}

void carry_certificate_variables(Reader *reader)
{
    StringList names = list_split(reader->arena, CERTIFICATE_VARIABLES, " ");
    list_extend(reader->arena, &names, list_split(reader->arena, SWITCHES, " "));
    FOR_EACH (name, names) {
        const char *value = nonempty_variable(*name);
        if (value && !is_word_in(*name, SWITCHES))
            value = carry_certificates(reader, value, false);
        if (value)
            carry_variable(reader, *name, value);
    }
    carry_folders(reader, "SSL_CERT_DIR");
    if (mount_shows_host(mount_around(reader->scope->mounts, LOCAL_AUTHORITIES, true)))
        cover_keys(reader, LOCAL_AUTHORITIES, 0);
}
