#include "store/image/stream.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SLOTS = 32 };

/* The thread's last block is empty, and only then may the reader look at `has_failed`, `error` and the decoder. */
struct Stream {
    int fd;
    Decoder *decoder;
    pthread_t thread;
    bool has_thread;
    sem_t free_slots;
    sem_t full_slots;
    atomic_bool is_closing;
    bool has_failed;
    Error error;
    bool has_ended; /* this and the next are the reader's */
    size_t taken;
    Text blocks[SLOTS];
    char buffers[SLOTS][DECODER_BLOCK_BYTES];
};

/* A valid semaphore with a small count cannot fail. */
static void take(sem_t *semaphore)
{
    if (TEMP_FAILURE_RETRY(sem_wait(semaphore)) != 0)
        abort();
}

static void give(sem_t *semaphore)
{
    if (sem_post(semaphore) != 0)
        abort();
}

static void *read_ahead(void *argument)
{
    Stream *stream = argument;
    for (size_t slot = 0;; slot = (slot + 1) % SLOTS) {
        Text block = {0};
        take(&stream->free_slots);
        if (stream->is_closing || !decoder_read(stream->decoder, stream->buffers[slot], &block, &stream->error)) {
            stream->has_failed = true;
            block.length = 0;
        }
        stream->blocks[slot] = block;
        give(&stream->full_slots);
        if (!block.length)
            return NULL;
    }
}

Stream *stream_open(int fd, uint64_t limit, bool hashes_input)
{
    Stream *stream = memory_or_exit(calloc(1, sizeof *stream));
    stream->fd = fd;
    stream->decoder = decoder_open(fd, limit, hashes_input);
    stream->has_thread = sem_init(&stream->free_slots, false, SLOTS) == 0 &&
                         sem_init(&stream->full_slots, false, 0) == 0 &&
                         pthread_create(&stream->thread, NULL, read_ahead, stream) == 0;
    return stream;
}

void stream_close(Stream **stream)
{
    Stream *closing = *stream;
    if (closing->has_thread) {
        closing->is_closing = true;
        give(&closing->free_slots);
        /* It wakes a thread that waits on a socket, and fails for a file, on which none waits. */
        (void)shutdown(closing->fd, SHUT_RD);
        if (pthread_join(closing->thread, NULL) != 0)
            abort();
    }
    decoder_close(closing->decoder);
    free(closing);
    *stream = NULL;
}

bool stream_read(Stream *stream, Text *block, Error *error)
{
    *block = text_of("");
    if (!stream->has_thread)
        return fail(error, "cannot start a thread");
    if (!stream->has_ended) {
        if (stream->taken)
            give(&stream->free_slots);
        take(&stream->full_slots);
        *block = stream->blocks[stream->taken++ % SLOTS];
        stream->has_ended = !block->length;
    }
    if (!stream->has_ended || !stream->has_failed)
        return true;
    *error = stream->error;
    return false;
}

bool stream_finish(Arena *arena, Stream *stream, StreamDigests *digests, Error *error)
{
    for (Text block = {.length = 1}; block.length;)
        if (!stream_read(stream, &block, error))
            return false;
    *digests = decoder_digests(arena, stream->decoder);
    return true;
}
