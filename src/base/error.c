#include "base/error.h"

#include "base/secrets.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void compose(Error *error, const char *format, va_list arguments)
{
    int saved = errno;
    Error composed = {0};
    (void)vsnprintf(composed.message, sizeof composed.message, format, arguments);
    *error = composed;
    errno = saved;
}

void error_set(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments);
    va_end(arguments);
}

void error_set_errno(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", error->message, strerror(errno));
}

void code_error(Codec *codec, Error *error)
{
    const char *message = error->message;
    code_string(codec, &message);
    if (codec->is_reading)
        error_set(error, "%s", message);
    CODE_ENUM(codec, error->code, ERROR_CODE_COUNT - 1);
}

static void (*forward_warning)(const char *line);

void redirect_warnings(void (*forward)(const char *line))
{
    forward_warning = forward;
}

void warn_user(const char *format, ...)
{
    Error line;
    va_list arguments;
    va_start(arguments, format);
    compose(&line, format, arguments);
    va_end(arguments);
    if (forward_warning) {
        forward_warning(line.message);
        return;
    }
    SCOPED_ARENA arena = {0};
    char *shown = text_copy(&arena, secrets_blank(&arena, text_of(line.message)));
    disarm_controls(shown);
    (void)fprintf(stderr, "jailexec: %s\n", shown);
}
