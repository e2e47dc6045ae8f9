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

typedef struct {
    LIST_OF(IndexEntry) entries; /* they point into the file */
    size_t id_bytes;
    Text link; /* of a split index, which holds only what differs from a shared one; see store/git/split.h */
} GitIndex;

/* A forged index can show git other entries, so this tells what an honest one holds, and never whether one is safe. */
bool git_index_parse(Arena *arena, Text file, GitIndex *index);
/* What the index stages: its entries less their stat data. */
Text git_index_staged(Arena *arena, const GitIndex *index);
/* An index file that tells git not to look for submodules, nor for files outside `folder`, unless that is "". */
Text git_index_narrowed(Arena *arena, const GitIndex *index, const char *folder);

/* The id that git gives a file with this content, by the hash whose ids are that long. */
Text git_id_of(Arena *arena, Text content, size_t id_bytes);
