#include "audit/report/escape.h"
#include "audit/report/report.h"

enum { SPELLING_MARK = 0x2039 };

typedef struct {
    const char *measure;
    const char *name;
    const char *type;
    const char *help;
    const char *labels[2];
    bool is_overall; /* and so has no agent */
} Family;

static const Family FAMILIES[] = {
    {"runs", "runs_total", "counter", "Requests, by how they ended.", {"profile", "status"}},
    {"refusals", "refusals_total", "counter", "Requests that were refused.", {"reason", "rule"}},
    {"kills", "kills_total", "counter", "Runs that jailexec ended.", {"reason"}},
    {"violations", "violations_total", "counter", "What the jail stopped; each target counts once a run.", {"kind"}},
    {"alerts", "alerts_total", "counter", "Alerts that were raised.", {"rule", "severity"}},
    {"cpu", "cpu_seconds_total", "counter", "CPU time of payloads."},
    {"network", "network_bytes_total", "counter", "Bytes that were relayed.", {"direction"}},
    {"trust", "agent_trust", "gauge", "Trust, from 0 to 1."},
    {"quarantined", "agent_quarantined", "gauge", "1 while the agent is in quarantine."},
    {"active", "runs_active", "gauge", "Requests that are under way.", .is_overall = true},
    {"records", "ledger_records_total", "counter", "Records written to this ledger's own chain.", .is_overall = true},
};

/*
 * The format has three escapes. Other controls are spelled out, and so is the mark that starts such a spelling, so that
 * two ids never get the same label.
 */
static bool escape_label(Builder *out, int codepoint, bool is_unseen)
{
    if (codepoint == '"' || codepoint == '\\' || codepoint == '\n')
        builder_format(out, "\\%c", codepoint == '\n' ? 'n' : codepoint);
    else if (is_unseen || codepoint == SPELLING_MARK)
        builder_format(out, "\u2039%04X\u203A", (unsigned)codepoint);
    else
        return false;
    return true;
}

static void add_sample(Builder *out, const Family *family, const Measure *measure)
{
    builder_format(out, "jailexec_%s", family->name);
    if (!family->is_overall) {
        builder_add_string(out, "{agent=\"");
        add_escaped_text(out, text_of(measure->agent), escape_label);
        for (size_t index = 0; index < COUNT_OF(family->labels) && family->labels[index]; index++) {
            builder_format(out, "\",%s=\"", family->labels[index]);
            add_escaped_text(out, text_of(measure->labels[index]), escape_label);
        }
        builder_add_string(out, "\"}");
    }
    builder_format(out, " %.15g\n", measure->value);
}

static void add_heading(Builder *out, const Family *family)
{
    builder_format(out, "# HELP jailexec_%s %s\n# TYPE jailexec_%s %s\n", family->name, family->help, family->name,
                   family->type);
}

static double total_of(MeasureList measures, const char *name, const char *label)
{
    double total = 0;
    FOR_EACH (measure, measures)
        total += equal(measure->name, name) && equal(measure->labels[0], label) ? measure->value : 0;
    return total;
}

static void add_durations(Builder *out, MeasureList measures)
{
    add_heading(out, &(Family){.name = "run_duration_seconds", .type = "histogram", .help = "Wall time of payloads."});
    double count = 0;
    for (const char *const *bound = DURATION_BOUNDS; *bound; bound++) {
        count += total_of(measures, "duration", *bound);
        builder_format(out, "jailexec_run_duration_seconds_bucket{le=\"%s\"} %.15g\n", *bound, count);
    }
    builder_format(out, "jailexec_run_duration_seconds_sum %.15g\njailexec_run_duration_seconds_count %.15g\n",
                   total_of(measures, "seconds", ""), count);
}

Text metrics_text(Arena *arena, MeasureList measures)
{
    Builder out = {.arena = arena};
    for (const Family *family = FAMILIES; family < FAMILIES + COUNT_OF(FAMILIES); family++) {
        add_heading(&out, family);
        FOR_EACH (measure, measures)
            if (equal(measure->name, family->measure))
                add_sample(&out, family, measure);
    }
    add_durations(&out, measures);
    return builder_text(&out);
}
