/* A plan in the making: the mounts so far, in no order. */
#pragma once

#include "plan/request.h"
#include "settings/settings.h"

typedef struct {
    Arena *arena;
    const Prepared *prepared; /* these two are the request's */
    const Policy *policy;
    const PlanRequest *request;
    MountList mounts;
    StringList *warnings;
    Settings settings;      /* the caller's */
    StringList stand_ins;   /* NAME=STAND-IN */
    Seeds seeds;            /* for the toolchains; each adds to the settings' file of the same path */
    SearchResults searches; /* of the folders that those name */
    SearchResults toolchain_searches;
    StringList kept_venvs; /* to be made read-only, by plan_pins */
    bool has_history;      /* of the repository outside the workspace */
} Planner;

/* `status` gets the path's, or zeros. */
Mount host_mount(const char *path, bool writable, struct stat *status);
/* It takes the place of whatever was planned for the same path. */
void plan_mount(Planner *planner, Mount added);
/* Gives the jail the link that the host has there, unless the place is taken. */
void plan_host_link(Planner *planner, const char *path);
/* Whether the jail shows the host's file there. */
bool plan_shows(const Planner *planner, const char *path);
/* Whether the payload could put another file there. */
bool plan_can_replace(const Planner *planner, const char *path);
