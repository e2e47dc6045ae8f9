/* Who the payload and the roles are, in the jail and to the host. */
#pragma once

#include "base/error.h"
#include "model/plan.h"

#define NAMESPACES_CURE "allow user namespaces for jailexec in AppArmor, and see the sysctls user.max_*_namespaces"

/* In the front. Failures have the code ERROR_NO_NAMESPACES. */
bool host_identity(HostIdentity *identity, Error *error);
bool map_jail_ids(const HostIdentity *host, pid_t process, unsigned user, Error *error);

/* For a root caller: a user namespace through which a mount shows an owner's files as the jail's. Jails share it. */
typedef struct {
    int fd;
    uid_t uid;
    gid_t gid;
} OwnerMapping;

/* Makes it that owner's, unless it is. */
bool map_owner(OwnerMapping *mapping, const HostIdentity *host, uid_t uid, gid_t gid);

/* In the jail's user namespace, once its ids are mapped. */
bool become_jail_user(const HostIdentity *host, unsigned user, Error *error);
/* For a role outside the jail: it keeps no capability, and root takes the borrowed id wherever it may. */
bool become_nobody(Error *error);
