#include "session/standby.h"

#include "base/fd.h"
#include "base/path.h"
#include "fallback/jail.h"
#include "gate/namespaces.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

static const JailOperations *operations_of(Isolation isolation)
{
    return isolation == ISOLATION_NAMESPACES ? &WITH_NAMESPACES : &WITHOUT_NAMESPACES;
}

static bool open_jail(Jail *jail, Isolation isolation, Error *error)
{
    const JailOperations *operations = operations_of(isolation);
    return jail_open(jail, operations, operations == &WITH_NAMESPACES ? &GATE_ROLE : &FALLBACK_GATE_ROLE, error);
}

void standby_discard(Standby *standby)
{
    jail_close(&standby->jail);
    fd_close(&standby->host_mounts);
    arena_free(&standby->arena);
    standby->frame = (JailPlan){0};
}

void standby_close(Standby *standby)
{
    standby_discard(standby);
    fd_close(&standby->mapping.fd);
}

void standby_start(Standby *standby, Isolation isolation, bool may_wait_long)
{
    Error ignored;
    if (standby->jail.operations)
        return;
    standby_discard(standby);
    if ((may_wait_long && (standby->host_mounts = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC)) < 0) ||
        !open_jail(&standby->jail, isolation, &ignored))
        standby_discard(standby);
}

static bool send_frame(Standby *standby, Arena *arena, bool as_owner)
{
    Error ignored;
    Building part = {&standby->frame, .overlay = -1, .cgroup = -1, .mapping = &standby->mapping};
    FOR_EACH (mount, standby->frame.mounts)
        if (mount->as_owner == as_owner)
            LIST_ADD(arena, &part.mounts, *mount);
    return !part.mounts.count || jail_build(arena, &standby->jail, &part, &ignored);
}

void standby_build_frame(Standby *standby, const char *workspace)
{
    Error ignored;
    struct stat status;
    if (!jail_assign_user(&standby->jail, standby->frame.user, &ignored) ||
        !send_frame(standby, &standby->arena, false))
        standby_discard(standby);
    else if (standby->jail.host.is_root && workspace && stat(workspace, &status) == 0)
        (void)map_owner(&standby->mapping, &standby->jail.host, status.st_uid, status.st_gid);
}

static bool start_anew(Isolation isolation, unsigned user, Jail *jail, Error *error)
{
    return (jail->operations || open_jail(jail, isolation, error)) && jail_assign_user(jail, user, error);
}

/* An init that has spoken or ended has failed, perhaps for a cause that has passed. */
static bool has_gone_stale(const Standby *standby, const Jail *jail)
{
    struct pollfd changes[] = {{standby->host_mounts, POLLPRI}, {jail->init.socket, POLLIN}};
    return standby->host_mounts >= 0 && poll(changes, COUNT_OF(changes), 0) != 0;
}

bool standby_take(Standby *standby, Arena *arena, Isolation isolation, unsigned user, Jail *jail, Error *error)
{
    if (standby->jail.operations != operations_of(isolation) || has_gone_stale(standby, &standby->jail) ||
        (standby->frame.is_frame && (standby->frame.user != user || !send_frame(standby, arena, true))))
        standby_discard(standby);
    *jail = standby->jail;
    jail->has_waited = standby->host_mounts >= 0;
    standby->jail = JAIL_CLOSED;
    return standby->frame.is_frame || start_anew(isolation, user, jail, error);
}

static bool is_same_mount(const Mount *one, const Mount *other)
{
    return one->kind == other->kind && equal(one->target, other->target) &&
           equal(one->source ? one->source : "", other->source ? other->source : "") &&
           one->content.length == other->content.length &&
           (!one->content.length || memcmp(one->content.start, other->content.start, one->content.length) == 0) &&
           one->mode == other->mode && one->device == other->device && one->inode == other->inode &&
           one->writable == other->writable && one->executable == other->executable &&
           one->as_owner == other->as_owner && one->inside_host == other->inside_host;
}

/* Both lists are in one order. What comes later may not cover what is there. */
static bool subtract_frame(Arena *arena, const JailPlan *frame, const JailPlan *plan, MountList *rest)
{
    size_t matched = 0;
    StringList later = {0};
    FOR_EACH (mount, plan->mounts) {
        if (matched < frame->mounts.count && is_same_mount(mount, &frame->mounts.items[matched]) &&
            !path_within_any(mount->target, later)) {
            matched++;
        } else {
            LIST_ADD(arena, rest, *mount);
            LIST_ADD(arena, &later, mount->target);
        }
    }
    return matched == frame->mounts.count && frame->network == plan->network && frame->has_relay == plan->has_relay &&
           frame->watching == plan->watching && frame->has_extra_calls == plan->has_extra_calls &&
           (!frame->scratch_bytes || (frame->scratch_bytes == plan->scratch_bytes && !plan->scratch_folder));
}

bool standby_fit(Standby *standby, Arena *arena, const JailPlan *plan, Jail *jail, MountList *rest, Error *error)
{
    MountList mounts = {0};
    *rest = plan->mounts;
    if (!standby->frame.is_frame)
        return true;
    /* The request may have waited long for its sandbox. */
    if (!has_gone_stale(standby, jail) && subtract_frame(arena, &standby->frame, plan, &mounts)) {
        *rest = mounts;
        return true;
    }
    jail_close(jail);
    return start_anew(plan->isolation, plan->user, jail, error);
}
