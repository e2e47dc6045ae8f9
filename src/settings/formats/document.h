/* Entries of several files, merged and written as one file. No I/O. */
#pragma once

#include "base/map.h"
#include "settings/formats/formats.h"

typedef struct Document Document;

/* Zero-initialise it. It is also each of its own parts. */
struct Document {
    const char *name;
    Entry entry; /* has no value in a map or a list */
    unsigned file;
    LIST_OF(Document *) members;
    Map by_name;
};

/* Number the files from the one that counts most. Its values stand, and later files add to its lists. */
void document_add(Arena *arena, Document *document, const Entry *entry, unsigned file);
/* Not for git's format, nor PEM. */
Text document_text(Arena *arena, const Document *document, Format format);
