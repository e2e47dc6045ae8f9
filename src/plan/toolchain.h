/* The caller's own interpreters and compilers, found from PATH. Without them the system's would run silently. */
#pragma once

#include "check/check.h"
#include "store/search.h"

typedef struct {
    StringList search_path; /* the entries of the caller's PATH that work inside */
    StringList folders;     /* to show, read-only */
    SearchResults searches; /* of those */
    StringList warnings;
    StringList variables; /* NAME=VALUE */
    const char *pyenv;    /* its root, or NULL */
} Toolchain;

/* The absolute entries of PATH. */
StringList callers_search_path(Arena *arena);

/* `writable` holds the folders that a payload may have written to. */
Toolchain find_toolchain(Arena *arena, const CheckContext *context, StringList writable);

typedef struct {
    const char *version;  /* NULL if pyenv is not in use */
    const char *programs; /* its bin folder, or NULL if it has none */
    bool is_out_of_sight; /* the file that chose it lies above the workspace, where the shim cannot see it */
} PyenvChoice;

/* The Python that pyenv would choose in `workspace`. */
PyenvChoice pyenv_choice(Arena *arena, const Toolchain *toolchain, const char *workspace);
