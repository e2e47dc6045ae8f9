/* How much to show around a program, so that it runs and its neighbours stay hidden. */
#pragma once

#include "plan/toolchain.h"
#include "store/view.h"

typedef struct {
    Arena *arena;
    const CheckContext *context;
    Toolchain found;
    StringList shown; /* by the plan already */
} Finder;

/* The link on that way by which a payload could have led it out of the writable folders, or NULL. */
const char *planted_link(const Finder *finder, const Resolved *way);
void show_links(Finder *finder, const Resolved *way);
/* Whether the jail has that real path, by what has been found so far. */
bool is_in_sight(const Finder *finder, const char *real);
/* Where the jail's PATH has that program, or NULL. */
const char *find_program(const Finder *finder, const char *name);

void show_folder(Finder *finder, const char *folder);
/* `names` are separated by spaces. Links are passed over. */
void show_parts(Finder *finder, const char *folder, const char *names);
/* A real folder of programs, with the installation that it belongs to. */
void show_programs(Finder *finder, const char *programs);
/* The same for the real path of one program. */
void show_program(Finder *finder, const char *program);
/* Returns the real path of the venv's interpreter, whether or not it could be shown; NULL if it has none. */
const char *show_base_python(Finder *finder, const char *venv);

/* Call last: drops the folders that lie in others, and searches the rest for secrets. */
void finish_toolchain(Finder *finder);
