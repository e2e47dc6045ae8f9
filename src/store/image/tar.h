/* Makes a layer of a tar, with libarchive. Names are taken as bytes. Owners and extended attributes are not read. */
#pragma once

#include "store/image/layer.h"
#include "store/image/stream.h"

/* It reads the stream to its end, and finishes the layer. `has_end_marker` may be NULL. */
bool layer_from_tar(LayerWriter *layer, Stream *stream, StreamDigests *digests, bool *has_end_marker, Error *error);
