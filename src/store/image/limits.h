/* What one image may hold, over all its layers. jailexec-images(7) states each. */
#pragma once

#include "base/units.h"

#define IMAGE_BYTES_DEFAULT (64 * GIB)
#define IMAGE_NAME_BYTES_MAX (256 * MIB)  /* of all paths and link targets together */
#define IMAGE_JSON_BYTES_MAX (4 * MIB)    /* of each index, manifest and configuration */
#define IMAGE_HEADER_BYTES_MAX (16 * MIB) /* of one entry of a tar */
#define IMAGE_SETTINGS_BYTES_MAX (256 * KIB)

enum { IMAGE_ENTRIES_MAX = 1000000, IMAGE_LAYERS_MAX = 256, IMAGE_DEPTH_MAX = 256 };
