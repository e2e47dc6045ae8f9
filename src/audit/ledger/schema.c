/* The schema's version is its number of steps. A released step never changes; to change the schema, add a step. */
#include "audit/ledger/db.h"

#include "base/embed.h"
#include "base/fd.h"

#include <ctype.h>
#include <limits.h>
#include <sys/file.h>
#include <unistd.h>

EMBED_FILE(schema_1, "src/audit/ledger/schema-1.sql")

static const char *const STEPS[] = {embedded_schema_1};

enum { APPLICATION_ID = 0x4A41494C, HOST_LETTERS_MAX = 24 };

static const char *new_chain_name(Arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "";
    Builder name = {.arena = arena};
    for (const char *at = gethostname(host, sizeof host) == 0 ? host : ""; *at && name.length < HOST_LETTERS_MAX; at++)
        builder_add_char(&name, (char)(isalnum((unsigned char)*at) ? tolower(*at) : '-'));
    builder_format(&name, ".%s", request_new(arena).id);
    return builder_string(&name);
}

static size_t version_of(Ledger *ledger)
{
    double version = db_number(ledger, "PRAGMA user_version", NULL);
    if (version ? version < 0 || db_number(ledger, "PRAGMA application_id", NULL) != APPLICATION_ID
                : db_number(ledger, "SELECT count(*) FROM sqlite_schema", NULL))
        db_fail(ledger, "%s is not a ledger of jailexec; name another state folder with --state", ledger->path);
    else if ((size_t)version > COUNT_OF(STEPS))
        db_fail(ledger,
                "the ledger %s has the schema version %.0f, and this jailexec reads up to %zu; use a newer jailexec",
                ledger->path, version, COUNT_OF(STEPS));
    return ledger->has_failed ? COUNT_OF(STEPS) : (size_t)version;
}

static void upgrade(Ledger *ledger)
{
    Arena *arena = &ledger->arena;
    checkpoints_hold(ledger);
    /* Small pages keep the log small, which every process that opens the ledger alone must read. */
    db_script(ledger, "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL");
    db_begin_writing(ledger);
    size_t version = version_of(ledger);
    for (size_t step = version; step < COUNT_OF(STEPS); step++)
        db_script(ledger, STEPS[step]);
    if (!version)
        db_run(ledger, "INSERT INTO head VALUES(?, 0, '" NO_HASH "')", VALUES(STRING(new_chain_name(arena))));
    db_script(ledger, arena_format(arena, "PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID,
                                   COUNT_OF(STEPS)));
}

bool db_migrate(Ledger *ledger, Error *error)
{
    db_begin_reading(ledger);
    bool is_current = version_of(ledger) == COUNT_OF(STEPS);
    if (!db_commit(ledger, error))
        return false;
    if (is_current)
        return true;
    /* SQLite would fail one of two processes that change the journal mode at once, rather than let it wait. */
    if (ledger->locks >= 0 && !lock_or_cancel(ledger->locks, -1))
        return fail_errno(error, "cannot lock the ledger %s", ledger->path);
    upgrade(ledger);
    bool is_upgraded = db_commit(ledger, error);
    return (ledger->locks < 0 || flock(ledger->locks, LOCK_UN) == 0 || fail_errno(error, "cannot unlock the ledger")) &&
           is_upgraded;
}
