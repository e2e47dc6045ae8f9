/* Edits as the hunks of a unified diff. */
#pragma once

#include "store/diff/edits.h"
#include "store/diff/output.h"

/* `heading` comes before the first hunk. Returns whether there was one. */
bool write_hunks(EditFinder *finder, Window files[2], Text heading, PatchOutput *output);
