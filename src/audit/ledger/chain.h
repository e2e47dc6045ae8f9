/* The hash chains of stored records, and their index. Each function works within the caller's transaction. */
#pragma once

#include "audit/ledger/archive.h"
#include "audit/ledger/db.h"

/* So that no import or prune keeps a run waiting for long. */
enum { RECORDS_AT_ONCE = 5000 };

Span chain_head(Ledger *ledger, Arena *arena);
/* Seals and stores a line, and returns it as it is to be printed. A `run` of 0 becomes the record's own number. */
Text chain_append(Ledger *ledger, Arena *arena, Text line, int64_t *run);
void chain_insert(Ledger *ledger, Arena *arena, Text line, const Summary *record);
/* The index terms under which the record's request is found. */
StringList terms_of(Arena *arena, const Summary *record);
void add_terms(Ledger *ledger, Arena *arena, const Summary *record);
const char *hash_at(Ledger *ledger, Arena *arena, const char *chain, int64_t seq);

typedef LIST_OF(Span) SpanList;

/* What our own chain says was imported, or pruned, up to its record `last`. */
SpanList noted_spans(Ledger *ledger, Arena *arena, const char *type, int64_t last);
/* The last record of the chain that was pruned; its number is 0 if none was. */
Span pruned_part(SpanList prunes, const char *chain);
