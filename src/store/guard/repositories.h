/* Finds the repositories that the host's git uses in a folder, and in each what git obeys. */
#pragma once

#include "store/guard/scanner.h"

void scan_repositories(Scanner *scanner);
/* These two only put repositories in the queue. */
void scan_work_tree(Scanner *scanner, const char *top, Trail trail);
void scan_enqueue(Scanner *scanner, Repository repository);
