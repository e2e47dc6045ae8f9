/* Fetches an image from a registry with skopeo, which runs with the caller's rights, environment and stderr. */
#pragma once

#include "base/error.h"

#define SKOPEO_TRANSPORT "docker://"

/* `reference` is without the transport. `layout` is a new folder, for an OCI layout. */
bool skopeo_copy(const char *reference, const char *layout, Error *error);
