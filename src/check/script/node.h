/* Node's library, as its walker needs it. */
#pragma once

#include "check/script/script.h"

extern const Api NODE_APIS[];

Value *node_import(Script *script, const char *specifier);
/* A name that the script never bound. */
Value *node_global(Script *script, const char *name);
Value *node_special_member(Script *script, const char *name, const char *member);
