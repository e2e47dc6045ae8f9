/* The record that describes an image of the store. */
#pragma once

#include "store/image/about.h"

/* Parts that do not apply are zero. */
typedef struct {
    const char *name;
    const char *action;
    const ImageAbout *about;
    const char *sandbox;
    bool is_in_use;
    const char *warning;
} ImageReport;

Text image_record(Arena *arena, const ImageReport *report);
