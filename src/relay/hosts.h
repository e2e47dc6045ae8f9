/* The host's own table of names, hosts(5). The relay reads it once, as it can open no file later. No I/O. */
#pragma once

#include "base/address.h"

typedef LIST_OF(Address) AddressList;

/* Those of every line that has the name, in any letter case. */
AddressList addresses_in_hosts(Arena *arena, Text table, const char *name);
