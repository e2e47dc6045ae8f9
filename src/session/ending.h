/* How a command's end becomes its outcome, in a jail of its own and in a session alike. */
#pragma once

#include "session/watch.h"

#define TICK_SECONDS 0.5
/* After the payload exits, what it left behind may finish writing, as in "exec > >(tee log)", but only while busy. */
#define SETTLING_SECONDS 0.01
#define LINGERING_SECONDS 0.5

/* Silence is counted in ticks, so that a front which was stopped or frozen itself blames nobody. */
enum { SILENT_TICKS_MAX = 20 };

/* `status` is as wait() gives it. */
void note_exit(const Watch *watch, Outcome *outcome, int status);
void note_failed_start(const Watch *watch, Streams *streams, int cause);
/* A command that ends before the first sample is known only from what was reaped. */
void note_brief_usage(Outcome *outcome, uint64_t largest_process_bytes);
Refusal timeout_refusal(Arena *arena, const Limits *limits);
