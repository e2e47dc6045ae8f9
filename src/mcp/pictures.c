#include "mcp/pictures.h"

#include <sodium.h>

/* In base64, of one result. With the output this still fits the 10 MiB line that the official clients take. */
enum { PICTURES_BYTES_MAX = 4 * 1024 * 1024 };

/* Of the kinds that models take. The bytes decide, since a client fails the whole request over a wrong label. */
static const char *mime_type_of(Text bytes)
{
    if (text_starts_with(bytes, "\x89PNG\r\n\x1a\n"))
        return "image/png";
    if (text_starts_with(bytes, "\xff\xd8\xff"))
        return "image/jpeg";
    if (bytes.length > sizeof "GIF89a" && (text_starts_with(bytes, "GIF87a") || text_starts_with(bytes, "GIF89a")))
        return "image/gif";
    enum { RIFF_HEADER_BYTES = 8 };
    bool is_riff = bytes.length > RIFF_HEADER_BYTES && text_starts_with(bytes, "RIFF");
    return is_riff && text_starts_with(text_after(bytes, RIFF_HEADER_BYTES), "WEBP") ? "image/webp" : NULL;
}

static const char *type_in_base64(const char *base64)
{
    SCOPED_ARENA arena = {0};
    size_t room = strlen(base64);
    size_t length = 0;
    char *bytes = arena_alloc_unset(&arena, room + 1, 1);
    if (sodium_base642bin((unsigned char *)bytes, room, base64, room, NULL, &length, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        return NULL;
    return mime_type_of((Text){bytes, length});
}

typedef struct {
    json_t *structured;
    json_t *blocks;
    json_t *types;
    size_t bytes;
} Pictures;

static void add_picture(Pictures *pictures, const char *base64, const char *type)
{
    if (!type) {
        put_warning(pictures->structured, "an image was left out, as it is not PNG, JPEG, GIF or WebP");
    } else if (strlen(base64) > PICTURES_BYTES_MAX - pictures->bytes) {
        put_warning(pictures->structured, "an image was left out, as a result holds 3 MiB of them; make it smaller");
    } else {
        pictures->bytes += strlen(base64);
        append(pictures->blocks, pack("{ss ss ss}", "type", "image", "data", base64, "mimeType", type));
        append(pictures->types, pack("{ss}", "mime_type", type));
    }
}

json_t *take_pictures(json_t *structured)
{
    json_auto_t *types = json_array();
    Pictures pictures = {structured, json_array(), types};
    const json_t *images = json_object_get(structured, "images");
    for (size_t index = 0; index < json_array_size(images); index++) {
        const char *base64 = string_in(json_array_get(images, index), "data_base64");
        add_picture(&pictures, base64, type_in_base64(base64));
    }
    const char *file = string_in(structured, "data_base64");
    const char *type = *file ? type_in_base64(file) : NULL;
    if (type) {
        add_picture(&pictures, file, type);
        json_object_del(structured, "data_base64");
    }
    json_object_del(structured, "images");
    if (json_array_size(types))
        put(structured, "images", json_incref(types));
    return pictures.blocks;
}
