/* Reading the table of system calls. */
#pragma once

#include "jail/syscalls.h"

#include <stdbool.h>

enum { LAST_COMMON_SYSCALL = 511, NAME_BYTES_MAX = 32 };

/* Fails the build unless the condition holds. */
void require(bool condition, const char *what);

/* Negative for a call that this architecture lacks. */
int number_of(const char *name);
/* Counts from 1, so that 0 is a call that the table does not list. */
unsigned row_of(const Syscall *table, int number);
Treatment treatment_of(const Syscall *call, unsigned traits);

bool take_name(const char **names, char name[NAME_BYTES_MAX]);

#define FOR_EACH_NAME(name, names) \
    char name[NAME_BYTES_MAX];     \
    for (const char *rest = (names); take_name(&rest, name);)
