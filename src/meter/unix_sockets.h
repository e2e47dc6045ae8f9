/* Unix sockets that no process holds: those that wait to be accepted, travel in a message, or are closed but unread. */
#pragma once

#include "base/map.h"
#include "meter/members.h"

#include <stdint.h>

/* The jail's Unix sockets at one moment. */
typedef struct {
    StringList inodes;
    Map by_inode;
    uint64_t without_inode;
} SocketCensus;

/* What a walk over the jail's descriptors has found. */
typedef struct {
    Map by_inode; /* in decimal */
    uint64_t closed_peers;
} HeldSockets;

/* Empty where the jail shares the host's network. */
SocketCensus take_census(Arena *arena, const Members *members);
/* Call it after the walk. Sockets that open or close during the walk are not counted. */
uint64_t count_unheld_sockets(const Members *members, const SocketCensus *before, const HeldSockets *held);
