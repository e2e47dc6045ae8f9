/* The steps that make a jail. Each fails with the cause and, where there is one, the cure. */
#pragma once

#include "jail/jail.h"

typedef struct {
    Arena *arena;
    const JailPlan *plan;
    int control;
    int streams[3];
    int *sources; /* for each mount, a detached copy of its source, or -1; last, that of the scratch folder */
    int handles[HANDLE_COUNT];
    int ruleset;
    int landlock_version;
} Inside;

/* identity.c, in the supervisor */
bool map_jail_ids(Arena *arena, pid_t init, const JailPlan *plan, Error *error);
/* A user namespace through which a mount shows the files of `uid` and `gid` as the jail's own. */
int open_owner_mapping(Arena *arena, const HostIdentity *host, uid_t uid, gid_t gid);
/* In init. */
bool become_jail_user(const JailPlan *plan, Error *error);
bool drop_capabilities(Error *error);

/* sources.c. Root opens them in the supervisor, where it may; anyone else in init. */
bool open_sources(Inside *inside, StringList *warnings, Error *error);

/* mounts.c */
bool build_root(Inside *inside, Error *error);

/* landlock.c */
enum { LANDLOCK_GUARDS_SOCKETS = 9 };
bool landlock_begin(Inside *inside, Error *error);
bool landlock_allow(const Inside *inside, int fd, const Mount *mount, Error *error);
bool landlock_enter(Inside *inside, Error *error);

/* init.c */
_Noreturn void run_init(Inside *inside);
