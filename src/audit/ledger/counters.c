#include "audit/ledger/counters.h"

#include "audit/ledger/archive.h"
#include "audit/ledger/db.h"

#include <stdlib.h>

const char *const DURATION_BOUNDS[] = {"0.01", "0.1", "1", "10", "60", "600", "+Inf", NULL};

static void add(Ledger *ledger, const Summary *record, const char *name, const char *first, const char *second,
                double value)
{
    db_run(ledger,
           "INSERT INTO counters VALUES(?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
           VALUES(STRING(record->agent_is_trusted ? record->agent : ""), STRING(name), STRING(first), STRING(second),
                  NUMBER(value)));
}

void count_record(Ledger *ledger, const Summary *record)
{
    if (equal(record->type, "alert"))
        add(ledger, record, "alerts", record->rule, record->severity, 1);
    if (!equal(record->type, "result"))
        return;
    add(ledger, record, "runs", record->profile, record->status, 1);
    if (equal(record->status, "denied"))
        add(ledger, record, "refusals", record->reason, record->rule, 1);
    if (is_word_in(record->status, "killed timeout"))
        add(ledger, record, "kills", record->reason, "", 1);
    FOR_EACH (violation, record->violations)
        add(ledger, record, "violations", violation->kind, "", 1);
    FOR_EACH (host, record->hosts) {
        add(ledger, record, "network", "sent", "", host->sent);
        add(ledger, record, "network", "received", "", host->received);
    }
    if (is_word_in(record->status, "denied error interrupted"))
        return;
    const char *const *bound = DURATION_BOUNDS;
    while (record->seconds > strtod(*bound, NULL))
        bound++;
    add(ledger, record, "duration", *bound, "", 1);
    add(ledger, record, "seconds", "", "", record->seconds);
    add(ledger, record, "cpu", "", "", record->cpu_seconds);
}

bool ledger_measures(Ledger *ledger, Arena *arena, MeasureList *measures, Error *error)
{
    FOR_ROWS (row, ledger,
              "SELECT name, agent, first, second, value FROM counters "
              "UNION ALL SELECT 'trust', agent, '', '', trust FROM agents WHERE agent != '' "
              "UNION ALL SELECT 'quarantined', agent, '', '', quarantined_at > 0 FROM agents WHERE agent != '' "
              "UNION ALL SELECT 'active', '', '', '', count(*) FROM running "
              "UNION ALL SELECT 'records', '', '', '', seq FROM head",
              NULL)
        LIST_ADD(arena, measures,
                 (Measure){row_string(arena, row, 0),
                           row_string(arena, row, 1),
                           {row_string(arena, row, 2), row_string(arena, row, 3)},
                           sqlite3_column_double(row, 4)});
    return db_commit(ledger, error);
}
