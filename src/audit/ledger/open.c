#include "audit/ledger/db.h"

#include "audit/ledger/storage.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_SECONDS 60
#define PATIENCE_WHEN_CANCELLED 2

/* SQLite's own handler backs off so far that, among many writers, the oldest starves. */
int db_wait_for_turn(void *context, int attempts)
{
    Ledger *ledger = context;
    double now = monotonic_now();
    ledger->waiting_since = attempts ? ledger->waiting_since : now;
    if (ledger->is_impatient ||
        now - ledger->waiting_since > (cancelling_signal() ? PATIENCE_WHEN_CANCELLED : PATIENCE_SECONDS))
        return false;
    return poll(NULL, 0, 1) == 0 || errno == EINTR;
}

/* The checker and the jail's init are forks, and must not inherit a way to write to the ledger's shared index. */
static void *map_for_us_alone(void *wish, size_t length, int protection, int flags, int fd, off_t offset)
{
    void *memory = mmap(wish, length, protection, flags, fd, offset);
    return memory == MAP_FAILED || madvise(memory, length, MADV_DONTFORK) == 0 ? memory : MAP_FAILED;
}

/* SQLite gives its other files the mode of this one. */
static bool make_files(Ledger *ledger, Error *error)
{
    struct stat status;
    ledger->locks = open(path_resolve(&ledger->arena, ledger->folder, "ledger.locks"),
                         O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (ledger->locks < 0 || (mknod(ledger->path, S_IFREG | 0600, 0) != 0 && errno != EEXIST) ||
        lstat(ledger->path, &status) != 0)
        return fail(error, "cannot open the ledger %s (%m); name another state folder with --state", ledger->path);
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return fail(error, "the ledger %s is not a file of your own; name another state folder with --state",
                    ledger->path);
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) || chmod(ledger->path, 0600) == 0 ||
           fail_errno(error, "cannot make the ledger %s private", ledger->path);
}

static bool connect_to_file(Ledger *ledger, Error *error)
{
    /* This fails once SQLite has started, and by then it has been done. */
    (void)sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    if (!system || system->xSetSystemCall(system, "mmap", (sqlite3_syscall_ptr)map_for_us_alone) != SQLITE_OK ||
        sqlite3_open_v2(ledger_exists(ledger) ? ledger->path : ":memory:", &ledger->db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        !checkpoints_take_over(ledger) || sqlite3_busy_handler(ledger->db, db_wait_for_turn, ledger) != SQLITE_OK)
        return fail(error, "cannot open the ledger %s: %s", ledger->path, sqlite3_errmsg(ledger->db));
    return db_migrate(ledger, error);
}

bool ledger_configure(Ledger *ledger, const LedgerSettings *settings, Error *error)
{
    db_script(ledger, settings->syncs ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    return db_commit(ledger, error);
}

Ledger *ledger_open(const char *state, bool may_create, Error *error)
{
    if (!state) {
        error_set(error, "the ledger needs a state folder; set HOME, or name one with --state");
        return NULL;
    }
    Ledger *ledger = memory_or_exit(calloc(1, sizeof *ledger));
    ledger->locks = -1;
    ledger->folder = arena_string(&ledger->arena, state);
    ledger->path = path_resolve(&ledger->arena, state, "ledger.db");
    bool is_absent = !may_create && access(ledger->path, F_OK) != 0 && errno == ENOENT;
    /* If the folder cannot be made, the next step fails and says why. */
    if (may_create)
        (void)make_private_folders(&ledger->arena, state);
    if ((!is_absent && (!is_on_local_storage(ledger->path, error) || !make_files(ledger, error))) ||
        !connect_to_file(ledger, error))
        ledger_close(&ledger);
    return ledger;
}

bool ledger_exists(const Ledger *ledger)
{
    return ledger->locks >= 0;
}

void ledger_yield(Ledger *ledger)
{
    enum { PAUSE_MILLISECONDS = 5 };
    ledger_tidy(ledger);
    (void)poll(NULL, 0, PAUSE_MILLISECONDS);
}

void ledger_close(Ledger **ledger)
{
    Ledger *closing = *ledger;
    if (!closing)
        return;
    ledger_tidy(closing);
    for (Row *row; closing->db && (row = sqlite3_next_stmt(closing->db, NULL));)
        (void)sqlite3_finalize(row);
    if (sqlite3_close(closing->db) != SQLITE_OK)
        warn_user("cannot close the ledger %s", closing->path);
    fd_close(&closing->locks);
    arena_free(&closing->arena);
    free(closing);
    *ledger = NULL;
}
