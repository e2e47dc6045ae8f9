/* What is noted in a sandbox's folder run/ while a run goes on. Runs that overlap share the notes. */
#pragma once

#include "store/sandbox.h"

/* A link whose target is the time. While it is there, the layer holds changes that are not merged. */
#define NOTE_START SANDBOX_RUN "/start"
#define NOTE_PROTECTED SANDBOX_RUN "/protected"
#define NOTE_UNFINISHED SANDBOX_RUN "/unfinished"
#define NOTE_PINNED SANDBOX_RUN "/pinned"   /* the paths that have had a pinned base */
#define NOTE_DROPPED SANDBOX_RUN "/dropped" /* where a session is yet to get the workspace's version back */

bool note_paths(const Sandbox *sandbox, const char *note, StringList paths);
bool read_noted_paths(const Sandbox *sandbox, const char *note, StringList *paths);

typedef struct {
    const char *signature; /* of the workspace's entry; "" if that was not what the payload saw; NULL without a note */
    const char *content;   /* the path of a copy of what the payload saw, or NULL */
} FirstTouch;

FirstTouch first_touch_of(const Sandbox *sandbox, Arena *arena, const char *path);
/* The session is left with an old version, so the workspace's is no base for what it does to that. */
bool note_stale(const Sandbox *sandbox, const char *path);

/*
 * A session's base is pinned where the workspace cannot tell it: the session has been given a newer version, or the
 * host has replaced the one that the session changed. A pinned path that the layer lacks counts as deleted.
 */
const char *pinned_base(const Sandbox *sandbox, Arena *arena, const char *path);
bool pin_base(const Sandbox *sandbox, const char *path, const char *fingerprint);
/* The same for a file that the session is given. While its copy in the layer keeps that status, it need not be read. */
bool pin_given(const Sandbox *sandbox, const char *path, const char *fingerprint, const struct stat *status);
bool is_as_given(const Sandbox *sandbox, const char *path, const struct stat *status);
/* Removes the pin, and what was noted at the first touch. */
bool forget_base(const Sandbox *sandbox, const char *path);
bool move_run_start(Sandbox *sandbox, struct timespec start);

/* By mode, size and time. */
bool look_alike(const struct stat *first, const struct stat *second);
bool is_after(struct timespec first, struct timespec second);
