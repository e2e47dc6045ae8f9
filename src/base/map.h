/* A hash map from strings to pointers, inside an arena. Keys are not copied. */
#pragma once

#include "base/arena.h"

typedef struct MapNode MapNode;

/* Zero-initialise it. */
typedef struct {
    MapNode *root;
} Map;

/* NULL if the key is absent. */
void *map_get(const Map *map, const char *key);
void map_put(Arena *arena, Map *map, const char *key, void *value);
