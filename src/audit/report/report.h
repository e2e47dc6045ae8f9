/* Exports of the ledger. Each escapes what a record holds, so that it cannot act as markup or code. */
#pragma once

#include "audit/ledger/archive.h"

extern const char CYPHER_CONSTRAINTS[];
/* One statement on one line. Running it again changes nothing. */
Text cypher_of_run(Arena *arena, const Summary *run);

/* Prometheus' text format. */
Text metrics_text(Arena *arena, MeasureList measures);

/* HTML that needs no other file. */
bool report_page(Arena *arena, Ledger *ledger, const Filter *filter, Text *html, Error *error);

/* A policy file, to be laid over `sources`. */
bool suggest_policy(Arena *arena, Ledger *ledger, const Filter *filter, const PolicySources *sources, Text *policy,
                    Error *error);
