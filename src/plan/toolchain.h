/* The caller's own interpreters and compilers, found from PATH. Without them the system's would run silently. */
#pragma once

#include "check/check.h"
#include "store/search.h"

typedef struct {
    StringList readable;    /* by --ro */
    StringList writable;    /* where a payload may have written, in this run or in an earlier one */
    StringList search_path; /* the entries of the caller's PATH that work inside */
    StringList folders;     /* to show, read-only; a program that stands alone is among them */
    StringList links;       /* the host's, on the way to those */
    SearchResults searches; /* of the folders */
    StringList warnings;
    StringList substitutes;    /* warnings of programs that would run in place of hidden ones */
    StringList variables;      /* NAME=VALUE */
    StringList version_files;  /* the names of the files by which the caller's version managers choose */
    const char *pyenv;         /* its root, or NULL */
    const char *mise_settings; /* its folder of settings, or NULL */
    const char *pnpm_store;    /* or NULL */
} Toolchain;

/* The absolute entries of PATH. */
StringList callers_search_path(Arena *arena);

Toolchain find_toolchain(Arena *arena, const CheckContext *context, StringList readable, StringList writable);
