#include "session/live/masking.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "fallback/shortfall.h"
#include "jail/remount.h"
#include "plan/examples.h"
#include "plan/replan.h"
#include "store/entry.h"

#include <fcntl.h>

static PlanRequest *request_for(const Masking *masking, Arena *arena, SearchResults searches, const GuardPins *pins)
{
    Storage storage = masking->run->storage;
    storage.arena = arena;
    PlanRequest *request = NEW(arena, PlanRequest);
    *request = *storage_plan_request(&storage);
    request->searches = searches;
    request->pins = *pins;
    request->unmasked = NEW(arena, StringList);
    return request;
}

static StringList folders_of(Arena *arena, SearchResults searches)
{
    StringList folders = {0};
    FOR_EACH (search, searches)
        LIST_ADD(arena, &folders, search->folder);
    return folders;
}

/* A secret that needs no mask, as git or an example has its content, needs one after an edit. */
static bool search_and_watch(Masking *masking, Arena *arena, SearchResults *searches, Error *error)
{
    const Storage *storage = &masking->run->storage;
    const Prepared *prepared = storage->admission->prepared;
    LookWatcher watcher = {arena, masking->lookout->inotify, folders_of(arena, storage->searches)};
    SearchOrders orders = {0};
    Files searcher = {0};
    FOR_EACH (order, storage->orders) {
        watch_listing(&watcher, order->folder);
        LIST_ADD(arena, &orders, (SearchOrder){order->folder, order->rules, watcher.inotify >= 0, watcher.inotify});
    }
    FOR_EACH (path, prepared->masked)
        watch_path(&watcher, *path);
    bool is_done = search_confined(arena, &searcher, orders, searches, error);
    files_stop(&searcher);
    FOR_EACH (search, *searches) {
        FOR_EACH (watch, search->watches.listings)
            LIST_ADD(arena, &watcher.watches.listings, *watch);
        watcher.watches.is_incomplete |= search->watches.is_incomplete;
        FOR_EACH (path, search->secrets) {
            const char *real = path_real(arena, *path);
            watch_path(&watcher, real ? real : *path);
        }
        drop_copied_examples(search);
    }
    subject_set(&masking->lookout->searched, &watcher.watches);
    return is_done;
}

static bool is_new_mask(const Masking *masking, const Mount *mask)
{
    const Mount *known =
        mount_around(masking->has_searched ? masking->masks : masking->run->plan.mounts, mask->target, true);
    return mask->kind == MOUNT_MASK && !(known && known->kind == MOUNT_MASK);
}

/* Landlock's rules cannot change. In a writable folder they never held a mask, and the gate's check is all there is. */
static bool judge_without_mounts(const Masking *masking, MountList masks, Arena *arena, StringList *warnings,
                                 Error *error)
{
    const JailPlan *built = &masking->run->plan;
    StringList exposed = {0};
    FOR_EACH (mask, masks) {
        if (!is_new_mask(masking, mask))
            continue;
        const Mount *around = mount_around(built->mounts, mask->target, true);
        if (mount_shows_host(around) && !(around->kind == MOUNT_HOST && around->writable))
            return fail(error, "%s may hold secrets, and without namespaces a jail that runs cannot hide it",
                        mask->target);
        if (mount_shows_host(around))
            LIST_ADD(arena, &exposed, mask->target);
    }
    warn_of_exposed(arena, exposed, warnings);
    return true;
}

bool masking_search(Masking *masking, Arena *arena, StringList *warnings, Error *error)
{
    const Run *run = masking->run;
    Lookout *lookout = masking->lookout;
    SCOPED_ARENA fresh = {0};
    SearchResults searches = {0};
    MountList masks = {0};
    StringList all = {0};
    lookout->searched.has_changed = false;
    if (!search_and_watch(masking, &fresh, &searches, error) ||
        !replan_masks(&fresh, request_for(masking, &fresh, searches, &run->storage.guard.pins), &run->plan, &masks,
                      &all, error) ||
        (run->plan.isolation == ISOLATION_LANDLOCK && !judge_without_mounts(masking, masks, arena, warnings, error))) {
        lookout->searched.has_changed = true;
        return false;
    }
    FOR_EACH (warning, all)
        if (masking->has_searched && !list_contains(masking->warnings, *warning))
            LIST_ADD(arena, warnings, arena_string(arena, *warning));
    arena_free(&masking->arena);
    arena_adopt(&masking->arena, &fresh);
    masking->searches = searches;
    masking->masks = masks;
    masking->warnings = all;
    masking->has_searched = lookout->mounted.has_changed = true;
    return true;
}

/* With `of_files`, of the content of the files. Else of the masks and pins too. */
static const char *digest_of(Arena *arena, MountList mounts, bool of_files)
{
    Builder text = {.arena = arena};
    builder_add_char(&text, '\n');
    FOR_EACH (mount, mounts) {
        if (mount->kind == MOUNT_FILE)
            builder_add(&text, mount->content);
        if (!of_files)
            builder_format(&text, "%d %d %zu %s", mount->kind, mount->writable, strlen(mount->target), mount->target);
    }
    return hash_of(arena, builder_text(&text));
}

/* A --ro path in a folder of the host's is a mount that the host can drop, like a pin. */
static Mount as_protection(const Mount *mount)
{
    return mount->kind == MOUNT_HOST && mount->inside_host && !mount->writable ? (Mount){MOUNT_PIN, mount->target}
                                                                               : *mount;
}

/* The deepest come first, so that a job whose folder lies under a new pin gets the masks in it too. */
static MountList find_missing(Masking *masking, Arena *arena, MountList mounts)
{
    const Run *run = masking->run;
    Subject *mounted = &masking->lookout->mounted;
    LookWatcher watcher = {arena, masking->lookout->inotify, folders_of(arena, run->storage.searches)};
    MountList missing = {0};
    for (size_t index = mounts.count; index--;) {
        Mount mount = as_protection(&mounts.items[index]);
        if (mount.kind != MOUNT_MASK && mount.kind != MOUNT_PIN)
            continue;
        watch_path(&watcher, mount.target);
        MountState state = mount_state(&run->jail, &mount);
        const Mount *around = mount_around(mounts, mount.target, false);
        if (state == MOUNT_IS_MISSING)
            LIST_ADD(arena, &missing, mount);
        /* An overlay remembers for a while that a file was not there, and then shows it without an event. */
        mounted->has_changed |=
            state == MOUNT_HAS_NO_PLACE && mount.is_secret && around && around->kind == MOUNT_OVERLAY;
    }
    subject_set(mounted, &watcher.watches);
    return missing;
}

/* Without mounts the gate makes such files up, but for the caller's settings, which lie in the scratch space. */
static bool rewrite_settings(const Run *run, Arena *arena, const Mount *file, Error *error)
{
    if (!path_within(file->target, SETTINGS_FOLDER))
        return true;
    const char *name = arena_format(arena, SCRATCH_SETTINGS "/%s", path_below(file->target, SETTINGS_FOLDER));
    SCOPED_FD copy = open_beneath(run->jail.handles[HANDLE_SCRATCH], name, O_WRONLY | O_TRUNC | O_NONBLOCK);
    return (copy >= 0 && write_all(copy, file->content)) || fail_errno(error, "cannot tell git of the new masks");
}

static bool tell_gate(const Run *run, MountList mounts, Error *error)
{
    const Channel *gate = &run->jail.gate.channel;
    SCOPED_FD ours = -1;
    SCOPED_FD gates = -1;
    if (!channel_pair(&ours, &gates))
        return fail_errno(error, "cannot make the gate's socket");
    JailOrder order = {JAIL_PLAN, gates, .plan = run->plan};
    order.plan.mounts = mounts;
    return (channel_send(gate, code_order, &(Order){ORDER_REPLAN}) && channel_send(gate, code_jail_order, &order) &&
            channel_has_message(&TRUSTING_CHANNEL(ours), monotonic_now() + gate->patience)) ||
           role_lost("gate", error);
}

bool masking_restore(Masking *masking, const GuardPins *pins, Error *error)
{
    const Run *run = masking->run;
    SCOPED_ARENA arena = {0};
    MountList mounts =
        replan_pins(&arena, request_for(masking, &arena, masking->searches, pins), &run->plan, masking->masks);
    const char *gates = digest_of(&arena, mounts, false);
    const char *files = digest_of(&arena, mounts, true);
    masking->lookout->mounted.has_changed = false;
    MountList missing = run->storage.has_mounts ? find_missing(masking, &arena, mounts) : (MountList){0};
    bool has_new_files =
        !equal(files, masking->files_digest ? masking->files_digest : digest_of(&arena, run->plan.mounts, true));
    bool is_written = true;
    FOR_EACH (file, masking->masks) {
        if (file->kind == MOUNT_FILE && has_new_files && run->storage.has_mounts)
            LIST_ADD(&arena, &missing, *file);
        else if (file->kind == MOUNT_FILE && has_new_files)
            is_written = is_written && rewrite_settings(run, &arena, file, error);
    }
    if (!is_written || (missing.count && !jail_remount(&run->jail, run->plan.user, missing, error)) ||
        (!(masking->gates_digest && equal(gates, masking->gates_digest)) && !tell_gate(run, mounts, error))) {
        masking->lookout->mounted.has_changed = true;
        return false;
    }
    arena_free(&masking->digests);
    masking->gates_digest = arena_string(&masking->digests, gates);
    masking->files_digest = arena_string(&masking->digests, files);
    return true;
}
