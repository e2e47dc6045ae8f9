#include "audit/report/chart.h"

#include "audit/report/escape.h"
#include "base/units.h"

#include <math.h>

enum { LEFT = 44, TOP = 8, STEP_WIDTH = 10, HEIGHT = 150, RIGHT = LEFT + CHART_STEPS * STEP_WIDTH, RANKS_MAX = 8 };

/* A round number that is also round when halved. */
static double top_of(const TimeChart *chart)
{
    double most = 0;
    for (size_t step = 0; step < CHART_STEPS; step++) {
        double stacked = 0;
        for (const Series *series = chart->series; series < chart->series + chart->count; series++)
            most = fmax(most, stacked = (chart->is_stacked ? stacked : 0) + fmax(series->values[step], 0));
    }
    double unit = most > 0 ? pow(10, floor(log10(most))) : 1;
    return chart->top ? chart->top : fmax(ceil(most / unit / 2), 1) * 2 * unit;
}

static const char *moment_of(Arena *arena, const TimeChart *chart, double step)
{
    const char *time = format_time(arena, chart->start + (chart->end - chart->start) * step / CHART_STEPS);
    return arena_format(arena, "%.10s %.*s", time, chart->end - chart->start < 3600 ? 8 : 5,
                        time + strlen("2026-01-31T"));
}

static void add_axes(Builder *out, const TimeChart *chart, double top)
{
    for (int level = 0; level <= 2; level++) {
        int y = TOP + HEIGHT - level * HEIGHT / 2;
        builder_format(out, "<path class=grid d='M%d %dH%d'/><text x=%d y=%d text-anchor=end>%.4g</text>", LEFT, y,
                       RIGHT, LEFT - 6, y + 4, top * level / 2);
    }
    builder_format(out, "<text x=%d y=%d>%s</text><text x=%d y=%d text-anchor=end>%s</text>", LEFT, TOP + HEIGHT + 18,
                   moment_of(out->arena, chart, 0), RIGHT, TOP + HEIGHT + 18,
                   moment_of(out->arena, chart, CHART_STEPS));
}

static void add_tip(Builder *out, const TimeChart *chart, const Series *series, size_t step)
{
    builder_format(out, "<title>%s, ", moment_of(out->arena, chart, (double)step));
    add_html(out, text_of(series->name));
    builder_format(out, ": %.4g</title>", series->values[step]);
}

static void add_bars(Builder *out, const TimeChart *chart, double top)
{
    for (size_t step = 0; step < CHART_STEPS; step++) {
        double y = TOP + HEIGHT;
        for (const Series *series = chart->series; series < chart->series + chart->count; series++) {
            double height = series->values[step] / top * HEIGHT;
            if (height <= 0)
                continue;
            y -= height;
            builder_format(out, "<rect class=%s x=%zu y=%.1f width=%d height=%.1f>", series->colour,
                           LEFT + step * STEP_WIDTH + 1, y, STEP_WIDTH - 2, height);
            add_tip(out, chart, series, step);
            builder_add_string(out, "</rect>");
        }
    }
}

static void add_line(Builder *out, const TimeChart *chart, const Series *series, double top)
{
    Builder points = {.arena = out->arena};
    for (size_t step = 0; step < CHART_STEPS; step++) {
        size_t x = LEFT + step * STEP_WIDTH + STEP_WIDTH / 2;
        double y = TOP + HEIGHT - series->values[step] / top * HEIGHT;
        if (series->values[step] < 0)
            continue;
        builder_format(&points, "%zu,%.1f ", x, y);
        builder_format(out, "<circle class=%s cx=%zu cy=%.1f r=2.5>", series->colour, x, y);
        add_tip(out, chart, series, step);
        builder_add_string(out, "</circle>");
    }
    builder_format(out, "<polyline class=%s points='%s'/>", series->colour, builder_string(&points));
}

void add_time_chart(Builder *out, const TimeChart *chart)
{
    double top = top_of(chart);
    builder_format(out, "<figure><figcaption>%s</figcaption>", chart->title);
    if (!chart->count) {
        builder_add_string(out, "<p class=none>None</p></figure>\n");
        return;
    }
    builder_format(out, "<svg viewBox='0 0 %d %d' role=img aria-label='%s'>", RIGHT + 4, TOP + HEIGHT + 24,
                   chart->title);
    add_axes(out, chart, top);
    if (chart->is_stacked)
        add_bars(out, chart, top);
    for (size_t index = 0; !chart->is_stacked && index < chart->count; index++)
        add_line(out, chart, &chart->series[index], top);
    builder_add_string(out, "</svg><p class=legend>");
    for (const Series *series = chart->series; series < chart->series + chart->count; series++) {
        builder_format(out, "<span class=%s>", series->colour);
        add_html(out, text_of(series->name));
        builder_add_string(out, "</span>");
    }
    builder_add_string(out, "</p></figure>\n");
}

void add_ranking(Builder *out, const char *title, Counts *counts)
{
    sort_counts(counts);
    builder_format(out, "<figure><figcaption>%s</figcaption><div class=ranking>", title);
    for (size_t rank = 0; rank < counts->counts.count && rank < RANKS_MAX; rank++) {
        const Count *count = counts->counts.items[rank];
        builder_add_string(out, "<span>");
        add_html(out, text_of(count->name));
        builder_format(out, "</span><svg height=14><rect class=denied height=14 width='%.1f%%'/></svg><b>%zu</b>",
                       100 * (double)count->count / (double)counts->counts.items[0]->count, count->count);
    }
    builder_add_string(out, "</div>");
    if (counts->counts.count > RANKS_MAX)
        builder_format(out, "<p class=legend>and %zu more</p>", counts->counts.count - RANKS_MAX);
    builder_add_string(out, counts->counts.count ? "</figure>\n" : "<p class=none>None</p></figure>\n");
}
