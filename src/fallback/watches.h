/* inotify without namespaces. Landlock does not judge a watch, so the gate adds each one. */
#pragma once

#include "gate/gate.h"

Handler make_watcher;
Handler add_watch;
