/* The seccomp filters. filter_generator.c compiles them at build time. */
#pragma once

#include "base/error.h"

/* For a jail with namespaces of its own, one that shares the host's, and none. "Old" is a Landlock that cannot guard
 * sockets. */
typedef enum { FILTER_OWN, FILTER_OWN_OLD, FILTER_SHARED, FILTER_SHARED_OLD, FILTER_OPEN } FilterKind;

/* Under another listener, a jail with namespaces gets -1 and a filter that refuses instead of asking. The others fail.
 */
bool enter_jail_filter(FilterKind kind, int *listener, Error *error);
/* Leaves a process its memory and the descriptors that it has. */
bool enter_parser_filter(void);
