/* The payload's filters. */
#pragma once

#include <seccomp.h>

/* A placeholder action in a filter that is put in front of another. It becomes a jump to the filter that follows. */
#define FALL_THROUGH SCMP_ACT_LOG

scmp_filter_ctx jail_filter(unsigned traits);
/* Mode none forbids nothing. */
scmp_filter_ctx open_filter(void);

/* These go in front of a jail's filter. */
scmp_filter_ctx extra_filter(unsigned traits);
scmp_filter_ctx root_filter(void);
