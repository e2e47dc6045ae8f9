/* The part of a file that read_file returns. */
#pragma once

#include "audit/record/json.h"

/* Cuts a result's "data" down to the lines that the arguments ask for, and to what one message holds. */
void keep_excerpt(json_t *structured, const json_t *arguments);
