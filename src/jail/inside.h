/* The steps that make a jail. Each fails with the cause and, where there is one, the cure. */
#pragma once

#include "jail/capabilities.h"
#include "jail/jail.h"

#include <sched.h>

typedef struct {
    Arena *arena;
    const JailPlan *plan; /* once it has come */
    Isolation isolation;
    HostIdentity host;
    cpu_set_t cores; /* that the caller may use */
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
bool receive_go_ahead(const Inside *inside);
bool send_plan(Arena *arena, const Jail *jail, const JailPlan *plan, Error *error);
bool receive_plan(Inside *inside, Error *error);
bool send_command(Arena *arena, const Jail *jail, StringList argv, StringList environment, Error *error);
/* Each list is followed by a NULL. */
bool receive_command(const Inside *inside, StringList *argv, StringList *environment);

/* identity.c, in the supervisor */
bool host_identity(HostIdentity *identity, Error *error);
bool map_jail_ids(Arena *arena, const Jail *jail, unsigned user, Error *error);
/* In init. */
bool become_jail_user(const Inside *inside, unsigned user, Error *error);

/* sources.c. What only a root caller can reach or id-map, the supervisor opens and sends, in the plan's order. */
bool send_sources(Arena *arena, const JailPlan *plan, int borrowed, OwnerMapping *mapping, Jail *jail, Error *error);
/* In init: a detached copy of the mount's source, with the flags that it will have; or -1. */
int take_source(const Inside *inside, const Mount *mount);
Mount scratch_source(const JailPlan *plan);

/* mounts.c */
bool set_stage(Inside *inside, Error *error);
bool build_root(Inside *inside, Error *error);

/* network.c */
bool set_up_network(Inside *inside, Error *error);
bool open_host_relay(Inside *inside, Error *error);

/* landlock.c */
bool landlock_begin(Inside *inside, Error *error);
bool landlock_allow(const Inside *inside, int fd, const Mount *mount, Error *error);
bool landlock_enter(Inside *inside, Error *error);

/* grants.c */
bool grant_paths(const Inside *inside, Error *error);

/* setup.c */
enum { SUPERVISOR_GRACE_SECONDS = 2 };
/* Exits if the supervisor has gone. */
void report(const Inside *inside, const JailEvent *event, const int *fds, size_t count);
_Noreturn void report_failure(const Inside *inside, const JailEvent *event);
void report_ready(Inside *inside);
bool keep_only_own_descriptors(const Inside *inside, Error *error);
bool reset_signals(Error *error);
bool volunteer_for_oom(Error *error);
bool merge_output(const JailPlan *plan, Error *error);
bool keep_cores(const Inside *inside, Error *error);
bool set_limits(const JailPlan *plan, Error *error);
const char *find_program(Arena *arena, const char *name);
/* Also reaps what else has ended. */
JailEvent exit_event(int status);

/* orphans.c, without namespaces */
#define CHILDREN "/proc/thread-self/children"
/* Kills and reaps the chosen children, whose own children are then ours. Returns whether there were any. */
bool end_children(bool (*is_chosen)(pid_t child));
/* In the supervisor, which stands in for a warden that was killed. */
bool is_payloads(pid_t child);

/* init.c and warden.c */
_Noreturn void run_init(Inside *inside);
_Noreturn void run_warden(Inside *inside);
