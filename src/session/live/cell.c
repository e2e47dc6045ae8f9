#include "session/live/cell.h"

#include "base/fd.h"
#include "base/secrets.h"
#include "session/live/fields.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

/* The drivers send less, so only a cell that writes to their socket can pass these. */
#define REPLY_BYTES_MAX (34 * MIB)
enum { IMAGES_MAX = 1000, STATUS_MASK = 0xff };

#define IMAGE_TYPES "image/png image/jpeg image/svg+xml"
#define BASE64_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

static void send_some(Cell *cell)
{
    Text unsent = queue_content(&cell->unsent);
    ssize_t count = send(cell->driver, unsent.start, unsent.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    /* Why the driver has gone shows when it exits. */
    queue_drop(&cell->unsent, count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : unsent.length);
}

void cell_begin(Cell *cell, const CellOrder *order)
{
    const Request *request = order->submission->request;
    Queue *unsent = &cell->unsent;
    add_field(unsent, "folder", text_of(order->folder));
    FOR_EACH (variable, request->variables)
        add_field(unsent, "variable", text_of(*variable));
    FOR_EACH (argument, request->argv)
        add_field(unsent, "argument", text_of(*argument));
    if (order->file)
        add_field(unsent, "file", text_of(order->file));
    if (order->is_module)
        add_field(unsent, "module", text_of(""));
    if (order->is_last)
        add_field(unsent, "last", text_of(""));
    add_field(unsent, "code", order->submission->code);
    cell->is_running = true;
    send_some(cell);
}

void cell_watch(Cell *cell, Loop *loop)
{
    loop_watch(loop, cell->is_running ? cell->driver : -1, (short)(POLLIN | (cell->unsent.length ? POLLOUT : 0)),
               &cell->events);
}

/* A field can be whole only after a NUL, which spares a long one from being searched at each read. */
static void find_end(Cell *cell)
{
    Text reply = queue_content(&cell->reply);
    Text rest = text_after(reply, cell->whole_bytes);
    Text name;
    Text value;
    while (!cell->has_reply && !reply.start[reply.length - 1] && take_field(&rest, &name, &value)) {
        cell->whole_bytes = reply.length - rest.length;
        cell->has_reply = text_is(name, "status");
    }
    cell->is_running = !cell->has_reply;
}

void cell_serve(Cell *cell, Outcome *outcome)
{
    if (cell->events & POLLOUT)
        send_some(cell);
    if (!(cell->events & ~POLLOUT))
        return;
    ssize_t count = queue_read(&cell->reply, cell->driver);
    if (count > 0)
        find_end(cell);
    else if (!count || errno != EAGAIN)
        fd_close(&cell->driver);
    if (cell->reply.length > REPLY_BYTES_MAX)
        outcome_decide(outcome, REASON_OUTPUT, "the value and the images are over 34 MiB; write them to files");
}

void cell_drain(Cell *cell, Outcome *outcome)
{
    cell->events = POLLIN;
    while (cell->is_running && !outcome->reason && poll(&(struct pollfd){cell->driver, POLLIN}, 1, 0) > 0)
        cell_serve(cell, outcome);
}

CellEnd cell_take_reply(Cell *cell, Outcome *outcome)
{
    Arena *arena = outcome->arena;
    SessionOutcome *session = &outcome->session;
    CellEnd end = {0};
    Text rest = {queue_content(&cell->reply).start, cell->whole_bytes};
    Text name;
    Text value;
    const char *type = "";
    while (take_field(&rest, &name, &value)) {
        if (text_is(name, "value"))
            session->value = secrets_blank(arena, text_of(text_copy(arena, value)));
        else if (text_is(name, "image-type"))
            type = value.start;
        else if (text_is(name, "image") && is_word_in(type, IMAGE_TYPES) && session->images.count < IMAGES_MAX &&
                 strspn(value.start, BASE64_LETTERS) == value.length)
            LIST_ADD(arena, &session->images, (Image){arena_string(arena, type), text_of(text_copy(arena, value))});
        else if (text_is(name, "folder") && *value.start == '/' && value.length < PATH_MAX)
            end.folder = text_copy(arena, value);
        else if (text_is(name, "status"))
            end.status = (int)(strtoul(value.start, NULL, 10) & STATUS_MASK);
    }
    queue_free(&cell->reply);
    queue_free(&cell->unsent);
    *cell = (Cell){cell->driver};
    return end;
}

void cell_close(Cell *cell)
{
    fd_close(&cell->driver);
    queue_free(&cell->unsent);
    queue_free(&cell->reply);
    *cell = NO_CELL;
}
