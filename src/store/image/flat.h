/*
 * Lays layers over each other, in memory, and then makes the tree that results. A path is followed only there, with the
 * image's top as "/". The file system sees single names, each made once in a new folder, so none can lead elsewhere.
 */
#pragma once

#include "store/image/layer.h"

typedef struct FlatNode FlatNode;

/* Set `arena` and the budget's limit, and leave the rest zero. */
typedef struct {
    Arena *arena;
    ImageBudget budget;
    FlatNode *root;
    unsigned layer_count;
    uint64_t bytes;    /* of the files that flat_write has made */
    uint64_t left_out; /* the devices and sockets that it has not */
} FlatTree;

/* `folder` is the layer's. It must stay open, and the entries must last. */
bool flat_add_layer(FlatTree *tree, int folder, LayerEntries entries, Error *error);
/* Opens a regular file for reading, through any links. Sets errno. */
int flat_open(FlatTree *tree, const char *path);
bool flat_has(FlatTree *tree, const char *name_at_top);
bool flat_write(FlatTree *tree, int folder, const char *name, Error *error);
