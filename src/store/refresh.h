/*
 * Brings what the host has changed into a session's view of the workspace, wherever the session has no change of its
 * own. It writes through the view, as the payload would, because an overlay's layers must not be altered from below.
 */
#pragma once

#include "store/sandbox.h"
#include "store/search.h"
#include "store/watches.h"

/* Paths from the workspace, at which the view still differs from it. */
typedef struct {
    StringList shadowed; /* by a change of the session's */
    StringList held;     /* folders that the host has removed, and that a process of the session is in */
    StringList secrets;
    StringList failed;
    int cause; /* of the last of those */
} Unseen;

typedef struct {
    Sandbox *sandbox;
    Subtree view;
    Watches *watches;
    const Map *manifest; /* of a private copy: each ManifestEntry by its path */
    const SearchRules *rules;
    StringList unmasked; /* the secrets that the session shows */
    HostChanges changes;
    uint64_t room; /* for what is copied */
    Unseen unseen;
    bool lacks_notes; /* of where the view is stale */
} Refresher;

void refresh_view(Refresher *refresher);
