/* Giving capabilities up. Each function acts on the calling thread alone. */
#pragma once

#include "base/error.h"

#include <linux/capability.h>
#include <stdint.h>

typedef uint64_t Capabilities;

#define CAPABILITY(number) ((Capabilities)1 << (number))

bool has_capability(unsigned number);
/* Quicker than the next, as it leaves the bounding set. That matters only to a process that may exec. */
bool clear_capabilities(void);
/* Keeps only those of `kept` that it has, and can never gain another, not even through exec. */
bool drop_capabilities(Capabilities kept, Error *error);
/* exec takes them from all but root, and in a new user namespace nobody is root. It is safe after vfork. */
bool keep_capabilities_across_exec(void);
