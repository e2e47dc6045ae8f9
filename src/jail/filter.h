/* The seccomp filters. filter_generator.c compiles them at build time. */
#pragma once

#include "base/error.h"

/* Sets `listener` to -1 if another listener is in place already; the filter then refuses instead of asking. */
bool enter_jail_filter(int *listener, Error *error);
/* Leaves a process its memory and the descriptors that it has. */
bool enter_parser_filter(void);
