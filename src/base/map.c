#include "base/map.h"

#include "base/text.h"

#include <stdint.h>

/* A trie on the key's hash, two bits a level: it never needs to be resized. */
struct MapNode {
    MapNode *children[4];
    const char *key;
    void *value;
};

static uint64_t fnv1a(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

static MapNode **place_of(MapNode **place, const char *key)
{
    for (uint64_t hash = fnv1a(key); *place && !equal((*place)->key, key); hash >>= 2)
        place = &(*place)->children[hash & 3];
    return place;
}

void *map_get(const Map *map, const char *key)
{
    MapNode *root = map->root;
    const MapNode *node = *place_of(&root, key);
    return node ? node->value : NULL;
}

void map_put(Arena *arena, Map *map, const char *key, void *value)
{
    MapNode **place = place_of(&map->root, key);
    if (!*place) {
        *place = NEW(arena, MapNode);
        (*place)->key = key;
    }
    (*place)->value = value;
}
