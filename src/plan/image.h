/* What differs in the plan of a jail whose system is an image. */
#pragma once

#include "plan/planner.h"

/* Where that path of the image leads, within the image. NULL if nothing is there, or if the run has no image. */
const char *image_find(Arena *arena, const SystemImage *image, const char *path);
/* Its PATH and its other variables, in place of the caller's toolchains. */
Toolchain image_toolchain(Arena *arena, const Prepared *prepared, StringList readable);

/*
 * The only way to add a mount whose place the image chooses, by a link or by its settings. Call it after the host's
 * paths are planned. It adds nothing at, inside or above another mount, so an image cannot displace a mask or a pin.
 */
void plan_in_image(Planner *planner, Mount added);
/* Adds the working folder, the settings that root needs, and the masks over parts of the image. */
bool plan_image(Planner *planner, Error *error);
/* Root has the image's own home, so that what it installs there is committed. */
const char *plan_home(const Planner *planner);
/*
 * That home gets its seeds as files and links under root's changes, where a commit takes only those that root edits.
 * A file of the image's own stays. Returns the seeds that are left.
 */
Seeds plan_seeds_as_mounts(Planner *planner, Seeds seeds);
