/* Git's index, by gitformat-index(5). A payload may have written it. */
#pragma once

#include "base/text.h"
#include "base/units.h"

#define GIT_INDEX_BYTES_MAX (256 * MIB)

typedef struct {
    const char *path; /* from the top of the work tree; valid during the visit */
    bool is_submodule;
    Text object_id;
    Text mode;
    Text flags;
} IndexEntry;

typedef void IndexVisitor(const IndexEntry *entry, void *context);

/* An index does not say which hash it uses, so it is read with each. The wrong one gives nothing, or nonsense. */
void git_index_visit(Text index, IndexVisitor *visit, void *context);
/* What the index stages: its entries less their stat data. False for one that is split, or that cannot be read. */
bool git_index_staged(Arena *arena, Text index, Text *staged);
/* Whether the id is that of a file with this content. */
bool git_id_is_of(Text object_id, Text content);
