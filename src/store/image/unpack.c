#include "store/image/unpack.h"

#include "base/fd.h"
#include "store/files.h"
#include "store/image/digest.h"
#include "store/image/folder.h"
#include "store/image/limits.h"
#include "store/image/manifest.h"
#include "store/image/tar.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The source itself, until it is known to be a layer. */
#define WHOLE_SOURCE "source"

typedef struct {
    Arena *arena;
    Unpacking *unpacking;
    int target;
    ImageBudget budget;
    Error *error;
} Unpacker;

static bool begin_layer(const Unpacker *unpacker, const char *name, int *folder)
{
    return (mkdirat(unpacker->target, name, S_IRWXU) == 0 &&
            (*folder = open_beneath(unpacker->target, name, O_PATH | O_DIRECTORY)) >= 0) ||
           fail_to_store(unpacker->error);
}

/* A layer that is stored already is still verified, or an image could take another's by naming its digest. */
static bool unpack_blob(Unpacker *unpacker, const ImageSource *source, Blob blob, const char *digest, bool is_stored)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD folder = -1;
    SCOPED_FD file = source_open(source, blob.path);
    Error *error = unpacker->error;
    StreamDigests found;
    if (file < 0)
        return fail_errno(error, "cannot read the layer %.200s", blob.path);
    SCOPED_STREAM *stream = stream_open(file, unpacker->budget.bytes_max, blob.digest);
    if (!is_stored && !begin_layer(unpacker, digest_digits(digest), &folder))
        return false;
    if (is_stored ? !stream_finish(&arena, stream, &found, error)
                  : !layer_from_tar(&(LayerWriter){&arena, &unpacker->budget, folder}, stream, &found, NULL, error))
        return fail(error, "in the layer %.200s, %s", blob.path, error->message);
    return digest_matches(blob.path, found.input, blob.digest, error) &&
           digest_matches(arena_format(&arena, "the tar in %s", blob.path), found.output, digest, error);
}

static bool unpack_image(Unpacker *unpacker, const ImageSource *source)
{
    ImageManifest manifest = {0};
    StringList known = list_from(unpacker->unpacking->stored, 0);
    if (!manifest_find(unpacker->arena, source, &manifest, unpacker->error))
        return false;
    for (size_t index = 0; index < manifest.blobs.count; index++) {
        const char *digest = manifest.about.layers.items[index];
        if (!unpack_blob(unpacker, source, manifest.blobs.items[index], digest,
                         list_contains(known, digest_digits(digest))))
            return false;
        LIST_ADD(unpacker->arena, &known, digest_digits(digest));
    }
    unpacker->unpacking->about = manifest.about;
    return true;
}

/* An image of one layer has that layer's digest. */
static bool put_source_on_top(Unpacker *unpacker, const char *digest)
{
    Arena *arena = unpacker->arena;
    ImageAbout *about = &unpacker->unpacking->about;
    if (about->layers.count == IMAGE_LAYERS_MAX)
        return fail_as(unpacker->error, ERROR_TOO_LARGE, "its image has %d layers already", IMAGE_LAYERS_MAX);
    about->digest =
        about->digest ? digest_of_text(arena, text_of(arena_format(arena, "%s %s", about->digest, digest))) : digest;
    LIST_ADD(arena, &about->layers, digest);
    return renameat(unpacker->target, WHOLE_SOURCE, unpacker->target, digest_digits(digest)) == 0 ||
           fail_to_store(unpacker->error);
}

/* Only its end tells whether a tar is a root or holds layers, so it is first unpacked as it is. */
static bool unpack_stream(Unpacker *unpacker)
{
    SCOPED_FD folder = -1;
    SCOPED_STREAM *stream = stream_open(unpacker->unpacking->stream, unpacker->budget.bytes_max, false);
    ImageBudget own = unpacker->budget;
    FlatTree tree = {unpacker->arena, own};
    ImageSource source = {-1, &tree};
    StreamDigests found;
    bool has_end_marker = false;
    if (!begin_layer(unpacker, WHOLE_SOURCE, &folder))
        return false;
    LayerWriter layer = {unpacker->arena, &own, folder};
    if (!layer_from_tar(&layer, stream, &found, &has_end_marker, unpacker->error) ||
        !flat_add_layer(&tree, folder, layer.entries, unpacker->error))
        return false;
    if (!layer.entries.count)
        return fail(unpacker->error, "it is empty");
    if (source_has_manifest(&source))
        return unpack_image(unpacker, &source);
    /* No digest covers a root's tar, so only the marker shows that it is whole. */
    if (!has_end_marker)
        return fail(unpacker->error, "the tar is cut short, as it has no end marker; make or copy it again");
    return root_suits_machine(&source, unpacker->error) && put_source_on_top(unpacker, found.output);
}

static bool unpack_folder(Unpacker *unpacker)
{
    SCOPED_FD folder = -1;
    SCOPED_FD root = reach_open(unpacker->unpacking->path, O_PATH | O_DIRECTORY);
    ImageSource source = {root};
    bool is_upper = unpacker->unpacking->kind == SOURCE_SYSTEM_LAYER;
    const char *digest = NULL;
    if (root < 0)
        return fail_errno(unpacker->error, "cannot open it");
    if (!is_upper && source_has_manifest(&source))
        return unpack_image(unpacker, &source);
    if ((!is_upper && !root_suits_machine(&source, unpacker->error)) || !begin_layer(unpacker, WHOLE_SOURCE, &folder))
        return false;
    LayerWriter layer = {unpacker->arena, &unpacker->budget, folder};
    return layer_from_folder(&layer, root, is_upper, &digest, unpacker->error) &&
           (is_upper || layer.entries.count || fail(unpacker->error, "it is empty")) &&
           put_source_on_top(unpacker, digest);
}

bool unpack_source(Arena *arena, Unpacking *unpacking, Error *error)
{
    SCOPED_FD target = reach_open(unpacking->target, O_PATH | O_DIRECTORY);
    Unpacker unpacker = {arena, unpacking, target, {unpacking->bytes_max}, error};
    if (target < 0)
        return fail_to_store(error);
    return unpacking->kind == SOURCE_STREAM ? unpack_stream(&unpacker) : unpack_folder(&unpacker);
}

typedef struct {
    Unpacking unpacking;
    bool has_result;
    ImageAbout result;
} UnpackCall;

static void code_arguments(Codec *codec, void *call)
{
    Unpacking *unpacking = &((UnpackCall *)call)->unpacking;
    CODE_ENUM(codec, unpacking->kind, SOURCE_SYSTEM_LAYER);
    code_fd(codec, &unpacking->stream);
    code_string(codec, &unpacking->path);
    code_string(codec, &unpacking->target);
    code_strings(codec, &unpacking->stored);
    CODE_INTEGER(codec, unpacking->bytes_max);
    if (unpacking->kind == SOURCE_SYSTEM_LAYER)
        code_about(codec, &unpacking->about);
}

static void code_results(Codec *codec, void *value)
{
    UnpackCall *call = value;
    code_bool(codec, &call->has_result);
    if (call->has_result)
        code_about(codec, &call->result);
}

static bool serve(Arena *arena, void *value, Error *error)
{
    UnpackCall *call = value;
    call->has_result = unpack_source(arena, &call->unpacking, error);
    call->result = call->unpacking.about;
    return call->has_result;
}
FILES_JOB(UNPACK, UnpackCall, serve, code_arguments, code_results);

bool image_unpack(Arena *arena, Unpacking *unpacking, Error *error)
{
    Files files = {0};
    UnpackCall call = {*unpacking};
    bool ignores_modes = unpacking->kind == SOURCE_FOLDER || unpacking->kind == SOURCE_SYSTEM_LAYER;
    FilesStart start = {{.readable = {&unpacking->path, unpacking->kind != SOURCE_STREAM},
                         .writable = {&unpacking->target, 1},
                         .ignores_modes = ignores_modes,
                         .obeys_modes = !ignores_modes},
                        .unpacks = true};
    bool is_done = files_start(&files, start, error) && files_call(&files, UNPACK, arena, &call, error);
    files_stop(&files);
    unpacking->about = call.result;
    return is_done && (call.has_result || fail(error, "the process that works on files gave no image"));
}
