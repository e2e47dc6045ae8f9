#include "settings/packages.h"

#include "base/path.h"
#include "settings/certificates.h"
#include "settings/credentials.h"
#include "settings/formats/document.h"

#include <unistd.h>

/* Patterns are matched in lower case, with "-" for "_". A key's parts are joined by dots, less its places in lists. */
typedef struct {
    const char *programs;
    const char *files; /* from the one that counts most. Of "A|B", B counts only if A's variable is not set */
    Format format;
    const char *seed;         /* the file that they make in the jail's home; NULL if they are programs themselves */
    const char *keys;         /* that are carried */
    const char *urls;         /* keys that are carried only if their value is a URL */
    const char *certificates; /* keys that name a file of them */
    const char *prefix;       /* a variable is this, and then one of those keys */
    const char *variables;    /* others that are carried */
    const char *build_keys;   /* that decide what is built or installed; an image gets none */
} PackageManager;

#define PIP_KEYS "*index-url *trusted-host *find-links *no-index *.index *timeout *retries *require-virtualenv"
#define NPM_PROGRAMS "npm npx pnpm pnpx yarn yarnpkg bun bunx corepack"
#define NPM_KEYS                                                                                                      \
    "registry @*:registry strict-ssl ca ca[[]] ignore-scripts save-exact save-prefix legacy-peer-deps fetch-retries " \
    "fetch-timeout min-release-age minimum-release-age"
#define NPM_URLS "disturl *-mirror *-binary-site *-binary-host *-download-host"
#define MAVEN_PROFILE "settings.profiles.profile."

static const PackageManager MANAGERS[] = {
    {"pip pip[23]* pipx pipenv pip-compile pip-sync",
     "$PIP_CONFIG_FILE $VIRTUAL_ENV/pip.conf $PIP_CONFIG_FILE|$XDG_CONFIG_HOME/pip/pip.conf "
     "$PIP_CONFIG_FILE|~/.pip/pip.conf /etc/pip.conf /etc/xdg/pip/pip.conf",
     FORMAT_INI, ".config/pip/pip.conf", PIP_KEYS, .certificates = "cert *.cert", .prefix = "pip-",
     .variables = "pipenv-pypi-mirror", .build_keys = "*require-hashes *only-binary *no-binary *prefer-binary"},
    {"uv uvx", "$UV_CONFIG_FILE|$XDG_CONFIG_HOME/uv/uv.toml $UV_CONFIG_FILE|/etc/uv/uv.toml", FORMAT_TOML,
     ".config/uv/uv.toml",
     "index default-index index.name index.url index.default index.explicit index.format *index-url *find-links "
     "*no-index *index-strategy native-tls system-certs *insecure-host *-install-mirror exclude-newer http-timeout",
     .prefix = "uv-",
     .build_keys = "*require-hashes *only-binary *no-binary *no-binary-package *no-build *no-build-package"},
    {"pdm", "$XDG_CONFIG_HOME/pdm/config.toml", FORMAT_TOML, ".config/pdm/config.toml",
     "pypi.url pypi.*.url pypi*.verify-ssl pypi.*.type", .certificates = "pypi*.ca-certs", .variables = "pdm-pypi-url"},
    {NPM_PROGRAMS,
     "$NPM_CONFIG_USERCONFIG|$npm_config_userconfig|~/.npmrc "
     "$NPM_CONFIG_GLOBALCONFIG|$npm_config_globalconfig|$NVM_BIN/../etc/npmrc|/usr/local/etc/npmrc /usr/etc/npmrc "
     "/etc/npmrc",
     FORMAT_PAIRS, ".npmrc", NPM_KEYS, NPM_URLS, "cafile", "npm-config-",
     "corepack-npm-registry electron-mirror sass-binary-site playwright-download-host puppeteer-download-base-url "
     "cypress-download-mirror nodejs-org-mirror nvm-nodejs-org-mirror"},
    {"pnpm pnpx", "$XDG_CONFIG_HOME/pnpm/rc", FORMAT_PAIRS, ".config/pnpm/rc", NPM_KEYS, NPM_URLS, "cafile",
     "pnpm-config-"},
    {"yarn yarnpkg", "~/.yarnrc", FORMAT_WORDS, ".yarnrc", NPM_KEYS, NPM_URLS, "cafile", "yarn-"},
    {"yarn yarnpkg", "~/.yarnrc.yml", FORMAT_YAML, ".yarnrc.yml",
     "*npmregistryserver npm-registry-server unsafehttpwhitelist unsafe-http-whitelist enablestrictssl enablescripts",
     .certificates = "*cafilepath https-ca-file-path", .prefix = "yarn-"},
    {"bun bunx", "$XDG_CONFIG_HOME/.bunfig.toml ~/.bunfig.toml", FORMAT_TOML, ".bunfig.toml",
     .urls = "install.registry install.registry.url install.scopes.*", .certificates = "install.cafile",
     .variables = "bun-config-registry"},
    {"cargo rustup", "$CARGO_HOME/config|~/.cargo/config $CARGO_HOME/config.toml|~/.cargo/config.toml", FORMAT_TOML,
     ".cargo/config.toml",
     "source.*.replace-with source.*.registry source.*.local-registry source.*.directory source.*.git source.*.branch "
     "source.*.tag source.*.rev registries?*?index registries?*?protocol registry?default net?git-fetch-with-cli "
     "net?offline net?retry http?check-revoke http?multiplexing http?timeout",
     .certificates = "http?cainfo", .prefix = "cargo-", .variables = "rustup-dist-server rustup-update-root",
     .build_keys = "build?target build?rustflags"},
    {"go", "$GOENV|$XDG_CONFIG_HOME/go/env", FORMAT_PAIRS, ".config/go/env",
     "goproxy goprivate gonoproxy gosumdb gonosumdb goinsecure", .prefix = "",
     .build_keys = "goflags goos goarch goamd64 goarm goexperiment cgo-enabled cgo-*flags cc cxx"},
    {"mvn mvnw", "~/.m2/settings.xml", FORMAT_XML, ".m2/settings.xml",
     "*.mirror.id *.mirror.url *.mirror.mirrorof *.mirror.layout *.mirror.mirroroflayouts *.mirror.blocked "
     "settings.offline *.activeprofile *.plugingroup " MAVEN_PROFILE "id " MAVEN_PROFILE "activation.* " MAVEN_PROFILE
     "*repositories.*repository.id " MAVEN_PROFILE "*repositories.*repository.url " MAVEN_PROFILE
     "*repositories.*.enabled " MAVEN_PROFILE "*repositories.*policy",
     .variables = "mvnw-repourl"},
    {"gradle gradlew", "$GRADLE_USER_HOME/init.gradle|~/.gradle/init.gradle "
                       "$GRADLE_USER_HOME/init.gradle.kts|~/.gradle/init.gradle.kts "
                       "$GRADLE_USER_HOME/init.d|~/.gradle/init.d"},
    {"conda mamba micromamba",
     "$CONDARC $CONDA_PREFIX/.condarc ~/.mambarc ~/.condarc ~/.conda/.condarc $XDG_CONFIG_HOME/conda/.condarc "
     "$CONDA_EXE/../../.condarc /etc/conda/.condarc /etc/conda/condarc",
     FORMAT_YAML, ".condarc", "channels default-channels channel-alias channel-priority custom-multichannels.*",
     "custom-channels.* mirrored-channels.*", "ssl-verify", "conda-"},
    {"gem", "$GEMRC ~/.gemrc $XDG_CONFIG_HOME/gem/gemrc /etc/gemrc", FORMAT_YAML, ".gemrc", "sources :sources",
     .certificates = "ssl-ca-cert :ssl-ca-cert"},
    {"bundle bundler", "$BUNDLE_USER_CONFIG|~/.bundle/config", FORMAT_YAML, ".bundle/config",
     .urls = "bundle-mirror--*", .certificates = "bundle-ssl-ca-cert", .prefix = ""},
    {"dart flutter", .variables = "pub-hosted-url flutter-storage-base-url"},
    {"deno", .variables = "jsr-url"},
    {"mix", .variables = "hex-mirror"},
    {"julia", .variables = "julia-pkg-server"},
};

bool is_package_manager(const char *program)
{
    for (size_t index = 0; index < COUNT_OF(MANAGERS); index++)
        if (matches_one_of(MANAGERS[index].programs, program))
            return true;
    return false;
}

static const char *plain_name(Arena *arena, const char *name)
{
    char *plain = (char *)lower_case(arena, name);
    for (char *at = plain; (at = strchr(at, '_'));)
        *at = '-';
    return plain;
}

static const char *plain_key(Arena *arena, StringList key)
{
    StringList names = {0};
    FOR_EACH (part, key)
        if (!is_list_item(*part))
            LIST_ADD(arena, &names, *part);
    return plain_name(arena, list_join(arena, names, "."));
}

typedef struct {
    const char *name; /* of the file or the variable */
    bool is_planted;  /* a payload may have written it, so it must not learn which paths the host has */
} Origin;

static const char *carry_addresses(Reader *reader, const PackageManager *manager, Origin origin, const char *value)
{
    const char *clean = addresses_without_credentials(reader->arena, value);
    StringList words = list_split(reader->arena, clean, " \t\n,|");
    if (!equal(clean, value))
        note_source(reader, (Source){SOURCE_LOGIN, manager->programs, origin.name});
    FOR_EACH (word, words)
        if (strstr(*word, "://") || (**word == '/' && !origin.is_planted && access(*word, F_OK) == 0))
            note_source(reader, (Source){SOURCE_MIRROR, manager->programs, origin.name, *word});
    return clean;
}

/* The value as the jail gets it, or NULL. */
static const char *carry_value(Reader *reader, const PackageManager *manager, Origin origin, const char *key,
                               const char *value)
{
    if (!value || strstr(value, "PRIVATE KEY"))
        return NULL;
    if (matches_one_of(manager->certificates, key))
        return carry_certificates(reader, value, origin.is_planted);
    if (matches_one_of(manager->keys, key) || (matches_one_of(manager->urls, key) && strstr(value, "://")))
        return carry_addresses(reader, manager, origin, value);
    if (reader->scope->has_image || !matches_one_of(manager->build_keys, key))
        return NULL;
    if (!may_hold_credential(reader->arena, value))
        return value;
    note_source(reader, (Source){SOURCE_BUILD, manager->programs, origin.name, key});
    return NULL;
}

static void carry_entry(Reader *reader, const PackageManager *manager, Origin origin, Entry *entry)
{
    Arena *arena = reader->arena;
    const char *last = entry->key.items[entry->key.count - 1];
    last = is_list_item(last) && entry->key.count > 1 ? entry->key.items[entry->key.count - 2] : last;
    bool is_login = mentions_credential(arena, last);
    if (is_login)
        note_source(reader, (Source){SOURCE_LOGIN, manager->programs, origin.name});
    entry->value = is_login ? NULL : carry_value(reader, manager, origin, plain_key(arena, entry->key), entry->value);
    /* Bundler has a URL in the key. pip takes "_" for "-", and two spellings would be merged as two keys. */
    FOR_EACH (part, entry->key)
        *part = manager->format == FORMAT_INI ? plain_name(arena, *part) : urls_without_credentials(arena, *part);
}

static Found find_chosen(Reader *reader, const PackageManager *manager, const char *choices)
{
    StringList spellings = list_split(reader->arena, choices, "|");
    FOR_EACH (spelling, spellings) {
        const char *path = expand_path(reader, *spelling);
        if (path)
            return find_shown_file(reader, strstr(*spelling, "/../") ? path_resolve(reader->arena, "/", path) : path,
                                   false, manager->programs);
    }
    return (Found){0};
}

static void carry_files(Reader *reader, const PackageManager *manager)
{
    Arena *arena = reader->arena;
    StringList choices = list_split(arena, manager->files ? manager->files : "", " ");
    StringList seen = {0};
    Document document = {0};
    FOR_EACH (choice, choices) {
        Found file = find_chosen(reader, manager, *choice);
        Entries entries = {0};
        if (!file.path || list_contains(seen, file.path))
            continue;
        LIST_ADD(arena, &seen, file.path);
        if (!manager->seed)
            note_source(reader, (Source){SOURCE_UNREAD, manager->programs, file.path,
                                         "credentials cannot be taken out of a script"});
        else if (!read_entries(reader, file, manager->format, manager->programs, &entries))
            continue;
        FOR_EACH (entry, entries) {
            carry_entry(reader, manager, (Origin){file.path, !file.is_trusted}, entry);
            if (entry->value)
                document_add(arena, &document, entry, (unsigned)seen.count);
        }
    }
    if (document.members.count)
        LIST_ADD(arena, &reader->settings.seeds,
                 (Seed){manager->seed, .content = document_text(arena, &document, manager->format)});
}

static void carry_from_environment(Reader *reader, const char *name, const char *value)
{
    const char *plain = plain_name(reader->arena, name);
    for (const PackageManager *manager = MANAGERS; manager < MANAGERS + COUNT_OF(MANAGERS); manager++) {
        const char *carried = NULL;
        if (manager->variables && is_word_in(plain, manager->variables))
            carried = carry_addresses(reader, manager, (Origin){name}, value);
        else if (manager->prefix && starts_with(plain, manager->prefix))
            carried = carry_value(reader, manager, (Origin){name}, plain + strlen(manager->prefix), value);
        if (carried && !mentions_credential(reader->arena, name))
            carry_variable(reader, name, carried);
    }
}

void carry_package_settings(Reader *reader)
{
    for (char **variable = environ; *variable; variable++) {
        const char *sign = strchr(*variable, '=');
        if (sign)
            carry_from_environment(reader, text_copy(reader->arena, text_between(*variable, sign)), sign + 1);
    }
    for (size_t index = 0; index < COUNT_OF(MANAGERS); index++)
        carry_files(reader, &MANAGERS[index]);
}
