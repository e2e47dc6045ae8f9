/*
 * Where things lie in the image store, STATE/images, which only its owner may enter:
 *
 *   version              of this layout
 *   names/NAME/about     see about.h
 *   names/NAME/root/     the whole tree. Its files are hard links to those of its layers
 *   layers/DIGITS/       see layer.h
 *   work/ID/             what a command is making or removing
 *
 * An image comes into names/, and leaves it, by one rename. Each lock is a flock on a folder:
 *
 *   the store    exclusive and brief, for each change of names/, and to take a folder of work/
 *   names/NAME   shared by all who use the image
 *   layers       shared by all imports, so that no layer goes which one of them counts on
 *   work/ID      exclusive. A folder that nobody has locked is a leftover
 */
#pragma once

#include "base/error.h"

#define STORE_NAMES "names"
#define STORE_LAYERS "layers"
#define STORE_WORK "work"
#define IMAGE_ROOT "root"

enum { IMAGE_STORE_VERSION = 1, IMAGE_NAME_MAX = 200 };

const char *image_store_path(Arena *arena, const char *state);
/* Opens the store, and checks its owner and version. The code is ERROR_ABSENT if there is none yet. */
bool open_image_store(const char *path, int *store, Error *error);
/* It may exist already. */
bool make_image_store(const char *path, Error *error);

bool image_name_is_valid(const char *name, Error *error);
/* From the store. It has no ':', which would split an overlay's list of folders. */
const char *image_folder(Arena *arena, const char *name);
const char *image_name_of(Arena *arena, const char *entry_of_names);
/* The code is ERROR_ABSENT. It returns false. */
bool fail_no_image(const char *name, Error *error);
