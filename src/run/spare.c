#include "run/spare.h"

#include "base/fd.h"
#include "base/path.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

void spare_discard(Spare *spare)
{
    jail_close(&spare->jail);
    fd_close(&spare->host_mounts);
    arena_free(&spare->arena);
    spare->frame = (JailPlan){0};
}

void spare_close(Spare *spare)
{
    spare_discard(spare);
    fd_close(&spare->mapping.fd);
}

void spare_start(Spare *spare, Isolation isolation, bool may_wait_long)
{
    Error ignored;
    if (spare->jail.init)
        return;
    spare_discard(spare);
    if ((may_wait_long && (spare->host_mounts = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC)) < 0) ||
        !jail_prepare(&spare->jail, isolation, &ignored))
        spare_discard(spare);
}

static bool send_frame(Spare *spare, Arena *arena, bool as_owner)
{
    Error ignored;
    JailPlan part = spare->frame;
    part.mounts = (MountList){0};
    FOR_EACH (mount, spare->frame.mounts)
        if (mount->as_owner == as_owner)
            LIST_ADD(arena, &part.mounts, *mount);
    return !part.mounts.count || jail_build(arena, &part, -1, &spare->mapping, &spare->jail, &ignored);
}

void spare_build_frame(Spare *spare, const char *workspace)
{
    Error ignored;
    struct stat status;
    if (!jail_assign_user(&spare->arena, &spare->jail, spare->frame.user, &ignored) ||
        !send_frame(spare, &spare->arena, false))
        spare_discard(spare);
    else if (spare->jail.host.is_root && workspace && stat(workspace, &status) == 0)
        (void)map_owner(&spare->mapping, &spare->jail.host, status.st_uid, status.st_gid);
}

static bool start_anew(Isolation isolation, unsigned user, Jail *jail, Error *error)
{
    SCOPED_ARENA arena = {0};
    return (jail->init || jail_prepare(jail, isolation, error)) && jail_assign_user(&arena, jail, user, error);
}

/* An init that has spoken or ended has failed, perhaps for a cause that has passed. */
static bool has_gone_stale(const Spare *spare, const Jail *jail)
{
    struct pollfd changes[] = {{spare->host_mounts, POLLPRI}, {jail->control, POLLIN}};
    return spare->host_mounts >= 0 && poll(changes, COUNT_OF(changes), 0) != 0;
}

bool spare_take(Spare *spare, Arena *arena, Isolation isolation, unsigned user, Jail *jail, Error *error)
{
    if (!spare->jail.init || spare->jail.isolation != isolation || has_gone_stale(spare, &spare->jail) ||
        (spare->frame.is_frame && (spare->frame.user != user || !send_frame(spare, arena, true))))
        spare_discard(spare);
    *jail = spare->jail;
    jail->has_waited = spare->host_mounts >= 0;
    spare->jail = JAIL_CLOSED;
    return spare->frame.is_frame || start_anew(isolation, user, jail, error);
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
           (!frame->scratch_bytes || (frame->scratch_bytes == plan->scratch_bytes && !plan->scratch_folder));
}

bool spare_fit(Spare *spare, Arena *arena, const JailPlan *plan, Jail *jail, JailPlan *rest, Error *error)
{
    MountList mounts = {0};
    *rest = *plan;
    if (!spare->frame.is_frame)
        return true;
    /* The request may have waited long for its sandbox. */
    if (!has_gone_stale(spare, jail) && subtract_frame(arena, &spare->frame, plan, &mounts)) {
        rest->mounts = mounts;
        return true;
    }
    jail_close(jail);
    return start_anew(plan->isolation, plan->user, jail, error);
}
