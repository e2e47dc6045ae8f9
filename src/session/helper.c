#include "session/helper.h"

#include "base/fd.h"
#include "session/run.h"

#include <sys/mman.h>
#include <unistd.h>

enum { COMPLAINT_BYTES = 300 };

void helper_set(Arena *arena, RunOptions *options, const char *flag, const char *value)
{
    LIST_ADD(arena, &options->sources.flags, (Setting){field_of_flag(flag), value});
}

bool run_helper(Arena *arena, RunOptions options, const char *script, Text input, int *output, Error *error)
{
    SCOPED_FD printed = memfd_create("stdout", MFD_CLOEXEC);
    SCOPED_FD complaints = memfd_create("stderr", MFD_CLOEXEC);
    Request request = request_new(arena);
    Text said;
    request.code = text_of(script);
    request.input = -1;
    request.input_text = input;
    options.mode = MODE_RUN;
    options.language = LANGUAGE_BASH;
    options.sources.profile = "task";
    options.cgroup = "none";
    options.is_raw = options.is_quiet = options.is_audit_only = true;
    options.audit_fd = -1;
    helper_set(arena, &options, "network", "none");
    if (printed < 0 || complaints < 0)
        return fail_errno(error, "cannot hold its output");
    __attribute__((cleanup(front_close))) Front front;
    if (!front_open(&front, &options, error))
        return false;
    front.raw[0].fd = printed;
    front.raw[1].fd = complaints;
    int status = run_request(&front, &request);
    if (lseek(printed, 0, SEEK_SET) != 0 || lseek(complaints, 0, SEEK_SET) != 0 ||
        !read_all(arena, complaints, SIZE_MAX, &said))
        return fail_errno(error, "cannot read its output");
    said = utf8_prefix(text_trim(said), COMPLAINT_BYTES);
    *output = status ? -1 : fd_take(&printed);
    return !status || fail(error, "it ended with status %d: %.*s", status, (int)said.length, said.start);
}
