/* The steps that make a jail. Each fails with the cause and, where there is one, the cure. */
#pragma once

#include "jail/jail.h"

#include <sched.h>

typedef struct {
    Arena *arena;
    const JailPlan *plan; /* once it has come */
    HostIdentity host;
    cpu_set_t cores; /* that the caller may use */
    int callers_core;
    int control;
    int streams[3];
    int handles[HANDLE_COUNT];
    int ruleset;
    int landlock_version;
} Inside;

/* parcel.c: what the supervisor sends to init. */
bool send_descriptor(const Jail *jail, int fd, Error *error);
int receive_descriptor(const Inside *inside);
bool send_user(const Jail *jail, unsigned user, Error *error);
bool receive_user(const Inside *inside, unsigned *user, Error *error);
bool send_plan(Arena *arena, const Jail *jail, const JailPlan *plan, Error *error);
bool receive_plan(Inside *inside, Error *error);
bool send_command(Arena *arena, const Jail *jail, StringList argv, StringList environment, Error *error);
/* Each list is followed by a NULL. */
bool receive_command(const Inside *inside, StringList *argv, StringList *environment);

/* identity.c, in the supervisor */
bool host_identity(HostIdentity *identity, Error *error);
bool map_jail_ids(Arena *arena, const Jail *jail, unsigned user, Error *error);
/* A user namespace through which a mount shows the files of `uid` and `gid` as the jail's own. */
int open_owner_mapping(Arena *arena, const HostIdentity *host, uid_t uid, gid_t gid);
/* In init. */
bool become_jail_user(const Inside *inside, unsigned user, Error *error);
bool drop_capabilities(Error *error);

/* sources.c. What only a root caller can reach or id-map, the supervisor opens and sends, in the plan's order. */
bool send_sources(Arena *arena, const JailPlan *plan, int borrowed, Jail *jail, Error *error);
/* In init: a detached copy of the mount's source, with the flags that it will have; or -1. */
int take_source(const Inside *inside, const Mount *mount);
Mount scratch_source(const JailPlan *plan);

/* mounts.c */
bool set_stage(Inside *inside, Error *error);
bool build_root(Inside *inside, Error *error);

/* network.c */
bool set_up_network(Inside *inside, Error *error);

/* landlock.c */
enum { LANDLOCK_GUARDS_SOCKETS = 9 };
bool landlock_begin(Inside *inside, Error *error);
bool landlock_allow(const Inside *inside, int fd, const Mount *mount, Error *error);
bool landlock_enter(Inside *inside, Error *error);

/* init.c */
_Noreturn void run_init(Inside *inside);
