/* A function that can fail returns false and leaves one sentence for the user in an Error. */
#pragma once

#include <stdbool.h>

enum { EXIT_TIMED_OUT = 124, EXIT_JAILEXEC_FAILED = 125, EXIT_REFUSED = 126, EXIT_SIGNAL_BASE = 128 };

typedef struct {
    char message[1024];
} Error;

/* The arguments may include the error's own message. errno is preserved. */
void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same, followed by ": " and the text of errno. */
void error_set_errno(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool always_false(void)
{
    return false;
}

#define fail(...) (error_set(__VA_ARGS__), always_false())
#define fail_errno(...) (error_set_errno(__VA_ARGS__), always_false())

/* Prints "jailexec: ..." on stderr, with control characters made visible. */
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
