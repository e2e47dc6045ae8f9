/* Which addresses are not the public internet's. */
#pragma once

#include "base/address.h"

/* "a private", "a loopback" and so on; NULL for a public address. It depends on the address alone. */
const char *address_kind(Address address);

/* Asks the kernel whether packets for it would stay on this host. If it cannot tell, they would. */
bool is_own_address(Address address);
/* The IPv4 address to which a NAT64 or 6to4 gateway would carry it on; else the address itself. */
Address address_unwrapped(Address address);
