/* A function that can fail returns false and leaves a code, and one sentence for the user, in an Error. */
#pragma once

#include "base/codec.h"

enum {
    EXIT_TIMED_OUT = 124,
    EXIT_JAILEXEC_FAILED = 125,
    EXIT_REFUSED = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

/* For a caller that acts on the cause. It never reads the sentence. */
typedef enum {
    ERROR_OTHER,
    ERROR_NO_NAMESPACES, /* this host gives us none that work */
    ERROR_ROLE_LOST,     /* a process of ours has died, is silent, or talks nonsense */
    ERROR_UNCHECKABLE,   /* the code has made the checker crash, or run out of time or memory */
    ERROR_NO_CHECKER,    /* the host is why the code could not be read */
    ERROR_BUSY,          /* another command has kept the sandbox for too long */
    ERROR_IN_SESSION,    /* a session has it, so waiting is of no use */
    ERROR_NO_FOLDER,     /* the payload cannot start where it was to */
    ERROR_FORBIDDEN,     /* by the policy, or by the host */
    ERROR_IN_USE,
    ERROR_MISMATCH, /* the options differ from those that fixed the session */
    ERROR_ABSENT,
    ERROR_TOO_LARGE,
    ERROR_CODE_COUNT,
} ErrorCode;

typedef struct {
    ErrorCode code;
    char message[1024];
} Error;

/* The code is ERROR_OTHER. The arguments may include the error's own message. errno is preserved. */
void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same, followed by ": " and the text of errno. */
void error_set_errno(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool always_false(void)
{
    return false;
}

#define fail(...) (error_set(__VA_ARGS__), always_false())
#define fail_as(error, error_code, ...) (error_set(error, __VA_ARGS__), (error)->code = (error_code), always_false())
#define fail_errno(...) (error_set_errno(__VA_ARGS__), always_false())

void code_error(Codec *codec, Error *error);

/* Prints "jailexec: ..." on stderr, with control characters made visible. */
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a role, whose stderr leads nowhere: from now on warn_user gives its lines to `forward`. */
void redirect_warnings(void (*forward)(const char *line));
