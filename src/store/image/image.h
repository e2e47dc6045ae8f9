/* Finds an image in the store, for a run. */
#pragma once

#include "base/error.h"
#include "model/image.h"

/*
 * `lock` gets a descriptor that keeps the image from being dropped or replaced while any copy of it is open. A failure
 * says how to get the image, and has the code ERROR_ABSENT if there is none of that name.
 */
bool image_open(Arena *arena, const char *state, const char *name, SystemImage *image, int *lock, Error *error);
