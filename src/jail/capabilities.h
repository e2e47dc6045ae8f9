/* Giving capabilities up. Each function acts on the calling thread alone. */
#pragma once

#include "base/error.h"

#include <linux/capability.h>
#include <stdint.h>

typedef uint64_t Capabilities;

#define CAPABILITY(number) ((Capabilities)1 << (number))

bool has_capability(unsigned number);
/* Keeps only those of `kept` that it has, and can never gain another, not even through exec. */
bool drop_capabilities(Capabilities kept, Error *error);
/* exec takes them from all but root, and in a new user namespace nobody is root. It is safe after vfork. */
bool keep_capabilities_across_exec(void);
