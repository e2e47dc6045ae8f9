/* Charts as inline SVG. The page's style sheet has the colours. */
#pragma once

#include "audit/report/tally.h"

enum { CHART_STEPS = 48 };

typedef struct {
    const char *name;
    const char *colour;         /* a class of the style sheet */
    double values[CHART_STEPS]; /* negative where there is none */
} Series;

typedef struct {
    const char *title;
    double start; /* of the first step, and of the one after the last */
    double end;
    double top;      /* 0 fits the values */
    bool is_stacked; /* as bars; else each series is a line */
    const Series *series;
    size_t count;
} TimeChart;

void add_time_chart(Builder *out, const TimeChart *chart);
/* The largest few, as a bar each. */
void add_ranking(Builder *out, const char *title, Counts *counts);
