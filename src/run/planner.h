/* What the parts of planning share. */
#pragma once

#include "run/plan.h"

typedef struct {
    Arena *arena;
    const Prepared *prepared;
    const Policy *policy;
    const Ground *ground;
    MountList mounts;
    StringList *warnings;
} Planner;

/* It takes the place of whatever was planned for the same path. */
void plan_mount(Planner *planner, Mount added);
bool plan_shows(const Planner *planner, const char *path);

/* system.c: the read-only system, /dev, /proc, the scratch folders and our own files under /etc */
void plan_system(Planner *planner, bool has_relay);
/* protect.c: masks over secrets and our own files, and pins on what the host runs */
bool plan_protection(Planner *planner, Error *error);
/* shortfall.c: for the isolation "landlock" */
bool plan_shortfall(Planner *planner, Error *error);
