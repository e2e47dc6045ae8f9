/* Makes a layer of a folder. Every file is copied, and no link is followed. */
#pragma once

#include "store/image/layer.h"

/* An overlay's upper folder has whiteouts and opaque folders. The digest covers the entries and their content. */
bool layer_from_folder(LayerWriter *layer, int root, bool is_upper, const char **digest, Error *error);
