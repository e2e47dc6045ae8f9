/* Whether one value of a field is at least as tight as another, by the field's `tighter`. */
#pragma once

#include "policy/field.h"

/* How a value is looser than the locked one, as parts of a sentence. */
typedef struct {
    const char *allowed; /* follows the key, as in "may be at most 1g"; NULL if it is not looser */
    const char *item;    /* of a list: the one that is to blame; else NULL */
} Loosening;

/* Both owners are a Policy, or both a Rule. */
Loosening field_loosening(Arena *arena, const Field *field, const void *owner, const void *locked);
