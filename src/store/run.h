/* A run in a sandbox: making ready for it, noting what it first touches, and merging its layer down afterwards. */
#pragma once

#include "store/copy.h"
#include "store/sandbox.h"

Layers sandbox_layers(Sandbox *sandbox);
/* Whether no run has had a layer in it yet. */
bool sandbox_is_fresh(const Sandbox *sandbox);

bool sandbox_prepare_run(Sandbox *sandbox, const HostIdentity *owner, uint64_t disk_limit, StringList secrets,
                         Error *error);
/* Brings the private copy up to date, and makes the sandbox one that uses it. `request` needs no layers. */
bool sandbox_update_copy(Sandbox *sandbox, CopyRequest request, Manifest *manifest, Error *error);
/* From here on the layer holds changes, which outlast a kill. A change in `protected` is never applied. */
bool sandbox_begin_run(Sandbox *sandbox, const Manifest *manifest, StringList protected, Error *error);

/* Before the payload first changes a path. `view` is the workspace as it sees it. This only makes bases more exact. */
void sandbox_note_touch(Sandbox *sandbox, int view, const char *path, bool keeps_content);
/* Files that a process was still writing when the run ended. */
bool sandbox_note_unfinished(const Sandbox *sandbox, StringList paths);

/* Call when the jail is gone. `total_bytes` is what the sandbox then held, and `changed` gets this run's changes. */
bool sandbox_end_run(Sandbox *sandbox, uint64_t total_bytes, FileChanges *changed, StringList *warnings, Error *error);

/* For a run that goes on: its changes so far become the sandbox's `unsaved`. */
bool sandbox_read_run(Sandbox *sandbox, Error *error);

/* Whether a run has begun and is not merged yet; if so, sets its start. */
bool find_run(Sandbox *sandbox);
bool forget_run(const Sandbox *sandbox);
/* Removes what a run that is merged has left. */
bool sandbox_clear_run(Sandbox *sandbox, Error *error);
struct timespec parse_run_start(const char *text);

/* settle.c: the state that a change of the run leaves its path in. */
Change settle_change(Sandbox *sandbox, const FileChange *change, const char *base);
/* The fingerprint of what the run saw at the path before it changed it. Its content is kept. */
const char *settle_base(Sandbox *sandbox, const FileChange *change);
/* The same for a path whose base may be pinned, or that may have been a touched file. */
const char *settle_first_base(Sandbox *sandbox, const FileChange *change, ChangeState earlier);
