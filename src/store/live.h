/*
 * A sandbox while its session lives. The jail has the layer and the earlier changes mounted, so neither is altered from
 * outside. The layer's changes are read as if they were merged. One that is applied or dropped stays in the layer, and
 * becomes its own base, which makes it no change.
 */
#pragma once

#include "store/sandbox.h"

/* Gives the changes in the layer sources that no job of the session can write to. */
bool live_snapshot(Sandbox *sandbox, Changes changes, Error *error);
/* Keeps their bases, whatever happens to the workspace from now on. */
bool live_pin_bases(Sandbox *sandbox, Changes changes, Error *error);
/* Within a transaction: the change is no longer pending. Follow the commit with live_release. */
void live_put_released(Sandbox *sandbox, const char *path);
bool live_release(Sandbox *sandbox, Changes changes, Error *error);
/* The session gets the workspace's versions before its next command. */
bool live_drop(Sandbox *sandbox, Changes changes, Error *error);
void live_remove_snapshot(Sandbox *sandbox);
