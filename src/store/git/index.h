/* Git's index, by gitformat-index(5). A payload may have written it. */
#pragma once

#include "base/text.h"
#include "base/units.h"

#define GIT_INDEX_BYTES_MAX (256 * MIB)

typedef struct {
    const char *path; /* from the top of the work tree; valid during the visit */
    bool is_submodule;
    bool is_folder; /* a sparse index has one entry for all that a folder holds */
    Text object_id;
    Text mode;
    Text flags;
} IndexEntry;

typedef void IndexVisitor(const IndexEntry *entry, void *context);

/*
 * An index does not say which hash it uses, so it is read with each. The wrong one gives nothing, or nonsense, and an
 * entry may be visited twice. False if the index is built to make that take long, and some entries were left out.
 */
bool git_index_visit(Text index, IndexVisitor *visit, void *context);
/*
 * What the index stages: its entries less their stat data. False for one that is split, or that cannot be read. A
 * forged index can show git other entries, so this tells whether one has changed, and never whether it is safe.
 */
bool git_index_staged(Arena *arena, Text index, Text *staged);
/* The id that git gives a file with this content, by the hash whose ids are that long. */
Text git_id_of(Arena *arena, Text content, size_t id_bytes);
