/* The image store, for the commands that change it or list it. layout.h describes its folders and locks. */
#pragma once

#include "store/image/about.h"

typedef struct {
    Arena *arena;
    const char *state;
    const char *path;
    int folder; /* -1 if there is no store yet */
} ImageStore;

/* Both remove what interrupted commands have left. End with image_store_close, whether or not this succeeds. */
bool image_store_open(Arena *arena, const char *state, bool creates, ImageStore *store, Error *error);
void image_store_close(ImageStore *store);

/* Sorted. */
StringList image_names(const ImageStore *store);
/* `is_in_use` tells whether a run or a session holds it. */
bool image_describe(const ImageStore *store, const char *name, ImageAbout *about, bool *is_in_use, Error *error);
/* The code is ERROR_IN_USE if a run holds it, or a sandbox's system layer belongs to it. */
bool image_drop(const ImageStore *store, const char *name, Error *error);

/* A folder of work/, with the locks that keep it and all layers. Once those are closed, it is a leftover. */
typedef struct {
    const char *name; /* from the store */
    int folder;
    int layers;
} ImageWork;

bool image_work_begin(const ImageStore *store, ImageWork *work, Error *error);
void image_work_end(ImageWork *work);
#define SCOPED_IMAGE_WORK __attribute__((cleanup(image_work_end))) ImageWork

/* Fails as image_publish would now, as far as that can be told without the new image. */
bool image_name_is_free(const ImageStore *store, const char *name, Error *error);
/* Gives the folder `made`, from the store, that name. An image that has it is replaced, if it could be dropped. */
bool image_publish(const ImageStore *store, const char *made, const char *digest, const char *name, Error *error);

/* Reads a sandbox's SANDBOX_IMAGE. Sets errno, to ENOENT if it has none. */
bool image_of_sandbox(Arena *arena, const char *sandbox_path, const char **digest, const char **name);
