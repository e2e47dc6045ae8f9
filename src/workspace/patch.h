/* A change as git writes it. Binary files go as text, which "git apply" takes too. */
#pragma once

#include "workspace/layer.h"

/* Adds nothing for folders and special files, which git does not know. */
bool patch_add(Builder *patch, const Layer *layer, const FileChange *change, Error *error);

/* hunks.c */
void add_hunks(Builder *patch, Text before, Text after);
