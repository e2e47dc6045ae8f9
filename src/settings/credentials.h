/* Keys are carried in by allowlists. This is the second check, for credentials inside the values of allowed keys. */
#pragma once

#include "base/text.h"

/* Stands for a token in a URL's path. The address then fails, where leaving it out would use another server. */
#define LEFT_OUT "credential-left-out"

/* The text with each URL less its login, its query and any token in its path. ssh keeps its user's name. */
const char *urls_without_credentials(Arena *arena, const char *text);
/* The same for a list of addresses, where "user:password@host" may lack a scheme. */
const char *addresses_without_credentials(Arena *arena, const char *text);
/* Whether it has a word such as "token" or "password". */
bool mentions_credential(Arena *arena, const char *text);
/* For a command, or other free text: whether any of it looks like a credential. */
bool may_hold_credential(Arena *arena, const char *text);
