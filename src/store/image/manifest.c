#include "store/image/manifest.h"

#include "base/fd.h"
#include "base/path.h"
#include "store/image/digest.h"
#include "store/image/limits.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#if defined(__x86_64__)
#define ARCHITECTURE "amd64"
#define BASE_VARIANT "v1"
#define ELF_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE "arm64"
#define BASE_VARIANT "v8"
#define ELF_MACHINE EM_AARCH64
#else
#error "name this architecture as images do"
#endif

#define SCOPED_JSON __attribute__((cleanup(json_decrefp))) json_t

enum { DOCUMENTS_MAX = 64, PLATFORMS_NAMED_MAX = 16 };

typedef struct {
    Arena *arena;
    const ImageSource *source;
    ImageManifest *manifest;
    Blob configuration;
    unsigned images; /* for this machine */
    StringList seen; /* the digests of the indexes and manifests */
    StringList other_platforms;
    Error *error;
} Search;

int source_open(const ImageSource *source, const char *path)
{
    struct stat status;
    if (source->tree)
        return flat_open(source->tree, path);
    SCOPED_FD file = open_resolving(source->folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_IN_ROOT);
    if (file < 0 || fstat(file, &status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode) ? fd_take(&file) : -1;
}

static bool source_has(const ImageSource *source, const char *name)
{
    return source->tree ? flat_has(source->tree, name)
                        : fstatat(source->folder, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

bool source_has_manifest(const ImageSource *source)
{
    bool has_system = source_has(source, "bin") || source_has(source, "usr") || source_has(source, "etc");
    return !has_system && (source_has(source, "oci-layout") || source_has(source, "manifest.json") ||
                           source_has(source, "repositories") || source_has(source, "blobs"));
}

bool root_suits_machine(const ImageSource *source, Error *error)
{
    Elf64_Ehdr header;
    SCOPED_FD shell = source_open(source, "bin/sh");
    return shell < 0 || !read_exactly(shell, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
           header.e_machine == ELF_MACHINE ||
           fail(error, "its /bin/sh is for another architecture than this machine's, which is " ARCHITECTURE);
}

bool digest_matches(const char *what, const char *found, const char *expected, Error *error)
{
    return !expected || equal(found, expected) ||
           fail(error, "%.200s has the digest %s, and should have %s; get the image again", what, found, expected);
}

/* "" for anything but a string. */
static const char *string_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static const char *string_at(const json_t *object, const char *key)
{
    return string_of(json_object_get(object, key));
}

static json_t *read_document(Search *search, Blob blob, const char **digest)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD file = source_open(search->source, blob.path);
    json_error_t problem;
    Text text;
    if (file < 0 || !read_all(&arena, file, IMAGE_JSON_BYTES_MAX, &text)) {
        if (errno == EFBIG)
            error_set(search->error, "%.200s is larger than %s", blob.path,
                      describe_size(&arena, IMAGE_JSON_BYTES_MAX));
        else
            error_set_errno(search->error, "cannot read %.200s", blob.path);
        return NULL;
    }
    *digest = digest_of_text(search->arena, text);
    if (!digest_matches(blob.path, *digest, blob.digest, search->error))
        return NULL;
    text = text_without_bom(text);
    json_t *document = json_loadb(text.start, text.length, 0, &problem);
    if (!document)
        error_set(search->error, "%.200s is not JSON: %s", blob.path, problem.text);
    return document;
}

static bool take_digest(Search *search, const char *string, const char **digest)
{
    *digest = arena_string(search->arena, string);
    return is_digest(string) || fail(search->error, "'%.150s' is not a SHA-256 digest, and no other is read", string);
}

static bool read_descriptor(Search *search, const json_t *descriptor, Blob *blob)
{
    if (!take_digest(search, string_at(descriptor, "digest"), &blob->digest))
        return false;
    blob->path = arena_format(search->arena, "blobs/sha256/%s", digest_digits(blob->digest));
    return true;
}

/* An index and a configuration name a platform with the same keys. */
static bool is_our_platform(Search *search, const json_t *platform, bool minds_variant)
{
    const char *system = string_at(platform, "os");
    const char *architecture = string_at(platform, "architecture");
    const char *variant = string_at(platform, "variant");
    if ((!*system || equal(system, "linux")) && (!*architecture || equal(architecture, ARCHITECTURE)) &&
        (!minds_variant || !*variant || equal(variant, BASE_VARIANT)))
        return true;
    const char *name =
        arena_format(search->arena, "%.20s/%.20s%s%.10s", system, architecture, *variant ? "/" : "", variant);
    /* Attestations are listed as images for "unknown". */
    if (!equal(system, "unknown") && !list_contains(search->other_platforms, name) &&
        search->other_platforms.count < PLATFORMS_NAMED_MAX)
        LIST_ADD(search->arena, &search->other_platforms, name);
    return false;
}

static bool fail_for_platform(const Search *search)
{
    if (!search->other_platforms.count)
        return fail(search->error, "it lists no image");
    return fail(search->error,
                "it is for %s, and this machine's architecture is linux/" ARCHITECTURE "; get the image for that",
                list_join(search->arena, search->other_platforms, ", "));
}

static bool has_few_layers(Search *search, const json_t *layers)
{
    if (!json_is_array(layers))
        return fail(search->error, "its manifest lists no layers");
    return json_array_size(layers) <= IMAGE_LAYERS_MAX ||
           fail_as(search->error, ERROR_TOO_LARGE, "it has more than %d layers", IMAGE_LAYERS_MAX);
}

static bool read_oci_manifest(Search *search, const json_t *document)
{
    const json_t *layers = json_object_get(document, "layers");
    if (search->images++)
        return true;
    if (!has_few_layers(search, layers) ||
        !read_descriptor(search, json_object_get(document, "config"), &search->configuration))
        return false;
    for (size_t index = 0; index < json_array_size(layers); index++) {
        Blob blob;
        if (!read_descriptor(search, json_array_get(layers, index), &blob))
            return false;
        LIST_ADD(search->arena, &search->manifest->blobs, blob);
    }
    return true;
}

/* An index is freed before those that it lists are read, so that a chain of them takes little memory. */
static bool search_oci_layout(Search *search)
{
    LIST_OF(Blob) queue = {0};
    LIST_ADD(search->arena, &queue, (Blob){"index.json"});
    for (size_t next = 0; next < queue.count; next++) {
        const char *digest = NULL;
        SCOPED_JSON *document = read_document(search, queue.items[next], &digest);
        const json_t *listed = json_object_get(document, "manifests");
        if (!document || (next && !listed && !read_oci_manifest(search, document)))
            return false;
        for (size_t index = 0; index < json_array_size(listed); index++) {
            const json_t *descriptor = json_array_get(listed, index);
            Blob blob;
            if (!is_our_platform(search, json_object_get(descriptor, "platform"), json_array_size(listed) > 1))
                continue;
            if (!read_descriptor(search, descriptor, &blob))
                return false;
            if (list_contains(search->seen, blob.digest))
                continue;
            if (queue.count == DOCUMENTS_MAX)
                return fail_as(search->error, ERROR_TOO_LARGE, "it has more than %d indexes and manifests",
                               DOCUMENTS_MAX);
            LIST_ADD(search->arena, &search->seen, blob.digest);
            LIST_ADD(search->arena, &queue, blob);
        }
    }
    return true;
}

/* Docker's manifest gives no digests, but most of its files are named after theirs. */
static Blob docker_blob(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    const char *digest = arena_format(arena, DIGEST_PREFIX "%.*s",
                                      (int)(strlen(name) - (ends_with(name, ".json") ? strlen(".json") : 0)), name);
    return (Blob){arena_string(arena, path), is_digest(digest) ? digest : NULL};
}

static bool search_docker_archive(Search *search)
{
    const char *digest = NULL;
    SCOPED_JSON *document = read_document(search, (Blob){"manifest.json"}, &digest);
    const json_t *image = json_array_get(document, 0);
    const json_t *layers = json_object_get(image, "Layers");
    if (!document || !has_few_layers(search, layers))
        return false;
    search->images = (unsigned)json_array_size(document);
    search->configuration = docker_blob(search->arena, string_at(image, "Config"));
    for (size_t index = 0; index < json_array_size(layers); index++)
        LIST_ADD(search->arena, &search->manifest->blobs,
                 docker_blob(search->arena, string_of(json_array_get(layers, index))));
    return true;
}

static bool read_settings(Search *search, const json_t *settings)
{
    ImageAbout *about = &search->manifest->about;
    const json_t *variables = json_object_get(settings, "Env");
    const char *folder = string_at(settings, "WorkingDir");
    about->working_folder = *folder ? path_resolve(search->arena, "/", folder) : NULL;
    size_t bytes = *folder ? strlen(about->working_folder) : 0;
    for (size_t index = 0; index < json_array_size(variables); index++) {
        const char *variable = string_of(json_array_get(variables, index));
        if (*variable == '=' || !strchr(variable, '='))
            return fail(search->error, "its Env has '%.100s', which is not NAME=VALUE", variable);
        bytes += strlen(variable) + 1;
        LIST_ADD(search->arena, &about->environment, arena_string(search->arena, variable));
    }
    return bytes <= IMAGE_SETTINGS_BYTES_MAX ||
           fail_as(search->error, ERROR_TOO_LARGE, "its Env and WorkingDir take more than %s",
                   describe_size(search->arena, IMAGE_SETTINGS_BYTES_MAX));
}

static bool read_configuration(Search *search)
{
    ImageAbout *about = &search->manifest->about;
    SCOPED_JSON *document = read_document(search, search->configuration, &about->digest);
    const json_t *layers = json_object_get(json_object_get(document, "rootfs"), "diff_ids");
    if (!document)
        return false;
    search->other_platforms = (StringList){0};
    if (!is_our_platform(search, document, false))
        return fail_for_platform(search);
    if (json_array_size(layers) != search->manifest->blobs.count)
        return fail(search->error, "its manifest lists %zu layers, and its configuration %zu",
                    search->manifest->blobs.count, json_array_size(layers));
    for (size_t index = 0; index < json_array_size(layers); index++) {
        const char *digest = NULL;
        if (!take_digest(search, string_of(json_array_get(layers, index)), &digest))
            return false;
        LIST_ADD(search->arena, &about->layers, digest);
    }
    return read_settings(search, json_object_get(document, "config"));
}

bool manifest_find(Arena *arena, const ImageSource *source, ImageManifest *manifest, Error *error)
{
    Search search = {arena, source, manifest, .error = error};
    bool is_oci = source_has(source, "index.json");
    if (!is_oci && !source_has(source, "manifest.json"))
        return fail(error, "it looks like a saved image, but has neither index.json nor manifest.json; save it again");
    if (!(is_oci ? search_oci_layout(&search) : search_docker_archive(&search)))
        return false;
    if (search.images > 1)
        return fail(error,
                    "it holds %u images; save only one, or take one out, as with 'skopeo copy oci:FOLDER:TAG oci:NEW'",
                    search.images);
    return search.images ? read_configuration(&search) : fail_for_platform(&search);
}
