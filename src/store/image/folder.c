#include "store/image/folder.h"

#include "base/fd.h"
#include "base/tree.h"
#include "store/entry.h"
#include "store/image/digest.h"

#include <errno.h>
#include <unistd.h>

enum { BLOCK_BYTES = 128 * 1024 };

typedef struct {
    LayerWriter *layer;
    bool is_upper;
    Hash *hash;
    LinkMemory links;
    Error *error;
} FolderReader;

static bool fail_to_read(const FolderReader *reader, const TreeEntry *found)
{
    return fail_errno(reader->error, "cannot read %.500s", found->path);
}

static EntryKind kind_of(const FolderReader *reader, const struct stat *status)
{
    if (S_ISCHR(status->st_mode) && !status->st_rdev && reader->is_upper)
        return ENTRY_WHITEOUT;
    return S_ISREG(status->st_mode)    ? ENTRY_FILE
           : S_ISDIR(status->st_mode)  ? ENTRY_FOLDER
           : S_ISLNK(status->st_mode)  ? ENTRY_SYMLINK
           : S_ISFIFO(status->st_mode) ? ENTRY_FIFO
                                       : ENTRY_LEFT_OUT;
}

/* A block of zeros becomes a hole. */
static bool copy_content(FolderReader *reader, const TreeEntry *found, int file)
{
    static char block[BLOCK_BYTES];
    SCOPED_FD source = tree_open(found->folder, found->name);
    bool is_hole = false;
    if (source < 0)
        return fail_to_read(reader, found);
    for (off_t left = found->status.st_size; left;) {
        size_t length = left < BLOCK_BYTES ? (size_t)left : BLOCK_BYTES;
        if (!read_exactly(source, block, length))
            return errno == EPIPE ? fail(reader->error, "%.500s has changed while it was read; try again", found->path)
                                  : fail_to_read(reader, found);
        hash_add(reader->hash, (Text){block, length});
        is_hole = !*block && memcmp(block, block + 1, length - 1) == 0;
        if (is_hole ? lseek(file, (off_t)length, SEEK_CUR) < 0 : !write_all(file, (Text){block, length}))
            return fail_to_store(reader->error);
        left -= (off_t)length;
    }
    return !is_hole || ftruncate(file, found->status.st_size) == 0 || fail_to_store(reader->error);
}

static bool add_opacity(FolderReader *reader, const TreeEntry *found)
{
    bool is_opaque = false;
    if (!read_opacity((Spot){found->folder, found->name}, &is_opaque))
        return fail_to_read(reader, found);
    return !is_opaque || layer_add(reader->layer, (LayerEntry){ENTRY_OPAQUE, found->path, ""}, NULL, reader->error);
}

static bool add_entry(FolderReader *reader, const TreeEntry *found)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD content = -1;
    const struct stat *status = &found->status;
    const char *twin = link_recall(&reader->links, status);
    LayerEntry entry = {twin ? ENTRY_HARD_LINK : kind_of(reader, status), found->path, twin ? twin : "",
                        status->st_mode, status->st_mtim};
    if (entry.kind == ENTRY_SYMLINK && !(entry.target = read_link(&arena, found->folder, found->name)))
        return fail_to_read(reader, found);
    if (entry.kind == ENTRY_FILE) {
        entry.size = (uint64_t)status->st_size;
        link_remember(&reader->links, status, found->path);
    }
    if (!layer_add(reader->layer, entry, &content, reader->error))
        return false;
    if (entry.kind == ENTRY_FILE)
        return copy_content(reader, found, content) && layer_end_file(reader->layer, &content, reader->error);
    return entry.kind != ENTRY_FOLDER || !reader->is_upper || add_opacity(reader, found);
}

static TreeStep visit(const TreeEntry *found, void *reader)
{
    return add_entry(reader, found) ? TREE_ENTER : TREE_STOP;
}

bool layer_from_folder(LayerWriter *layer, int root, bool is_upper, const char **digest, Error *error)
{
    SCOPED_HASH *hash = hash_begin();
    FolderReader reader = {layer, is_upper, hash, {layer->arena}, error};
    Text list;
    if (!tree_walk(root, visit, &reader))
        return errno != ECANCELED &&
               fail(error, "cannot list all of it (%m), from %.500s on",
                    layer->entries.count ? layer->entries.items[layer->entries.count - 1].path : ".");
    if (!layer_finish(layer, &list, error))
        return false;
    const char *of_content = hash_digest(layer->arena, hash);
    *digest = digest_of_text(
        layer->arena, text_of(arena_format(layer->arena, "%s %s", digest_of_text(layer->arena, list), of_content)));
    return true;
}
