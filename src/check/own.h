/* What is the payload's own: the jail's home and scratch folders, and the files that it has made. */
#pragma once

#include "check/checker.h"

/* Notes that the code makes a file or folder, or replaces a file's content. `path` is resolved. */
void note_made(Checker *checker, const char *path);
/* `written` is the path as the code has it, made absolute; `path` has its aliases resolved too. */
bool is_own_path(Checker *checker, Operation operation, const char *written, const char *path);
/* Whether loopback addresses lead to the jail's own servers, or to the host's ports that the operator allowed. */
bool has_own_loopback(const Policy *policy);
