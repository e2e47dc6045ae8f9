/* The two policy files that nobody has to name: the system's, and the user's. */
#pragma once

#include "policy/load.h"

/* Reads those that exist, and then the `named` files. The system's is read only once, under whatever name. */
bool policy_add_all(Arena *arena, PolicySources *sources, StringList named, Error *error);

/* Where such a file is looked for, whether or not it exists. */
typedef struct {
    const char *path;
    const char *target; /* with links followed, even those that lead nowhere */
    StringList links;   /* on the way there */
} PolicyPlace;

typedef LIST_OF(PolicyPlace) PolicyPlaces;

/* ~/.config is among them even if XDG_CONFIG_HOME names another folder, as a later caller may not have that set. */
PolicyPlaces policy_places(Arena *arena);
