/* The report. All that comes from a record is put in as text, here; the page's script only hides rows. */
#include "audit/report/chart.h"
#include "audit/report/escape.h"
#include "audit/report/report.h"
#include "base/embed.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

EMBED_FILE(page, "src/audit/report/page.html")

enum { ROWS_MAX = 2000, CODE_BYTES_SHOWN = 2000, FILES_SHOWN = 10, AGENTS_CHARTED = 6 };

typedef struct {
    double time;
    int status;
    double cpu_seconds;
    double memory;
    double trust;
    const Count *agent; /* NULL without trust */
} Point;

typedef struct {
    Builder out;
    LIST_OF(Point) points;
    Counts refusals;
    Counts agents;
    char *rows[ROWS_MAX]; /* the latest, in a ring */
    double start;
    double end;
} Page;

static void add_cell(Builder *row, const char *text)
{
    builder_add_string(row, "<td>");
    add_html(row, text_of(text));
}

static void add_note(Builder *row, const char *label, const char *text)
{
    if (!*text)
        return;
    builder_format(row, "<small>%s", label);
    add_html(row, utf8_prefix(text_of(text), CODE_BYTES_SHOWN));
    builder_add_string(row, "</small>");
}

static const char *row_of(Arena *arena, const Summary *run, const Point *point)
{
    Builder row = {.arena = arena};
    const char *time = format_time(arena, point->time);
    Text code = text_trim(text_of(run->code));
    builder_format(&row, "<tr><td>%.10s %.8s", time, time + strlen("2026-01-31T"));
    add_cell(&row, run->agent);
    add_note(&row, "", *run->agent && !run->agent_is_trusted ? "claimed" : "");
    add_cell(&row, run->profile);
    builder_format(&row, "<td><span class=%s>%s</span><td><pre>", STATUS_NAMES[point->status],
                   STATUS_NAMES[point->status]);
    add_html(&row, utf8_prefix(code, CODE_BYTES_SHOWN));
    builder_add_string(&row, code.length > CODE_BYTES_SHOWN ? "&hellip;</pre>" : "</pre>");
    add_note(&row, "Why: ", run->justification);
    add_cell(&row, *run->rule                     ? run->rule
                   : equal(run->status, "failed") ? arena_format(arena, "exit %d", run->exit_code)
                                                  : run->reason);
    add_note(&row, "", run->message);
    for (size_t index = 0; index < MIN(run->violations.count, FILES_SHOWN); index++)
        add_note(&row, "", run->violations.items[index].message);
    for (size_t index = 0; index < MIN(run->files.count, FILES_SHOWN); index++)
        add_note(&row, "", arena_format(arena, "%s %s", run->files.items[index].change, run->files.items[index].path));
    if (run->files.count > FILES_SHOWN)
        builder_format(&row, "<small>and %zu more files</small>", run->files.count - FILES_SHOWN);
    builder_format(&row, "<td>%.2f<td>%.2f<td>%.0f\n", run->risk, run->seconds, ceil(run->memory / MIB));
    return builder_string(&row);
}

static bool note_run(Arena *arena, const Summary *run, void *context)
{
    Page *page = context;
    int status = name_index(STATUS_NAMES, run->status);
    Point point = {0,
                   status < 0 ? STATUS_ERROR : status,
                   run->cpu_seconds,
                   run->memory / MIB,
                   run->trust,
                   run->trust < 0 ? NULL : count_one(&page->agents, run->agent, "")};
    if (!parse_time(run->start_time, &point.time))
        point.time = calendar_now();
    page->start = fmin(page->start, point.time);
    page->end = fmax(page->end, point.time);
    if (point.status == STATUS_DENIED)
        count_one(&page->refusals, *run->rule ? run->rule : run->reason, "");
    char **row = &page->rows[LIST_ADD(page->out.arena, &page->points, point) % ROWS_MAX];
    free(*row);
    *row = memory_or_exit(strdup(row_of(arena, run, &point)));
    return true;
}

static size_t step_of(const Page *page, const Point *point)
{
    return MIN((size_t)((point->time - page->start) / (page->end - page->start) * CHART_STEPS), CHART_STEPS - 1);
}

static void add_chart(Page *page, const char *title, const Series *series, size_t count, bool is_trust)
{
    add_time_chart(&page->out, &(TimeChart){title, page->start, page->end, is_trust, !is_trust, series,
                                            page->points.count ? count : 0});
}

static void add_runs(Page *page)
{
    Series runs[COUNT_OF(STATUS_NAMES)] = {0};
    size_t totals[COUNT_OF(STATUS_NAMES)] = {0};
    size_t count = 0;
    FOR_EACH (point, page->points) {
        runs[point->status].values[step_of(page, point)]++;
        totals[point->status]++;
    }
    builder_format(&page->out, "<section class=totals><p><b>%zu</b>requests", page->points.count);
    for (size_t status = 0; STATUS_NAMES[status]; status++) {
        if (!totals[status])
            continue;
        runs[count] = runs[status];
        runs[count].name = runs[count].colour = STATUS_NAMES[status];
        count++;
        builder_format(&page->out, "<p><b>%zu</b><span class=%s>%s</span>", totals[status], STATUS_NAMES[status],
                       STATUS_NAMES[status]);
    }
    builder_add_string(&page->out, "</section>\n<section class=charts>");
    add_chart(page, "Runs", runs, count, false);
}

static void add_resources(Page *page)
{
    Series cpu = {"seconds, of all runs together", "c0"};
    Series memory = {"MiB, of the largest run", "c1"};
    FOR_EACH (point, page->points) {
        size_t step = step_of(page, point);
        cpu.values[step] += point->cpu_seconds;
        memory.values[step] = fmax(memory.values[step], point->memory);
    }
    add_chart(page, "CPU time", &cpu, 1, false);
    add_chart(page, "Peak memory", &memory, 1, false);
}

static void add_trust(Page *page)
{
    Series trust[AGENTS_CHARTED];
    size_t count = MIN(page->agents.counts.count, AGENTS_CHARTED);
    sort_counts(&page->agents);
    for (size_t index = 0; index < count; index++) {
        const Count *agent = page->agents.counts.items[index];
        trust[index] = (Series){agent->name, arena_format(page->out.arena, "c%zu", index)};
        for (size_t step = 0; step < CHART_STEPS; step++)
            trust[index].values[step] = -1;
        FOR_EACH (point, page->points)
            if (point->agent == agent)
                trust[index].values[step_of(page, point)] = point->trust;
    }
    add_chart(page, count < page->agents.counts.count ? "Trust of the busiest agents" : "Trust", trust, count, true);
}

static void add_table(Page *page)
{
    size_t shown = MIN(page->points.count, ROWS_MAX);
    builder_add_string(&page->out, "</section>\n<h2>Requests</h2><p><input type=search id=search placeholder=Search "
                                   "aria-label=Search> <output id=found></output>");
    if (shown < page->points.count)
        builder_format(&page->out, " &middot; the latest %zu of %zu; --since and --agent-id choose others", shown,
                       page->points.count);
    builder_add_string(&page->out, "<div "
                                   "class=wide><table><thead><tr><th>Time<th>Agent<th>Profile<th>Status<th>Code<th>"
                                   "Outcome<th>Risk<th>Seconds<th>MiB<tbody>\n");
    for (size_t age = 1; age <= shown; age++)
        builder_add_string(&page->out, page->rows[(page->points.count - age) % ROWS_MAX]);
    builder_add_string(&page->out, "</table></div>\n");
}

bool report_page(Arena *arena, Ledger *ledger, const Filter *filter, Text *html, Error *error)
{
    static const char mark[] = "<!-- content -->";
    Page *page = NEW(arena, Page);
    *page = (Page){.out = {arena}, .refusals = {arena}, .agents = {arena}, .start = INFINITY};
    bool is_read = ledger_runs(ledger, filter, note_run, page, error);
    page->end = fmax(page->end, page->start + 1);
    const char *middle = strstr(embedded_page, mark);
    builder_add(&page->out, text_between(embedded_page, middle));
    builder_format(&page->out, "<p class=legend>Made at %.16s. All times are UTC.</p>\n",
                   format_time(arena, calendar_now()));
    add_runs(page);
    add_ranking(&page->out, "Refusals by rule", &page->refusals);
    add_trust(page);
    add_resources(page);
    add_table(page);
    builder_add_string(&page->out, middle + strlen(mark));
    for (size_t index = 0; index < ROWS_MAX; index++)
        free(page->rows[index]);
    *html = builder_text(&page->out);
    return is_read;
}
