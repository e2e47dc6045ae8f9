/*
 * The root of a jail with an image is an overlay. From the top, its layers are:
 *
 *   root's changes   in the scratch space
 *   the skeleton     the root that any jail has: mount points, and our few files and links
 *   the image
 *
 * So nothing of ours is among root's changes, and a commit takes only what the payload has made. A user other than root
 * sees those changes too, but below the skeleton, and read-only.
 */
#pragma once

#include "jail/init.h"

/* Once the skeleton has its mounts. The overlay gets them too, and becomes HANDLE_ROOT. */
bool lay_over_image(Init *init, Error *error);
