#include "audit/record/image.h"

#include "audit/record/envelope.h"
#include "base/units.h"

Text image_record(Arena *arena, const ImageReport *report)
{
    const ImageAbout *about = report->about;
    json_t *record = start_record("image", NULL);
    put_string(record, "name", report->name);
    put_string(record, "action", report->action);
    if (about) {
        put_string(record, "digest", about->digest);
        put_count(record, "layers", about->layers.count);
        put_count(record, "bytes", about->bytes);
        put_string(record, "created", format_time(arena, (double)about->created));
    }
    put_string(record, "sandbox", report->sandbox);
    put_flag(record, "busy", report->is_in_use);
    if (report->warning)
        put_warning(record, report->warning);
    return finish_record(arena, record, NULL);
}
