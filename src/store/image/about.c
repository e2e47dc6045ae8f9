#include "store/image/about.h"

#include "base/fd.h"
#include "store/entry.h"
#include "store/image/digest.h"
#include "store/image/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define ABOUT "about"
#define ABOUT_BYTES_MAX (2 * IMAGE_SETTINGS_BYTES_MAX)

/* The file is a list of strings, each ending in NUL. The variables come last. */
enum { AT_DIGEST, AT_CREATED, AT_BYTES, AT_LAYERS, AT_WORKING_FOLDER, AT_ENVIRONMENT };

static bool is_sound(const ImageAbout *about)
{
    size_t bytes = about->working_folder ? strlen(about->working_folder) : 0;
    FOR_EACH (layer, about->layers)
        if (!is_digest(*layer))
            return false;
    FOR_EACH (variable, about->environment) {
        if (**variable == '=' || !strchr(*variable, '='))
            return false;
        bytes += strlen(*variable) + 1;
    }
    return is_digest(about->digest) && about->layers.count <= IMAGE_LAYERS_MAX && bytes <= IMAGE_SETTINGS_BYTES_MAX &&
           (!about->working_folder || *about->working_folder == '/');
}

void code_about(Codec *codec, ImageAbout *about)
{
    code_string(codec, &about->digest);
    code_strings(codec, &about->layers);
    code_strings(codec, &about->environment);
    code_optional_string(codec, &about->working_folder);
    code_require(codec, !codec->is_reading || is_sound(about));
}

bool about_read(Arena *arena, int image, ImageAbout *about)
{
    Text rest;
    StringList fields = {0};
    if (!read_plain_file(arena, image, ABOUT, ABOUT_BYTES_MAX, &rest))
        return false;
    for (; rest.length && !text_end(rest)[-1]; rest = text_after(rest, strlen(rest.start) + 1))
        LIST_ADD(arena, &fields, rest.start);
    errno = EBADMSG;
    if (fields.count < AT_ENVIRONMENT)
        return false;
    *about = (ImageAbout){fields.items[AT_DIGEST],
                          list_split(arena, fields.items[AT_LAYERS], " "),
                          list_from(fields, AT_ENVIRONMENT),
                          *fields.items[AT_WORKING_FOLDER] ? fields.items[AT_WORKING_FOLDER] : NULL,
                          strtoull(fields.items[AT_BYTES], NULL, 10),
                          strtoull(fields.items[AT_CREATED], NULL, 10)};
    errno = EBADMSG;
    return is_sound(about);
}

bool about_write(int image, const ImageAbout *about)
{
    SCOPED_ARENA arena = {0};
    const char *first[] = {[AT_DIGEST] = about->digest,
                           [AT_CREATED] = arena_format(&arena, "%" PRIu64, about->created),
                           [AT_BYTES] = arena_format(&arena, "%" PRIu64, about->bytes),
                           [AT_LAYERS] = list_join(&arena, about->layers, " "),
                           [AT_WORKING_FOLDER] = about->working_folder ? about->working_folder : ""};
    StringList fields = {first, COUNT_OF(first)};
    list_extend(&arena, &fields, about->environment);
    return write_strings_unsynced(&arena, image, ABOUT, fields);
}
