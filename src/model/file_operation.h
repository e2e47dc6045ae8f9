/* What a request can have done to one path, in place of running code. */
#pragma once

#include "base/units.h"

typedef enum { FILE_NONE, FILE_READ, FILE_WRITE, FILE_LIST } FileOperation;

/* More than this fails with EFBIG. */
#define FILE_BYTES_MAX (16 * MIB)
enum { FILE_ENTRIES_MAX = 50000 };

/* In a listing, each entry is one of these letters, the size in decimal, a slash, the name and a NUL. */
enum { ENTRY_FILE = 'f', ENTRY_FOLDER = 'd', ENTRY_LINK = 'l', ENTRY_OTHER = 'o' };
