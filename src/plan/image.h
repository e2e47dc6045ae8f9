/* What differs in the plan of a jail whose system is an image. */
#pragma once

#include "plan/planner.h"

/* Where that path of the image leads, within the image. NULL if nothing is there, or if the run has no image. */
const char *image_find(Arena *arena, const SystemImage *image, const char *path);
/* Its PATH and its other variables, in place of the caller's toolchains. */
Toolchain image_toolchain(Arena *arena, const Prepared *prepared, StringList readable);

/* Adds the masks over parts of the image, and the settings that root needs. */
void plan_image(Planner *planner);
/* Root has the image's own home, so that what it installs there is committed. */
const char *plan_home(const Planner *planner);
/* That home gets its seeds as files and links under root's changes, where no commit takes them. Returns those left. */
Seeds plan_seeds_as_mounts(Planner *planner, Seeds seeds);
