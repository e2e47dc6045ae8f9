/*
 * How values cross between processes. One function for each message lists its fields, and serves for writing and for
 * reading alike, so the two cannot disagree. No pointer is ever sent.
 *
 * A reader trusts nothing. After a fault it gives zeros and empty strings, and the message is refused as a whole.
 */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { MESSAGE_FDS_MAX = 8 };

/* To write, set `written.arena`. To read, set that too, and `is_reading`, `unread` and the descriptors that came. */
typedef struct {
    bool is_reading;
    bool is_faulty;
    Builder written;
    Text unread;
    int fds[MESSAGE_FDS_MAX];
    size_t fd_count;
    size_t fds_taken;
} Codec;

/* Lists the fields of `value`. It changes them only when it reads. */
typedef void Coder(Codec *codec, void *value);

/* Marks the message as faulty unless the condition holds. */
void code_require(Codec *codec, bool condition);

/* Only for what has no padding, and is valid whatever its bits. */
void code_bytes(Codec *codec, void *bytes, size_t size);
void code_bool(Codec *codec, bool *value);
/* An amount or a time: finite, and not negative. */
void code_amount(Codec *codec, double *value);
/* What is read points into the message, and is followed by a NUL. */
void code_text(Codec *codec, Text *text);
void code_string(Codec *codec, const char **string);
void code_optional_string(Codec *codec, const char **string);
void code_strings(Codec *codec, StringList *strings);
/* A descriptor, or -1. The writer keeps its own, and the reader gets a copy. */
void code_fd(Codec *codec, int *fd);

#define CODE_INTEGER(codec, field) code_bytes((codec), &(field), sizeof(field))

#define CODE_ENUM(codec, field, last)                    \
    do {                                                 \
        unsigned number = (unsigned)(field);             \
        CODE_INTEGER(codec, number);                     \
        code_require(codec, number <= (unsigned)(last)); \
        if ((codec)->is_reading)                         \
            (field) = (codec)->is_faulty ? 0 : number;   \
    } while (0)

/* The list grows as its items are read, so a count that lies costs no memory. */
#define CODE_LIST(codec, list, code_item)                                                  \
    do {                                                                                   \
        size_t count = (list).count;                                                       \
        CODE_INTEGER(codec, count);                                                        \
        for (size_t index = 0; index < count && !(codec)->is_faulty; index++) {            \
            if ((codec)->is_reading)                                                       \
                LIST_ADD((codec)->written.arena, &(list), (__typeof__(*(list).items)){0}); \
            code_item(codec, &(list).items[index]);                                        \
        }                                                                                  \
    } while (0)

/* Reads one whole message into `value`, whose lists must be empty. */
bool codec_read(Codec *codec, Coder *coder, void *value);
