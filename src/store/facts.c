#include "store/facts.h"

#include "base/fd.h"
#include "base/units.h"
#include "base/user.h"
#include "store/entry.h"
#include "store/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FACTS "facts"
#define RESERVE "reserve"
/* Enough to merge a run of a few thousand files, and to apply it. */
#define RESERVE_BYTES (256 * KIB)
#define USUAL_DISK_LIMIT (256 * MIB)

static StringList as_strings(Arena *arena, const SandboxFacts *facts)
{
    const uint64_t numbers[] = {facts->disk_limit, facts->allowance, facts->total_bytes, facts->changes_bytes,
                                facts->base_bytes};
    StringList strings = {0};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        LIST_ADD(arena, &strings, arena_format(arena, "%" PRIu64, numbers[index]));
    LIST_ADD(arena, &strings, facts->workspace_identity);
    list_extend(arena, &strings, facts->secrets);
    return strings;
}

void facts_load(Sandbox *sandbox)
{
    SandboxFacts *facts = &sandbox->facts;
    uint64_t *numbers[] = {&facts->disk_limit, &facts->allowance, &facts->total_bytes, &facts->changes_bytes,
                           &facts->base_bytes};
    StringList strings = {0};
    *facts = (SandboxFacts){USUAL_DISK_LIMIT, .total_bytes = BYTES_UNKNOWN, .workspace_identity = ""};
    if (!read_strings(sandbox->arena, sandbox->own.root, FACTS, &strings) || strings.count <= COUNT_OF(numbers))
        return;
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        *numbers[index] = strtoull(strings.items[index], NULL, 10);
    facts->workspace_identity = strings.items[COUNT_OF(numbers)];
    facts->secrets = list_from(strings, COUNT_OF(numbers) + 1);
}

/* Where there is no room for new facts, the old ones must go, as their sizes may be too low. */
bool facts_save(Sandbox *sandbox, Error *error)
{
    SCOPED_ARENA arena = {0};
    return write_strings_unsynced(&arena, sandbox->own.root, FACTS, as_strings(&arena, &sandbox->facts)) ||
           unlinkat(sandbox->own.root, FACTS, 0) == 0 || errno == ENOENT || sandbox_fail(sandbox, error);
}

static bool measure(Sandbox *sandbox, int scratch)
{
    SCOPED_ARENA arena = {0};
    DiskUsage own = {&arena, UINT64_MAX};
    DiskUsage bases = {&arena, UINT64_MAX};
    if (!usage_add_folder(&bases, sandbox->own.root, "base") ||
        !usage_add_folder(&own, sandbox->own.root, SANDBOX_CHANGES))
        return false;
    sandbox->facts.base_bytes = bases.bytes;
    sandbox->facts.changes_bytes = own.bytes;
    if (scratch >= 0 && !usage_add_scratch(&own, scratch))
        return false;
    sandbox->facts.total_bytes = own.bytes;
    return true;
}

bool facts_measure(Sandbox *sandbox, Error *error)
{
    SCOPED_FD scratch = open_beneath(sandbox->own.root, SANDBOX_SCRATCH, O_PATH | O_DIRECTORY);
    if (!measure(sandbox, scratch) && (errno != ELOOP || flatten_scratch(scratch) < 0 || !measure(sandbox, scratch)))
        return fail_errno(error, "cannot measure the sandbox '%s'", sandbox->name);
    return facts_save(sandbox, error);
}

bool disk_has_room(const Sandbox *sandbox, uint64_t bytes)
{
    struct statvfs space;
    return fstatvfs(sandbox->own.root, &space) == 0 &&
           (!space.f_blocks ||
            (file_user() ? space.f_bavail : space.f_bfree) * space.f_frsize >= bytes + RESERVE_BYTES);
}

/* The reserve is a help, and a sandbox works without it. */
void keep_reserve(const Sandbox *sandbox)
{
    int folder = sandbox->own.root;
    if (!disk_has_room(sandbox, 0)) {
        (void)unlinkat(folder, RESERVE, 0);
    } else if (faccessat(folder, RESERVE, F_OK, 0) != 0 && disk_has_room(sandbox, 2 * RESERVE_BYTES)) {
        SCOPED_FD file = openat(folder, RESERVE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file >= 0)
            (void)fallocate(file, 0, 0, RESERVE_BYTES);
    }
}
