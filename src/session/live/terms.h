/*
 * The first use of a session fixes its jail. A later use may repeat those options or omit them. A term is one such
 * option as "--name=value", in a form that does not depend on the caller's folder or environment.
 */
#pragma once

#include "session/front.h"

/* `names` and `values` are the options as they were given. */
StringList terms_of_options(Arena *arena, StringList names, StringList values, const PolicySources *sources);

/* The error names the first that does not fit. `timeout` is set if one of them asks for less time, and else left. */
bool terms_fit(const Front *session, StringList terms, const char **timeout, Error *error);
