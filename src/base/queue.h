/* Bytes on their way between descriptors: added at one end, dropped from the other. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* Zero-initialise it. */
typedef struct {
    char *bytes;
    size_t first;
    size_t length;
    size_t capacity;
} Queue;

/* Valid until the next addition. */
Text queue_content(const Queue *queue);
void queue_add(Queue *queue, Text bytes);
void queue_drop(Queue *queue, size_t count);
/* Adds what one read() gives, and returns as read() does. */
ssize_t queue_read(Queue *queue, int fd);
/* Gives up the room that a large content needed, once that has mostly gone. It counts as an addition. */
void queue_shrink(Queue *queue);
void queue_free(Queue *queue);
