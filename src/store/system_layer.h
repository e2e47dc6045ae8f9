/* A sandbox keeps root's changes to one image. They would mean something else on top of another. */
#pragma once

#include "model/image.h"
#include "store/sandbox.h"

/* Fails if they belong to another image. The first run as root binds the sandbox to its own. */
bool system_layer_use(const Sandbox *sandbox, const SystemImage *image, bool is_root, bool *exists, Error *error);
