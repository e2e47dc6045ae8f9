#include "store/image/assemble.h"

#include "base/fd.h"
#include "store/files.h"
#include "store/image/digest.h"
#include "store/image/flat.h"
#include "store/image/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* The store's copy serves if it has one, which another import may have put there meanwhile. */
static int open_layer(int layers, int unpacked, const char *name)
{
    int stored = open_beneath(layers, name, O_PATH | O_DIRECTORY);
    if (stored >= 0 || errno != ENOENT)
        return stored;
    SCOPED_FD fresh = open_beneath(unpacked, name, O_PATH | O_DIRECTORY);
    return fresh >= 0 && (renameat(unpacked, name, layers, name) == 0 || errno == ENOTEMPTY || errno == EEXIST)
               ? open_beneath(layers, name, O_PATH | O_DIRECTORY)
               : -1;
}

static bool add_layer(FlatTree *tree, int folder, const char *digest, Error *error)
{
    LayerEntries entries = {0};
    if (folder < 0 || !layer_read(tree->arena, folder, &entries))
        return fail_errno(error, "cannot use the layer %s of the image store", digest);
    return flat_add_layer(tree, folder, entries, error);
}

bool assemble_layers(Arena *arena, Assembly *assembly, Error *error)
{
    SCOPED_FD store = reach_open(assembly->store, O_PATH | O_DIRECTORY);
    SCOPED_FD layers = store < 0 ? -1 : open_beneath(store, STORE_LAYERS, O_PATH | O_DIRECTORY);
    SCOPED_FD unpacked = layers < 0 ? -1 : open_beneath(store, assembly->unpacked, O_PATH | O_DIRECTORY);
    SCOPED_FD image = unpacked < 0 ? -1 : open_beneath(store, assembly->image, O_PATH | O_DIRECTORY);
    FlatTree tree = {arena, {assembly->bytes_max}};
    LIST_OF(int) folders = {0};
    bool is_made = image >= 0 || fail_to_store(error);
    for (size_t index = 0; is_made && index < assembly->layers.count; index++) {
        const char *digest = assembly->layers.items[index];
        LIST_ADD(arena, &folders, open_layer(layers, unpacked, digest_digits(digest)));
        is_made = add_layer(&tree, folders.items[index], digest, error);
    }
    is_made = is_made && flat_write(&tree, image, IMAGE_ROOT, error);
    FOR_EACH (folder, folders)
        fd_close(folder);
    assembly->bytes = tree.bytes;
    assembly->left_out = tree.left_out;
    return is_made;
}

static void code_arguments(Codec *codec, void *call)
{
    Assembly *assembly = call;
    code_string(codec, &assembly->store);
    code_string(codec, &assembly->unpacked);
    code_string(codec, &assembly->image);
    code_strings(codec, &assembly->layers);
    CODE_INTEGER(codec, assembly->bytes_max);
}

static void code_results(Codec *codec, void *call)
{
    Assembly *assembly = call;
    CODE_INTEGER(codec, assembly->bytes);
    CODE_INTEGER(codec, assembly->left_out);
}

static bool serve(Arena *arena, void *call, Error *error)
{
    return assemble_layers(arena, call, error);
}
FILES_JOB(ASSEMBLE, Assembly, serve, code_arguments, code_results);

bool image_assemble(Arena *arena, Assembly *assembly, Error *error)
{
    Files files = {0};
    bool is_done = files_start(&files, (FilesStart){{.writable = {&assembly->store, 1}, .obeys_modes = true}}, error) &&
                   files_call(&files, ASSEMBLE, arena, assembly, error);
    files_stop(&files);
    return is_done;
}
