/*
 * Where a session is found: a lock and a socket in the state folder, which no jail shows. Every release keeps the lock,
 * the names and the banner as they are, so that it can tell another release's session apart, and stop it.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    int folder;
    const char *name;
    const char *lock;
    const char *socket;
} SessionPlace;

/* Whether or not this succeeds, end with place_close. Without `may_create`, the code may be ERROR_ABSENT. */
bool place_open(Arena *arena, const char *state, const char *name, bool may_create, SessionPlace *place, Error *error);
/* Of any state folder. `path` is real. */
bool is_session_socket(Arena *arena, const char *path);
void place_close(SessionPlace *place);

#define SCOPED_PLACE __attribute__((cleanup(place_close))) SessionPlace

/* Those that have a lock, whether or not it is held. */
StringList place_names(Arena *arena, const char *state);

/* These return a descriptor, or -1 with errno set. The lock gives EAGAIN if it is held, and no fork inherits it. */
int place_lock(const SessionPlace *place);
int place_listen(const SessionPlace *place);
int place_connect(const SessionPlace *place);

/* The server's id; 0 if there is none, and -1 if it cannot be told. The server itself must not ask. */
pid_t place_holder(const SessionPlace *place);
/* For the holder of the lock. */
void place_remove(const SessionPlace *place);

bool is_own_user(int socket);

/* The first bytes that a server sends: its version and its build, as text. Messages differ from build to build. */
typedef struct {
    char text[64];
} Banner;

Banner own_banner(void);
