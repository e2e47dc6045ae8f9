/* Whether the Markdown fences in a text belong to a script, as the content of its strings and heredocs. */
#pragma once

#include "base/error.h"

/* Fails if the text can be read either way. */
bool tell_reply_from_script(Arena *arena, Text text, bool *is_reply, Error *error);

/* Whether the code has a fence that cannot be shown to lie in a string, a heredoc or a comment. */
bool has_stray_fence(Arena *arena, Text code);
