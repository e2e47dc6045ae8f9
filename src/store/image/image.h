/* Finds an image in the store, for a run. */
#pragma once

#include "base/error.h"
#include "model/image.h"
#include "store/image/about.h"

/*
 * `lock` gets a descriptor that keeps the image from being dropped or replaced while any copy of it is open. A failure
 * says how to get the image, and has the code ERROR_ABSENT if there is none of that name.
 */
bool image_open(Arena *arena, const char *state, const char *name, SystemImage *image, int *lock, Error *error);
/* The same in a store that is open. */
bool image_hold(Arena *arena, int store, const char *name, ImageAbout *about, int *lock, Error *error);
