/* What is noted in a sandbox's folder run/ while a run goes on. Runs that overlap share the notes. */
#pragma once

#include "store/sandbox.h"

/* A link whose target is the time. While it is there, the layer holds changes that are not merged. */
#define NOTE_START SANDBOX_RUN "/start"
#define NOTE_PROTECTED SANDBOX_RUN "/protected"
#define NOTE_UNFINISHED SANDBOX_RUN "/unfinished"

bool note_paths(const Sandbox *sandbox, const char *note, StringList paths);
bool read_noted_paths(const Sandbox *sandbox, const char *note, StringList *paths);

typedef struct {
    const char *signature; /* of the workspace's entry; "" if that was not what the payload saw; NULL without a note */
    const char *content;   /* the path of a copy of what the payload saw, or NULL */
} FirstTouch;

FirstTouch first_touch_of(const Sandbox *sandbox, Arena *arena, const char *path);
bool is_after(struct timespec first, struct timespec second);
