/* cgroup v2. Nothing is made or changed but below the one cgroup that was delegated to us, or named. */
#pragma once

#include "model/plan.h"

/* Sets `home` to its folder, or to -1 if none is named and none is delegated. `given` may be NULL, or "none". */
bool cgroup_find_home(const char *given, int *home, Error *error);

/* One run's. Zero-initialise it. */
typedef struct {
    bool exists;
    int home;
    int folder;
    char name[64];
} Cgroup;

/* `entrance` gets the file through which init enters it. */
bool cgroup_create(int home, const JailPlan *plan, const Limits *limits, Cgroup *cgroup, int *entrance, Error *error);
/* In init. It closes the file, and does nothing if that is -1. */
bool cgroup_enter(int *entrance, Error *error);
/* The number that follows `key` in one of its files; 0 without a cgroup. */
uint64_t cgroup_count(const Cgroup *cgroup, const char *file, const char *key);
/* Kills what is left in it, and removes it. */
void cgroup_remove(Cgroup *cgroup);
