/* Sizes and times as people write them, and the clock. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Each accepts only a plain decimal number, with its unit in either case. */
bool parse_size(const char *text, uint64_t *bytes);
bool parse_duration(const char *text, double *seconds);
bool parse_number(const char *text, double *number);

/* "256m": what parse_size reads back exactly. */
const char *format_size(Arena *arena, uint64_t bytes);
/* "271 MiB": rounded up, for messages. */
const char *describe_size(Arena *arena, uint64_t bytes);

double seconds_of(struct timespec time);
/* Seconds since 1970. */
double calendar_now(void);
/* The same by the coarser clock that stamps files. */
double file_clock_now(void);
/* RFC 3339 in UTC, to the millisecond, so that such times sort as text. */
const char *format_time(Arena *arena, double time);
/* RFC 3339, or its date alone. Without a zone it is UTC. */
bool parse_time(const char *text, double *time);
/* "90 s", "5 min" or "24 h", for messages. */
const char *describe_duration(Arena *arena, double seconds);

/* Seconds on a clock that never goes back. */
double monotonic_now(void);
/* A poll() timeout that ends at `deadline`. */
int milliseconds_until(double deadline);
