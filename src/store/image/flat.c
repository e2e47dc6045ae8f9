#include "store/image/flat.h"

#include "base/fd.h"
#include "base/map.h"
#include "store/image/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MAX = 40 };

/* What a name stands for. Hard links share one. */
typedef struct {
    const LayerEntry *entry;
    int layer; /* the folder that holds a file's content */
    size_t number;
    bool is_counted;
} Inode;

struct FlatNode {
    const char *name;
    Inode *inode; /* NULL once it has been removed */
    FlatNode *parent;
    FlatNode *first_child;
    FlatNode *next_sibling;
    Map children;
    unsigned depth;
    unsigned written_in; /* the last layer with an entry at it or below it */
    unsigned cleared_in; /* the last layer in which it lost all that lower ones had put into it */
};

/* One path on its way through the tree. */
typedef struct {
    FlatTree *tree;
    const char *path; /* for messages */
    bool makes_folders;
    unsigned links;
    bool is_refused; /* and not just absent */
    Error *error;
} Lookup;

static const LayerEntry UNLISTED_FOLDER = {ENTRY_FOLDER, "", "", 0755};
static Inode unlisted_folder = {&UNLISTED_FOLDER};

static bool is_a(const FlatNode *node, EntryKind kind)
{
    return node && node->inode && node->inode->entry->kind == kind;
}

static FlatNode *refuse(Lookup *lookup, const char *fault)
{
    lookup->is_refused = true;
    error_set(lookup->error, "the entry '%.300s' %s", lookup->path, fault);
    return NULL;
}

static void replace(FlatNode *node, Inode *inode)
{
    if (!inode || inode->entry->kind != ENTRY_FOLDER) {
        node->first_child = NULL;
        node->children = (Map){0};
    }
    node->inode = inode;
}

/* With `makes_folders` it adds a missing one, without an inode. */
static FlatNode *child_of(Lookup *lookup, FlatNode *folder, Text part)
{
    Arena *arena = lookup->tree->arena;
    char name[NAME_MAX + 1];
    if (part.length > NAME_MAX)
        return refuse(lookup, arena_format(arena, "has a name of more than %d bytes", NAME_MAX));
    *(char *)mempcpy(name, part.start, part.length) = '\0';
    FlatNode *child = map_get(&folder->children, name);
    if (child || !lookup->makes_folders)
        return child;
    if (folder->depth == IMAGE_DEPTH_MAX)
        return refuse(lookup, arena_format(arena, "lies more than %d folders deep", IMAGE_DEPTH_MAX));
    child = NEW(arena, FlatNode);
    *child = (FlatNode){text_copy(arena, part), .parent = folder, .next_sibling = folder->first_child,
                        .depth = folder->depth + 1};
    folder->first_child = child;
    map_put(arena, &folder->children, child->name, child);
    return child;
}

/* Passes over "." and doubled slashes. */
static const char *next_name(const char *path)
{
    while (*path == '/' || (*path == '.' && (!path[1] || path[1] == '/')))
        path++;
    return path;
}

static FlatNode *find(Lookup *lookup, FlatNode *start, const char *path, bool follows_last);

/* What the archive makes us do without listing it counts against its limits too. */
static FlatNode *pass_through(Lookup *lookup, FlatNode *node)
{
    ImageBudget *budget = &lookup->tree->budget;
    if (!node || !node->inode) {
        if (!node || !lookup->makes_folders)
            return NULL;
        node->inode = &unlisted_folder;
        lookup->is_refused = !budget_take(budget, &UNLISTED_FOLDER, lookup->error);
        return lookup->is_refused ? NULL : node;
    }
    if (!is_a(node, ENTRY_SYMLINK))
        return node;
    const char *target = node->inode->entry->target;
    if (++lookup->links > LINKS_MAX)
        return refuse(lookup, "leads through a loop of links");
    lookup->is_refused = !budget_take_name(budget, target, lookup->error);
    return lookup->is_refused ? NULL : find(lookup, *target == '/' ? lookup->tree->root : node->parent, target, true);
}

static FlatNode *find(Lookup *lookup, FlatNode *start, const char *path, bool follows_last)
{
    FlatNode *node = start;
    for (path = next_name(path); node && *path;) {
        Text part = {path, strcspn(path, "/")};
        path = next_name(text_end(part));
        if (!is_a(node, ENTRY_FOLDER))
            return lookup->makes_folders ? refuse(lookup, "lies below something that is not a folder") : NULL;
        node = !text_is(part, "..") ? child_of(lookup, node, part) : node->parent ? node->parent : node;
        if (*path || follows_last)
            node = pass_through(lookup, node);
    }
    return node;
}

/* A whiteout hides only what lower layers made, wherever it stands in its own. */
static void clear_folder(FlatNode *folder, unsigned layer);

static void white_out(FlatNode *node, unsigned layer)
{
    if (node->written_in == layer)
        clear_folder(node, layer);
    else
        replace(node, NULL);
}

static void clear_folder(FlatNode *folder, unsigned layer)
{
    for (FlatNode *child = folder->first_child; child && folder->cleared_in != layer; child = child->next_sibling)
        white_out(child, layer);
    folder->cleared_in = layer;
}

static bool apply_whiteout(FlatTree *tree, const LayerEntry *entry, Error *error)
{
    Lookup lookup = {tree, entry->path, .error = error};
    FlatNode *node = find(&lookup, tree->root, entry->path, entry->kind == ENTRY_OPAQUE);
    if (node && (entry->kind == ENTRY_OPAQUE || node == tree->root))
        clear_folder(node, tree->layer_count);
    else if (node)
        white_out(node, tree->layer_count);
    return !lookup.is_refused;
}

static Inode *linked_inode(FlatTree *tree, const LayerEntry *entry, Error *error)
{
    Lookup lookup = {tree, entry->path, .error = error};
    const FlatNode *node = find(&lookup, tree->root, entry->target, false);
    if (node && node->inode && !is_a(node, ENTRY_FOLDER))
        return node->inode;
    if (!lookup.is_refused)
        error_set(error, "the entry '%.300s' is a hard link to '%.300s', which is no file of the image", entry->path,
                  entry->target);
    return NULL;
}

static bool apply_entry(FlatTree *tree, Inode *inode, Error *error)
{
    const LayerEntry *entry = inode->entry;
    Lookup lookup = {tree, entry->path, true, .error = error};
    if (entry->kind == ENTRY_SYMLINK && !*entry->target)
        return refuse(&lookup, "is a link to nothing");
    if (entry->kind == ENTRY_HARD_LINK && !(inode = linked_inode(tree, entry, error)))
        return false;
    FlatNode *node = find(&lookup, tree->root, entry->path, false);
    if (!node)
        return false;
    if (node == tree->root && entry->kind != ENTRY_FOLDER)
        return refuse(&lookup, "is the top of the image, and not a folder");
    replace(node, inode);
    for (; node && node->written_in != tree->layer_count; node = node->parent)
        node->written_in = tree->layer_count;
    return true;
}

static FlatNode *root_of(FlatTree *tree)
{
    if (!tree->root) {
        tree->root = NEW(tree->arena, FlatNode);
        *tree->root = (FlatNode){"", &unlisted_folder};
    }
    return tree->root;
}

static bool climbs(const char *path)
{
    return equal(path, "..") || starts_with(path, "../") || strstr(path, "/../") || ends_with(path, "/..");
}

bool flat_add_layer(FlatTree *tree, int folder, LayerEntries entries, Error *error)
{
    Inode *inodes = arena_alloc(tree->arena, entries.count, sizeof *inodes);
    root_of(tree);
    tree->layer_count++;
    for (size_t number = 0; number < entries.count; number++) {
        const LayerEntry *entry = &entries.items[number];
        bool removes = entry->kind == ENTRY_WHITEOUT || entry->kind == ENTRY_OPAQUE;
        inodes[number] = (Inode){entry, folder, number};
        if (climbs(entry->path) || (entry->kind == ENTRY_HARD_LINK && climbs(entry->target)))
            return fail(error, "the entry '%.300s' has '..' in a path", entry->path);
        if (!budget_take(&tree->budget, entry, error) ||
            !(removes ? apply_whiteout(tree, entry, error) : apply_entry(tree, &inodes[number], error)))
            return false;
    }
    return true;
}

int flat_open(FlatTree *tree, const char *path)
{
    Error ignored;
    const FlatNode *node = find(&(Lookup){tree, path, .error = &ignored}, root_of(tree), path, true);
    errno = ENOENT;
    return is_a(node, ENTRY_FILE) ? open_beneath(node->inode->layer, content_name(node->inode->number).name, O_RDONLY)
                                  : -1;
}

bool flat_has(FlatTree *tree, const char *name_at_top)
{
    const FlatNode *node = map_get(&root_of(tree)->children, name_at_top);
    return node && node->inode;
}

static bool write_node(FlatTree *tree, const FlatNode *node, int folder, const char *name);

/* Its mode comes last, as it may keep its owner out. */
static bool write_folder(FlatTree *tree, const FlatNode *node, int parent, const char *name)
{
    const LayerEntry *entry = node->inode->entry;
    SCOPED_FD folder = mkdirat(parent, name, S_IRWXU) == 0 ? open_beneath(parent, name, O_RDONLY | O_DIRECTORY) : -1;
    if (folder < 0)
        return false;
    for (const FlatNode *child = node->first_child; child; child = child->next_sibling)
        if (child->inode && !write_node(tree, child, folder, child->name))
            return false;
    return futimens(folder, (struct timespec[]){entry->time, entry->time}) == 0 && fchmod(folder, entry->mode) == 0;
}

static bool write_node(FlatTree *tree, const FlatNode *node, int folder, const char *name)
{
    Inode *inode = node->inode;
    const LayerEntry *entry = inode->entry;
    const struct timespec times[] = {entry->time, entry->time};
    switch (entry->kind) {
    case ENTRY_FOLDER:
        return write_folder(tree, node, folder, name);
    case ENTRY_FILE:
        tree->bytes += inode->is_counted ? 0 : entry->size;
        inode->is_counted = true;
        return linkat(inode->layer, content_name(inode->number).name, folder, name, 0) == 0;
    case ENTRY_SYMLINK:
        return symlinkat(entry->target, folder, name) == 0 && utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW) == 0;
    case ENTRY_FIFO:
        return mknodat(folder, name, S_IFIFO, 0) == 0 && fchmodat(folder, name, entry->mode, 0) == 0 &&
               utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW) == 0;
    default:
        tree->left_out++;
        return true;
    }
}

bool flat_write(FlatTree *tree, int folder, const char *name, Error *error)
{
    return write_node(tree, root_of(tree), folder, name) || fail_to_store(error);
}
