/* Where one run's writes go: the scratch space, the copy-on-write layer, and the named sandbox if there is one. */
#pragma once

#include "session/admit.h"
#include "session/watch.h"
#include "store/client.h"
#include "store/guard/cleaner.h"
#include "store/layer.h"
#include "store/scratch.h"
#include "store/search.h"

typedef struct {
    Arena *arena;
    const RunOptions *options;
    const Admission *admission;
    Isolation isolation;
    bool has_mounts;
    Files searcher;
    SearchOrders orders;
    SearchResults searches;
    GuardCleaner guard;
    StringList unmasked; /* secrets that are shown because git has them */
    const char *scratch_home;
    const char *scratch_folder; /* NULL keeps the scratch space in memory */
    DiskScratch scratch;
    bool is_copy; /* the layer is a private copy, and no overlay */
    Files files;  /* works on the layer, unless there is a sandbox */
    SandboxClient client;
    bool has_begun; /* in a named sandbox */
    bool has_system_layer;

    Sharing *sharing; /* may be NULL */
    bool has_joined;  /* other runs in the sandbox */
    int borrowed_overlay;
    int view; /* of the workspace as the payload has it, in a named sandbox */
} Storage;

#define STORAGE_CLOSED ((Storage){.client = CLIENT_CLOSED, .borrowed_overlay = -1, .view = -1})

/* In a jail with namespaces whose layer, if it has one, is an overlay. */
bool is_scratch_in_memory(const RunOptions *options, const Policy *policy);
/* Looks, and changes nothing. End with storage_close. */
bool storage_open(Arena *arena, const RunOptions *options, const Admission *admission, Isolation isolation,
                  Storage *storage, Error *error);
bool storage_prepare(Storage *storage, const HostIdentity *owner, int cancellation, WorkspaceResult *result,
                     Error *error);
const PlanRequest *storage_plan_request(Storage *storage);
/* Once the plan is made. From here on, the layer is the run's. */
bool storage_begin_run(Storage *storage, const JailPlan *plan, Error *error);
/* Before the payload starts: opens the view, and lets other runs join this one. */
bool storage_lend(Storage *storage, const Jail *jail, const JailPlan *plan, Error *error);
DiskBudget storage_disk_budget(const Storage *storage);
void storage_close(Storage *storage);

bool storage_is_cow(const Storage *storage);
/* Those of our own folders that lie in the workspace, by their paths from there. */
StringList storage_own_folders(const Storage *storage);
/* Starts the role "files" for a layer outside a sandbox. `in_memory` is the scratch space, if that has no folder. */
bool storage_attach(Storage *storage, int in_memory, Error *error);
bool storage_step(Storage *storage, LayerCall *call, Error *error);
