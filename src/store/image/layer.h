/*
 * A layer of an image, as the store keeps it: a folder with the list of its entries, and the content of each file under
 * the number of its entry. So no name from an archive reaches the file system while the archive is read.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>
#include <time.h>

/* The letters are stored. */
typedef enum {
    ENTRY_FILE = 'f',
    ENTRY_FOLDER = 'd',
    ENTRY_SYMLINK = 'l',
    ENTRY_HARD_LINK = 'h',
    ENTRY_FIFO = 'p',
    ENTRY_LEFT_OUT = 'x', /* a device or a socket. It replaces what was there, and is never made */
    ENTRY_WHITEOUT = 'w', /* removes what lower layers have at the path */
    ENTRY_OPAQUE = 'o',   /* removes what they have in the folder */
} EntryKind;

typedef struct {
    EntryKind kind;
    const char *path;
    const char *target; /* of a link; else "" */
    mode_t mode;
    struct timespec time;
    uint64_t size; /* of a file */
} LayerEntry;

typedef LIST_OF(LayerEntry) LayerEntries;

/* What the layers of one image have taken so far. Set `bytes_max`, and leave the rest zero. */
typedef struct {
    uint64_t bytes_max;
    uint64_t bytes;
    uint64_t name_bytes;
    uint64_t entries;
} ImageBudget;

/* These three have the code ERROR_TOO_LARGE past a limit. */
bool budget_take(ImageBudget *budget, const LayerEntry *entry, Error *error);
bool budget_take_name(ImageBudget *budget, const char *name, Error *error);
bool fail_too_many_bytes(uint64_t bytes_max, Error *error);

typedef struct {
    Arena *arena;
    ImageBudget *budget;
    int folder; /* empty at first */
    LayerEntries entries;
} LayerWriter;

/* It copies the strings. For a file, `content` gets a descriptor to write to, and then to give to layer_end_file. */
bool layer_add(LayerWriter *layer, LayerEntry entry, int *content, Error *error);
bool layer_end_file(LayerWriter *layer, int *content, Error *error);
/* Writes the list, and gives its text. */
bool layer_finish(LayerWriter *layer, Text *list, Error *error);
/* Explains a failure to write, by errno. It returns false. */
bool fail_to_store(Error *error);

/* Sets errno, to EBADMSG for a damaged list. */
bool layer_read(Arena *arena, int folder, LayerEntries *entries);

typedef struct {
    char name[24];
} ContentName;

ContentName content_name(size_t entry_number);
