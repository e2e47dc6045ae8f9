/*
 * How a call becomes a command. Whatever must see the shell's state starts as a new bash, which the driver restores.
 * A program or an interpreter then takes its place.
 */
#pragma once

#include "session/live/cell.h"
#include "session/live/use.h"

typedef struct {
    Command command;
    bool is_ours; /* its first program is no part of the request, and so is not judged */
    int state;    /* the file that bash saves its state in, or -1 */
    size_t state_start;
} Invocation;

#define NO_INVOCATION ((Invocation){.command.driver = -1, .state = -1})

/* Python and Node get `cell` as their driver. A failure is in the run. Either way, end with invocation_close. */
bool invocation_open(Invocation *invocation, const Use *use, Cell *cell);
/* The script's own path in the jail, or NULL. */
const char *script_in_jail(const Use *use);
/* Once bash has ended: what it has changed of the state. */
ShellState invocation_changes(Invocation *invocation, const Use *use);
void invocation_close(Invocation *invocation);
