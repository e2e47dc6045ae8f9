/* The worker's side of an interpreter's driver. plan/drivers/python_driver.py describes the messages. */
#pragma once

#include "base/loop.h"
#include "model/outcome.h"
#include "model/request.h"

typedef struct {
    int driver; /* -1 once it has hung up */
    bool is_running;
    bool has_reply;
    Queue unsent;
    Queue reply;
    size_t whole_bytes; /* of the reply, in whole fields */
    short events;
} Cell;

#define NO_CELL ((Cell){.driver = -1})

typedef struct {
    const Submission *submission;
    const char *folder;
    const char *file; /* may be NULL */
    bool is_module;
    bool is_last; /* the interpreter ends after it */
} CellOrder;

void cell_begin(Cell *cell, const CellOrder *order);
void cell_watch(Cell *cell, Loop *loop);
void cell_serve(Cell *cell, Outcome *outcome);
/* Takes what an interpreter that has exited had sent. */
void cell_drain(Cell *cell, Outcome *outcome);

typedef struct {
    int status;
    const char *folder; /* may be NULL */
} CellEnd;

/* Once there is a reply: puts its value and its images into the outcome. */
CellEnd cell_take_reply(Cell *cell, Outcome *outcome);
void cell_close(Cell *cell);
