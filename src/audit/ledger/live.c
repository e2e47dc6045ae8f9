#include "audit/ledger/live.h"

#include "audit/ledger/chain.h"

#include <fcntl.h>

static struct flock byte_of(int64_t run, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = run, .l_len = 1};
}

/* The lock is shared, because a run that failed to commit may hold the same number for a moment longer. */
void live_begin(LedgerEntry *entry)
{
    struct flock lock = byte_of(entry->run, F_RDLCK);
    entry->is_live = fcntl(entry->ledger->locks, F_SETLK, &lock) == 0;
    if (!entry->is_live)
        db_fail(entry->ledger, "cannot lock the ledger %s: %m", entry->ledger->path);
    db_run(entry->ledger, "INSERT INTO running VALUES(?, 0)", VALUES(NUMBER(entry->run)));
}

void live_end(LedgerEntry *entry)
{
    struct flock lock = byte_of(entry->run, F_UNLCK);
    if (entry->is_live && fcntl(entry->ledger->locks, F_SETLK, &lock) != 0)
        warn_user("cannot unlock the ledger: %m");
    entry->is_live = false;
}

/* A process does not see its own locks, so it must have no run of its own under way. */
static int64_t first_dead(Ledger *ledger)
{
    FOR_ROWS (row, ledger, "SELECT run FROM running", NULL) {
        struct flock lock = byte_of(sqlite3_column_int64(row, 0), F_WRLCK);
        if (fcntl(ledger->locks, F_GETLK, &lock) != 0)
            db_fail(ledger, "cannot read the locks of the ledger %s: %m", ledger->path);
        else if (lock.l_type == F_UNLCK)
            return sqlite3_column_int64(row, 0);
    }
    return 0;
}

void live_sweep(Ledger *ledger)
{
    for (int64_t run; (run = first_dead(ledger));) {
        SCOPED_ARENA arena = {0};
        const char *check = db_string(
            ledger, &arena, "SELECT line FROM records, head USING(chain) WHERE records.seq = ?", VALUES(NUMBER(run)));
        db_run(ledger, "DELETE FROM running WHERE run = ?", VALUES(NUMBER(run)));
        if (check && db_number(ledger, "SELECT count(*) FROM records, head USING(chain) WHERE run = ?",
                               VALUES(NUMBER(run))) == 1)
            chain_append(ledger, &arena, interrupted_record(&arena, text_of(check)), &run);
    }
}

bool ledger_sweep(Ledger *ledger, Error *error)
{
    if (first_dead(ledger)) {
        db_begin_writing(ledger);
        live_sweep(ledger);
    }
    return db_commit(ledger, error);
}
