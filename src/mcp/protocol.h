/* Messages and methods, in both eras: after "initialize", or with the version in each request's _meta. */
#pragma once

#include "mcp/calls.h"

void receive_line(Server *server, Text line);
/* For a line of which only the outline is known. */
void refuse_line(Server *server, const Outline *outline, int code, const char *message);
