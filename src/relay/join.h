/* Connects a socket of the payload to our listener. The payload still holds it, and may do anything with it. */
#pragma once

/* Returns our end of the connection, or -1. */
int join_payload(int listener, int socket);
