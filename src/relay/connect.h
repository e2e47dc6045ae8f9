/* Judges where the payload wants to connect. Every refusal but TLS's is known here, so that connect itself fails. */
#pragma once

#include "relay/link.h"

/* Opens a link if the destination is allowed. Returns 0 or the errno for the payload. */
int connect_if_allowed(Links *links, int socket, Endpoint destination);
