#include "store/run.h"

#include "base/fd.h"
#include "base/tree.h"
#include "base/units.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/facts.h"
#include "store/fingerprint.h"
#include "store/git/paths.h"
#include "store/notes.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* What a run takes without growing the sandbox: the overlay's own folders, and whiteouts. */
#define SLACK_BYTES (64 * KIB)

Layers sandbox_layers(Sandbox *sandbox)
{
    return (Layers){&sandbox->own, SANDBOX_TOP, SANDBOX_CHANGES, &sandbox->host};
}

bool sandbox_is_fresh(const Sandbox *sandbox)
{
    return !sandbox->is_copy && access(sandbox->database.path, F_OK) != 0;
}

struct timespec parse_run_start(const char *text)
{
    char *fraction = NULL;
    struct timespec time = {strtol(text, &fraction, 10)};
    time.tv_nsec = strtol(fraction + (*fraction == '.'), NULL, 10);
    return time;
}

bool find_run(Sandbox *sandbox)
{
    const char *start = read_link(sandbox->arena, sandbox->own.root, NOTE_START);
    if (start)
        sandbox->run_start = parse_run_start(start);
    return start;
}

bool forget_run(const Sandbox *sandbox)
{
    return unlinkat(sandbox->own.root, NOTE_START, 0) == 0 || errno == ENOENT;
}

/* overlayfs refuses a work folder that a volatile mount has used. */
bool sandbox_clear_run(Sandbox *sandbox, Error *error)
{
    int folder = sandbox->own.root;
    return (subtree_relock(&sandbox->own) && tree_remove(folder, SANDBOX_RUN) &&
            (sandbox->is_copy || tree_remove(folder, SANDBOX_TOP)) &&
            tree_remove(folder, SANDBOX_SCRATCH "/" SCRATCH_LAYER_WORK) &&
            tree_remove(folder, SANDBOX_SCRATCH "/" SCRATCH_SYSTEM_WORK) &&
            tree_remove(folder, SANDBOX_SCRATCH "/shm")) ||
           sandbox_fail(sandbox, error);
}

static TreeStep hand_over(const TreeEntry *entry, void *context)
{
    const HostIdentity *owner = context;
    return fchownat(entry->folder, entry->name, owner->uid, owner->gid, AT_SYMLINK_NOFOLLOW) == 0 ? TREE_ENTER
                                                                                                  : TREE_STOP;
}

/* Root's payload has another id with namespaces than without. The folder itself comes last, and so says it is done. */
static bool make_scratch(const Sandbox *sandbox, const HostIdentity *owner)
{
    struct stat status;
    int folder = sandbox->own.root;
    if ((mkdirat(folder, SANDBOX_SCRATCH, 0700) != 0 && errno != EEXIST) ||
        (mkdirat(folder, SANDBOX_CHANGES, 0700) != 0 && errno != EEXIST))
        return false;
    SCOPED_FD scratch = open_beneath(folder, SANDBOX_SCRATCH, O_RDONLY | O_DIRECTORY);
    if (scratch < 0 || fstat(scratch, &status) != 0)
        return false;
    if (file_user() != 0)
        return true;
    return fchownat(scratch, SCRATCH_CHANGES, owner->uid, owner->gid, AT_SYMLINK_NOFOLLOW) == 0 &&
           (status.st_uid == owner->uid ||
            (tree_walk(scratch, hand_over, (void *)owner) && fchown(scratch, owner->uid, owner->gid) == 0));
}

/* A touched file gives way once the workspace's has changed. But a git object that the host has pruned may be needed.
 */
static bool refresh_touched(Sandbox *sandbox, Error *error)
{
    Changes touched;
    Changes stale = {0};
    if (!store_list(sandbox, CHANGE_TOUCHED, &touched, error))
        return false;
    FOR_EACH (change, touched) {
        SCOPED_ARENA arena = {0};
        struct stat status;
        bool is_there = subtree_status(&sandbox->host, change->path, &status);
        if (is_there && equal(signature_of(&arena, &status), change->base))
            continue;
        bool is_needed =
            !is_there && *change->base && git_store_of(&arena, change->path) && !strstr(change->path, "/pack/");
        LIST_ADD(sandbox->arena, &stale,
                 (Change){change->path, ABSENT, is_needed ? change->mode : 0, is_needed ? CHANGE_PENDING : CHANGE_NONE,
                          .source = change->source});
    }
    return store_update(sandbox, stale, error);
}

bool sandbox_prepare_run(Sandbox *sandbox, const HostIdentity *owner, uint64_t disk_limit, StringList secrets,
                         Error *error)
{
    SandboxFacts *facts = &sandbox->facts;
    if (!sandbox_is_sound(sandbox, error) || !sandbox_clear_run(sandbox, error))
        return false;
    if (!make_scratch(sandbox, owner) || clock_gettime(CLOCK_REALTIME, &sandbox->run_start) != 0)
        return sandbox_fail(sandbox, error);
    facts->disk_limit = disk_limit;
    facts->workspace_identity = *sandbox->workspace ? folder_identity(sandbox->arena, sandbox->workspace) : "";
    FOR_EACH (name, secrets)
        if (!list_contains(facts->secrets, *name))
            LIST_ADD(sandbox->arena, &facts->secrets, *name);
    if (!refresh_touched(sandbox, error) ||
        (facts->total_bytes + SLACK_BYTES > facts->disk_limit && !facts_measure(sandbox, error)))
        return false;
    /* A sandbox that is over the limit can still be used for what does not grow it, such as deleting. */
    facts->allowance = MAX(facts->disk_limit, facts->total_bytes + SLACK_BYTES);
    return (subtree_relock(&sandbox->host) || sandbox_fail(sandbox, error)) && facts_save(sandbox, error) &&
           sandbox_mark_used(sandbox, error);
}

bool sandbox_update_copy(Sandbox *sandbox, CopyRequest request, Manifest *manifest, Error *error)
{
    Changes pending;
    if (!store_list(sandbox, CHANGE_PENDING, &pending, error))
        return false;
    FOR_EACH (change, pending)
        if (!S_ISDIR(change->mode))
            map_put(sandbox->arena, &request.replaced, change->path, change);
    request.layers = sandbox_layers(sandbox);
    /* Without a manifest, everything is copied again. */
    (void)manifest_read(sandbox->arena, sandbox->own.root, SANDBOX_MANIFEST, manifest);
    if (!copy_update(sandbox->arena, &request, manifest, error))
        return false;
    bool was_copy = sandbox->is_copy;
    sandbox->is_copy = true;
    return was_copy || sandbox_write_about(sandbox, error);
}

bool sandbox_begin_run(Sandbox *sandbox, const Manifest *manifest, StringList protected, Error *error)
{
    int folder = sandbox->own.root;
    database_close(&sandbox->database);
    return ((!sandbox->is_copy || manifest_write(folder, SANDBOX_MANIFEST, manifest)) &&
            mkdirat(folder, SANDBOX_RUN, 0700) == 0 && note_paths(sandbox, NOTE_PROTECTED, protected) &&
            move_run_start(sandbox, sandbox->run_start)) ||
           sandbox_fail(sandbox, error);
}

bool sandbox_note_unfinished(const Sandbox *sandbox, StringList paths)
{
    return note_paths(sandbox, NOTE_UNFINISHED, paths);
}
