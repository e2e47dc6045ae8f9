#include "base/arena.h"

#include "base/error.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { GAP = 0 };
#endif

enum { BLOCK_SIZE = 32 * 1024, ALIGNMENT = 8 };

struct ArenaBlock {
    ArenaBlock *older;
    size_t used;
    size_t size;
    alignas(ALIGNMENT) char bytes[];
};

void *memory_or_exit(void *memory)
{
    if (!memory) {
        /* Not warn_user, which needs memory. */
        (void)fputs("jailexec: out of memory\n", stderr);
        _exit(EXIT_JAILEXEC_FAILED);
    }
    return memory;
}

void return_free_memory(void)
{
    /* It only says whether there was any. */
    (void)malloc_trim(0);
}

static ArenaBlock *block_with_room(Arena *arena, size_t room)
{
    ArenaBlock *newest = arena->newest;
    if (newest && newest->size - newest->used >= room)
        return newest;

    size_t size = room > BLOCK_SIZE ? room : BLOCK_SIZE;
    ArenaBlock *block = memory_or_exit(malloc(sizeof *block + size));
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    /* A block made for one large item is full at once, so the newest keeps its place. */
    ArenaBlock **link = newest && room > BLOCK_SIZE ? &newest->older : &arena->newest;
    *block = (ArenaBlock){.older = *link, .size = size};
    *link = block;
    return block;
}

void *arena_alloc_unset(Arena *arena, size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        return memory_or_exit(NULL);

    size_t room = (total + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ArenaBlock *block = block_with_room(arena, room);
    char *memory = block->bytes + block->used;
    block->used += room;
    ASAN_UNPOISON_MEMORY_REGION(memory, total);
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    return memset(arena_alloc_unset(arena, count, size), 0, count * size);
}

void arena_adopt(Arena *arena, Arena *other)
{
    ArenaBlock **end = &other->newest;
    while (*end)
        end = &(*end)->older;
    *end = arena->newest;
    *arena = *other;
    *other = (Arena){0};
}

void arena_free(Arena *arena)
{
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}

char *arena_copy(Arena *arena, const char *bytes, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_string(Arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    char *formatted = NULL;
    int length = vasprintf(&formatted, format, arguments);
    char *copy = arena_copy(arena, memory_or_exit(length < 0 ? NULL : formatted), (size_t)length);
    free(formatted);
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *formatted = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return formatted;
}

void *arena_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count ? count * 2 : 4;
    void *grown = arena_alloc_unset(arena, *capacity, size);
    return items ? memcpy(grown, items, count * size) : grown;
}
