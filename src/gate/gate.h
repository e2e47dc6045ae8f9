/* Answers the system calls that the jail's filter hands to the supervisor. */
#pragma once

#include "base/map.h"
#include "gate/caller.h"
#include "meter/meter.h"
#include "relay/relay.h"

#include <sys/stat.h>

typedef struct {
    const Watch *watch;
    Outcome *outcome;
    Patience patience; /* keeps the limits in force while a start is judged */
    bool has_started;
    Meter *meter;
    unsigned violations;
    unsigned destination_count;
    Map destinations;
    uint64_t refused_count;
    Map refused; /* hosts */
    Map touched;
    bool has_renamed_folder; /* so what lies at a path may have come from another */
    uint64_t bound_count;
    Map bound;    /* paths of Unix sockets */
    Relay *relay; /* NULL in a jail with no way out */
} Gate;

void gate_begin(Gate *gate);
/* Call when the listener is readable. */
void gate_serve(Gate *gate);

/* Records the violation, and ends the run if it is one too many. */
void gate_violation(Gate *gate, Violation violation);
/* Names a call that is never allowed, and returns the errno for it. */
int gate_forbid(Gate *gate, const Caller *caller, const char *call);

/* The handlers, each in the file of its name. They return as caller.h says. */
int gate_exec(Gate *gate, const Caller *caller, bool has_folder);
int gate_file(Gate *gate, const Caller *caller, const char *name);
int gate_attributes(Gate *gate, const Caller *caller, const char *name);
int gate_peers(const Gate *gate, const Caller *caller, const char *call);
int gate_open(const Gate *gate, const Caller *caller, bool has_folder);
/* gate_open.c: link and unlink */
int gate_shared_memory(const Gate *gate, const Caller *caller, const char *call);

/* gate_overlay.c. Paths are real ones in the jail, on its overlay. */
void gate_note_copy_up(Gate *gate, const char *path, const struct stat *status);
bool gate_breaks_gits_link(const Gate *gate, const Caller *caller, const char *source);
/* Makes a folder one that the kernel will rename. */
void gate_prepare_rename(Gate *gate, const Caller *caller, const char *path);

/* gate_network.c */
Relay *gate_open_relay(Gate *gate);
int gate_connect(Gate *gate, const Caller *caller);

/* gate_sockets.c */
typedef struct {
    union {
        SocketAddress address;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* ends with a NUL */
    };
    socklen_t length;
} GivenAddress;

/* Returns 0 or an errno. */
typedef int Connector(const Gate *gate, int socket, const void *destination);

int gate_socket(const Caller *caller);
int gate_bind(Gate *gate, const Caller *caller);
bool read_given_address(const Caller *caller, GivenAddress *given);
int connect_for(const Gate *gate, const Caller *caller, Connector *connector, const void *destination);
/* For all that is not the relay's. `given` is NULL, with errno set, if it could not be read. */
int connect_inside(const Gate *gate, const Caller *caller, const GivenAddress *given);

/* own_servers.c */
bool is_own_port(const Gate *gate, Arena *arena, const struct sockaddr_in *server);
bool is_own_abstract_name(const Gate *gate, Arena *arena, Text name);
bool is_own_socket_file(const Gate *gate, Arena *arena, int file);
