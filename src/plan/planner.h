/* What the parts of planning share. */
#pragma once

#include "plan/plan.h"

typedef struct {
    Arena *arena;
    const Prepared *prepared;
    const Policy *policy;
    Storage *storage;
    MountList mounts;
    StringList *warnings;
} Planner;

/* It takes the place of whatever was planned for the same path. */
void plan_mount(Planner *planner, Mount added);
bool plan_shows(const Planner *planner, const char *path);

/* system.c: the read-only system, /dev, /proc, the scratch folders and our own files under /etc */
void plan_system(Planner *planner, bool has_relay);
/* masks.c: over secrets and our own files */
bool plan_masks(Planner *planner, Error *error);
/* pins.c: on what the host runs, and on the folders above all that is protected */
void plan_pins(Planner *planner);
bool plan_can_replace(const Planner *planner, const char *path);
/* shortfall.c: for the isolation "landlock" */
bool plan_shortfall(Planner *planner, Error *error);
