/* Java's trust store, "cacerts". */
#pragma once

#include "base/text.h"

/*
 * `store` with the certificates of `added`, in the format JKS, which every Java reads. If it is of a kind that cannot
 * be read, the certificates of `fallback` take the place of its own. Those two are PEM.
 */
Text keystore_with(Arena *arena, Text store, const char *added, const char *fallback);
