#include "store/layer.h"

#include "base/path.h"
#include "store/client.h"
#include "store/guard/inventory.h"
#include "store/run.h"

#include <fcntl.h>

/* In the role. Unless it is attached, the layers are those of its sandbox. */
static bool is_attached;
static Subtree scratch;
static Subtree host;
static bool is_copy;
static Manifest manifest;

static Layers layers(void)
{
    return is_attached ? (Layers){&scratch, SCRATCH_LAYER, NULL, &host} : sandbox_layers(served_sandbox());
}

static bool attach(Arena *arena, const LayerCall *call, Error *error)
{
    is_attached = true;
    scratch = (Subtree){arena, call->scratch ? reach_open(call->scratch, O_PATH | O_DIRECTORY) : call->descriptor,
                        .workspace = &host};
    host = (Subtree){arena, reach_open(call->workspace, O_PATH | O_DIRECTORY)};
    return (scratch.root >= 0 && host.root >= 0) || fail_errno(error, "cannot open the workspace and its layer");
}

static bool update_copy(Arena *arena, const LayerCall *call, Error *error)
{
    CopyRequest request = {layers(), {0}, call->left_out, call->owner.uid, call->owner.gid, call->bytes};
    return is_copy = is_attached ? copy_update(arena, &request, &manifest, error)
                                 : sandbox_update_copy(served_sandbox(), request, &manifest, error);
}

static StringList protected_paths(Arena *arena, const LayerCall *call)
{
    StringList paths = list_from(call->protected, 0);
    StringList below = {0};
    FOR_EACH (given, call->guarded) {
        GuardScope scope = {call->workspace, .given = *given, .has_mounts = true};
        Inventory inventory = take_inventory(arena, &HOST_VIEW, &scope);
        FOR_EACH (file, inventory.files)
            if ((*file)->is_pinned)
                LIST_ADD(arena, &paths, (*file)->path);
        LIST_ADD(arena, &paths, view_resolve(&HOST_VIEW, arena, "/", *given).path);
    }
    FOR_EACH (path, paths)
        if (path_within(*path, call->workspace) && !equal(*path, call->workspace))
            LIST_ADD(arena, &below, path_below(*path, call->workspace));
    return below;
}

static bool begin(Arena *arena, const LayerCall *call, Error *error)
{
    Layers all = layers();
    FOR_EACH (path, call->left_out)
        if (!copy_take_out(&all, *path, &manifest))
            return fail_errno(error, "cannot leave %s/%s out of the private copy", call->workspace, *path);
    return is_attached || sandbox_begin_run(served_sandbox(), &manifest, protected_paths(arena, call), error);
}

static bool list(Arena *arena, LayerCall *call)
{
    RunChanges found = {0};
    Layers all = layers();
    if (!(is_copy ? copy_changes(arena, &all, &manifest, &found) : overlay_changes(arena, &all, &found)))
        LIST_ADD(arena, &call->warnings, arena_format(arena, "cannot list all changes to the workspace: %m"));
    call->changes = found.changed;
    return subtree_relock(&host);
}

static bool serve_step(Arena *arena, void *value, Error *error)
{
    LayerCall *call = value;
    switch (call->step) {
    case LAYER_ATTACH:
        return attach(arena, call, error);
    case LAYER_PREPARE:
        call->was_fresh = sandbox_is_fresh(served_sandbox());
        return sandbox_prepare_run(served_sandbox(), &call->owner, call->bytes, call->secrets, error);
    case LAYER_UPDATE_COPY:
        return update_copy(arena, call, error);
    case LAYER_BEGIN:
        return begin(arena, call, error);
    case LAYER_LIST:
        return list(arena, call) || fail_errno(error, "cannot give a folder its mode back");
    case LAYER_MERGE:
        return sandbox_end_run(served_sandbox(), call->bytes, &call->changes, &call->warnings, error);
    }
    return fail(error, "there is no such step");
}

static void code_step(Codec *codec, void *value)
{
    LayerCall *call = value;
    CODE_ENUM(codec, call->step, LAYER_MERGE);
    code_optional_string(codec, &call->workspace);
    code_optional_string(codec, &call->scratch);
    if (call->step == LAYER_ATTACH && !call->scratch)
        code_fd(codec, &call->descriptor);
    CODE_INTEGER(codec, call->owner.uid);
    CODE_INTEGER(codec, call->owner.gid);
    CODE_INTEGER(codec, call->bytes);
    code_strings(codec, &call->secrets);
    code_strings(codec, &call->left_out);
    code_strings(codec, &call->protected);
    code_strings(codec, &call->guarded);
}

static void code_step_results(Codec *codec, void *value)
{
    LayerCall *call = value;
    code_bool(codec, &call->was_fresh);
    code_file_changes(codec, &call->changes);
    code_strings(codec, &call->warnings);
}
FILES_JOB(STEP, LayerCall, serve_step, code_step, code_step_results);

bool layer_call(Files *files, Arena *arena, LayerCall *call, Error *error)
{
    return files_call(files, STEP, arena, call, error);
}
