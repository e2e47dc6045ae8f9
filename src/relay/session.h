/* One relay serves all commands of a session. It reports to each command's worker, and waits for none of them. */
#pragma once

#include "jail/reporter.h"
#include "relay/relay.h"

/* `unclaimed` is the account that the relay was opened with. Returns an exit status, and only after a failure. */
int relay_serve_session(Relay *relay, Reporter *server, RelayAccount *unclaimed);
