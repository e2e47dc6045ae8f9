/* A fork of the server that takes one call at a time through the check, the jail and the records. */
#pragma once

#include "session/live/session.h"

/* It keeps the interpreter of that language between its calls, unless that is bash. */
_Noreturn void worker_serve(Session *session, Language interpreter, int orders, int news);
