/* Pictures, as image content. */
#pragma once

#include "audit/record/json.h"

/*
 * Takes a cell's images, or the bytes of a file that is a picture, out of a result, and returns them as a list of
 * content blocks. "images" then has only their types, and a warning tells of each that is left out.
 */
json_t *take_pictures(json_t *structured);
