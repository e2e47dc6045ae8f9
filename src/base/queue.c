#include "base/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024, USUAL_CAPACITY = 1024 * 1024 };

Text queue_content(const Queue *queue)
{
    return (Text){queue->bytes ? queue->bytes + queue->first : "", queue->length};
}

static char *room_for(Queue *queue, size_t count)
{
    if (!queue->bytes || queue->first + queue->length + count > queue->capacity) {
        if (queue->bytes)
            memmove(queue->bytes, queue->bytes + queue->first, queue->length);
        queue->first = 0;
        /* Free room as large as the content keeps the moves rare. */
        if (!queue->bytes || 2 * queue->length + count > queue->capacity) {
            queue->capacity = 2 * queue->length + count + 1;
            queue->bytes = memory_or_exit(realloc(queue->bytes, queue->capacity));
        }
    }
    return queue->bytes + queue->first + queue->length;
}

void queue_add(Queue *queue, Text bytes)
{
    if (bytes.length)
        memcpy(room_for(queue, bytes.length), bytes.start, bytes.length);
    queue->length += bytes.length;
}

void queue_drop(Queue *queue, size_t count)
{
    queue->length -= count;
    queue->first = queue->length ? queue->first + count : 0;
}

ssize_t queue_read(Queue *queue, int fd)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(fd, room_for(queue, READ_SIZE), READ_SIZE));
    if (count > 0)
        queue->length += (size_t)count;
    return count;
}

void queue_shrink(Queue *queue)
{
    if (queue->capacity <= USUAL_CAPACITY || queue->length > queue->capacity / 8)
        return;
    Queue smaller = {0};
    queue_add(&smaller, queue_content(queue));
    queue_free(queue);
    *queue = smaller;
}

void queue_free(Queue *queue)
{
    free(queue->bytes);
    *queue = (Queue){0};
}
