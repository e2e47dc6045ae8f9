/*
 * Copies SQLite's write-ahead log into the database, never while another process writes.
 *
 * Before 3.51.3, a checkpoint that starts while a commit resets the log marks frames as copied that are not, and they
 * are lost: the "WAL-reset bug" of SQLite's wal.html. SQLite's own write lock does not prevent it, as a checkpoint that
 * cannot get that lock goes on without. So writers share one byte of ledger.locks, and a checkpoint needs it alone.
 *
 * The only checkpoint is that of ledger_tidy: a WAL hook replaces the automatic ones, and the one on closing is off.
 */
#include "audit/ledger/db.h"

#include <errno.h>
#include <fcntl.h>

/* The other bytes are those of runs, whose numbers start at 1. */
enum { LOG_BYTE = 0, LOG_PAGES_MAX = 200 };

static bool set_lock(const Ledger *ledger, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = LOG_BYTE, .l_len = 1};
    return !ledger_exists(ledger) || fcntl(ledger->locks, F_SETLK, &lock) == 0;
}

static void unlock(const Ledger *ledger)
{
    if (!set_lock(ledger, F_UNLCK))
        warn_user("cannot unlock the ledger: %m");
}

void checkpoints_hold(Ledger *ledger)
{
    for (int attempts = 0; !ledger->has_failed && !ledger->holds_checkpoints; attempts++) {
        ledger->holds_checkpoints = set_lock(ledger, F_RDLCK);
        if (ledger->holds_checkpoints)
            return;
        if (errno != EAGAIN && errno != EACCES)
            db_fail(ledger, "cannot lock the ledger %s: %m", ledger->path);
        else if (!db_wait_for_turn(ledger, attempts))
            db_fail(ledger, "the ledger %s: database is locked", ledger->path);
    }
}

void checkpoints_release(Ledger *ledger)
{
    if (ledger->holds_checkpoints)
        unlock(ledger);
    ledger->holds_checkpoints = false;
}

/* A write outside db_begin_writing would be a mistake of ours. It is rolled back. */
static int is_unguarded_commit(void *context)
{
    const Ledger *ledger = context;
    return !ledger->holds_checkpoints && sqlite3_txn_state(ledger->db, "main") == SQLITE_TXN_WRITE;
}

static int note_log_size(void *context, sqlite3 *db, const char *name, int pages)
{
    (void)db;
    (void)name;
    ((Ledger *)context)->wants_checkpoint = pages > LOG_PAGES_MAX;
    return SQLITE_OK;
}

bool checkpoints_take_over(Ledger *ledger)
{
    sqlite3_wal_hook(ledger->db, note_log_size, ledger);
    sqlite3_commit_hook(ledger->db, is_unguarded_commit, ledger);
    return sqlite3_db_config(ledger->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) == SQLITE_OK;
}

/* If a writer holds the lock or the disk is full, a later commit asks for the checkpoint again. */
void ledger_tidy(Ledger *ledger)
{
    if (!ledger || !ledger->wants_checkpoint || ledger->holds_checkpoints || !set_lock(ledger, F_WRLCK))
        return;
    ledger->is_impatient = true;
    (void)sqlite3_wal_checkpoint_v2(ledger->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    ledger->is_impatient = ledger->wants_checkpoint = false;
    unlock(ledger);
}
