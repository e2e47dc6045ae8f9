/* INI text as a list of entries, read by inih with its lossy defaults turned off. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef enum { POLICY_NAMED, POLICY_OF_SYSTEM, POLICY_OF_USER } PolicyFile;

typedef struct {
    const char *file;
    unsigned line;
    const char *section; /* its first word, in lower case */
    const char *label;   /* the rest of the heading, or "" */
    const char *key;     /* in lower case, with '-' for '_'; NULL for the heading itself */
    const char *value;
    PolicyFile source;
} IniEntry;

typedef LIST_OF(IniEntry) IniEntries;

/* Adds to `entries`. An error names the file and the line. */
bool ini_read(Arena *arena, const char *file, Text text, IniEntries *entries, Error *error);
