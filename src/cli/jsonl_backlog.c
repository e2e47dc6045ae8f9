#include "cli/jsonl_backlog.h"

#include <stdlib.h>

/* Lines are read ahead, as an operation may come after requests that have to wait. */
#define BACKLOG_BYTES_MAX (16 * MIB)
enum { BACKLOG_LINES_MAX = 1000 };

static Request label_of(Arena *arena, const Request *request)
{
    return (Request){request->id ? arena_string(arena, request->id) : NULL, request->id_is_number,
                     request->meta ? arena_string(arena, request->meta) : NULL, .language = LANGUAGE_UNKNOWN,
                     .input = -1};
}

bool backlog_is_full(const Backlog *backlog)
{
    return backlog->count >= BACKLOG_LINES_MAX || backlog->bytes >= BACKLOG_BYTES_MAX;
}

Pending *backlog_add(Backlog *backlog, const Request *request, Text line)
{
    Pending **place = &backlog->first;
    while (*place)
        place = &(*place)->next;
    Pending *pending = *place = memory_or_exit(malloc(sizeof *pending));
    *pending = (Pending){.is_file_operation = request->operation,
                         .takes_input = request->keeps_input_open,
                         .has_terminal = request->has_terminal};
    pending->label = label_of(&pending->arena, request);
    pending->line = (Text){text_copy(&pending->line_arena, line), line.length};
    backlog->count++;
    backlog->bytes += line.length;
    return pending;
}

/* A file operation waits for no request. But all that comes after it waits for it, and so finds what it has written. */
Pending *backlog_next(const Backlog *backlog, unsigned jobs)
{
    unsigned ahead = 0;
    for (Pending *pending = backlog->first; pending; pending = pending->next) {
        if (pending->is_file_operation)
            return pending->state == PENDING_QUEUED ? pending : NULL;
        if (pending->state == PENDING_QUEUED && ahead < jobs)
            return pending;
        ahead++;
    }
    return NULL;
}

void backlog_drop_line(Backlog *backlog, Pending *pending)
{
    if (pending->state != PENDING_QUEUED)
        return;
    pending->state = PENDING_SENT;
    backlog->count--;
    backlog->bytes -= pending->line.length;
    pending->line = (Text){0};
    arena_free(&pending->line_arena);
}

Pending *backlog_find(const Backlog *backlog, const char *id)
{
    Pending *found = NULL;
    for (Pending *pending = backlog->first; pending; pending = pending->next)
        if (!pending->is_file_operation && pending->state != PENDING_ANSWERED && equal(pending->label.id, id))
            found = pending;
    return found;
}

void backlog_remove(Backlog *backlog, Pending *pending)
{
    Pending **place = &backlog->first;
    while (*place != pending)
        place = &(*place)->next;
    *place = pending->next;
    backlog_drop_line(backlog, pending);
    while (pending->deliveries)
        backlog_remove_delivery(backlog, pending);
    arena_free(&pending->arena);
    free(pending);
}

Delivery *backlog_add_delivery(Backlog *backlog, Pending *pending, const Request *label, const Op *op)
{
    Delivery **place = &pending->deliveries;
    while (*place)
        place = &(*place)->next;
    Delivery *delivery = *place = memory_or_exit(malloc(sizeof *delivery));
    *delivery = (Delivery){.op = *op, .bytes = op->data.length + (label->meta ? strlen(label->meta) : 0)};
    delivery->label = label_of(&delivery->arena, label);
    delivery->op.name = arena_string(&delivery->arena, op->name);
    delivery->op.target = pending->label.id;
    delivery->op.data.start = op->data.length ? text_copy(&delivery->arena, op->data) : "";
    backlog->count++;
    backlog->bytes += delivery->bytes;
    return delivery;
}

void backlog_remove_delivery(Backlog *backlog, Pending *pending)
{
    Delivery *delivery = pending->deliveries;
    pending->deliveries = delivery->next;
    backlog->count--;
    backlog->bytes -= delivery->bytes;
    arena_free(&delivery->arena);
    free(delivery);
}
