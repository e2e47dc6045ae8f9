/* Memory that is freed all at once. Running out of it ends the process with status 125. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

/* Zero-initialise it; it grows on demand. */
typedef struct {
    ArenaBlock *newest;
} Arena;

/* Returns zeroed memory. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* Leaves it as it is, so that pages which are never used cost nothing. */
void *arena_alloc_unset(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void arena_free(Arena *arena);
/* Takes over all that `other` holds. */
void arena_adopt(Arena *arena, Arena *other);

/* Copies `length` bytes and adds a NUL. */
char *arena_copy(Arena *arena, const char *bytes, size_t length) __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *string) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3), returns_nonnull));
char *arena_vformat(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0), returns_nonnull));

/* Returns an array with room for one more item than `count`. */
void *arena_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

/* Returns `memory`, the result of an allocation, unless it is NULL. */
void *memory_or_exit(void *memory) __attribute__((returns_nonnull));

/* free() keeps pages that lie below any that are in use. This gives them to the system. */
void return_free_memory(void);

#define SCOPED_ARENA __attribute__((cleanup(arena_free))) Arena
#define NEW(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define LIST_OF(Type)    \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* The new item may not itself change the list. */
#define LIST_ADD(arena, list, ...)                                                                                   \
    ((list)->items = arena_reserve((arena), (list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items), \
     (list)->items[(list)->count] = (__VA_ARGS__), (list)->count++)

#define FOR_EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
