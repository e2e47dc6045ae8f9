/*
 * Lets overlapping calls see the same files; session/sharing.h has a run's side of it. The server keeps the first
 * run's loan for as long as any run stays in the sandbox. Workers talk to it on their control sockets.
 */
#pragma once

#include "session/sharing.h"

typedef enum { USE_NONE, USE_STAYING, USE_LEAVING } SandboxUse;

typedef struct {
    int loan[LOAN_COUNT];
    unsigned users;
    unsigned staying; /* the users that have not begun to leave */
    bool has_overlapped;
} SharedSandbox;

#define UNSHARED_SANDBOX ((SharedSandbox){.loan = {-1, -1, -1}})

/* Whether another run can start now. None can between the first run's start and its loan, or while the last leaves. */
bool sharing_has_room(const SharedSandbox *shared);
/* Returns whether the run must borrow the loan. */
bool sharing_enter(SharedSandbox *shared, SandboxUse *use);
/* Answers one packet of the run's worker. Returns false if the socket has failed. */
bool sharing_serve(SharedSandbox *shared, SandboxUse *use, int control);
void sharing_exit(SharedSandbox *shared, SandboxUse *use);

/* In a worker. `control` must outlast `sharing`. Whether or not it succeeds, end with sharing_close. */
bool sharing_open(Sharing *sharing, int *control, bool borrows);
void sharing_close(Sharing *sharing);
