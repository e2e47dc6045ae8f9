/* Python's library, as its walker needs it. */
#pragma once

#include "check/script/script.h"

extern const Api PYTHON_APIS[];

/* The name that rules know a module by: posix is os. */
const char *python_module_name(const char *module);
Value *python_import(Script *script, const char *module);
Value *python_special_member(Script *script, const char *name, const char *member);
/* container[key], where the container may be sys.modules, a module's __dict__ or the like. */
Value *python_element(Script *script, Value *container, const Value *key);
