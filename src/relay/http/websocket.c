#include "relay/http/websocket.h"

#include "relay/wire.h"

#include <endian.h>
#include <sys/param.h>

enum { IS_FINAL = 0x80, EXTENSION_BITS = 0x70, OPCODE_BITS = 0x0f, IS_CONTROL = 0x08, IS_MASKED = 0x80 };
enum { LENGTH_BITS = 0x7f, LENGTH_IN_TWO = 126, LENGTH_IN_EIGHT = 127, SHORT_HEAD_BYTES = 2 };

static size_t whole_head_length(const Frames *frames)
{
    unsigned length = frames->head_length < SHORT_HEAD_BYTES ? 0 : frames->head[1] & LENGTH_BITS;
    return SHORT_HEAD_BYTES + (length == LENGTH_IN_TWO     ? sizeof(uint16_t)
                               : length == LENGTH_IN_EIGHT ? sizeof(uint64_t)
                                                           : 0);
}

/* Nothing is held back past its end, so such a frame keeps its head. The others are cut into fragments anew. */
static bool is_whole(const Frames *frames)
{
    return frames->head[0] & IS_FINAL && frames->head[0] & OPCODE_BITS;
}

static bool begin_payload(Frames *frames, Queue *out)
{
    Text head = {(const char *)frames->head, frames->head_length};
    Wire length = {text_after(head, SHORT_HEAD_BYTES)};
    unsigned opcode = frames->head[0] & OPCODE_BITS;
    frames->left = length.rest.length ? wire_number(&length, length.rest.length) : frames->head[1] & LENGTH_BITS;
    frames->is_in_payload = true;
    if (is_whole(frames))
        queue_add(out, head);
    else if (opcode)
        frames->next_opcode = opcode;
    return !(frames->head[0] & EXTENSION_BITS) && !(frames->head[1] & IS_MASKED) &&
           (is_whole(frames) || !(opcode & IS_CONTROL));
}

/* A length must be in its shortest form. */
static void add_fragment(Frames *frames, Text payload, bool is_final, Queue *out)
{
    size_t width = payload.length < LENGTH_IN_TWO ? 0
                   : payload.length <= UINT16_MAX ? sizeof(uint16_t)
                                                  : sizeof(uint64_t);
    uint64_t length = htobe64(payload.length);
    char head[] = {(char)((is_final ? IS_FINAL : 0) | frames->next_opcode),
                   (char)(!width                      ? payload.length
                          : width == sizeof(uint16_t) ? LENGTH_IN_TWO
                                                      : LENGTH_IN_EIGHT)};
    queue_add(out, (Text){head, sizeof head});
    queue_add(out, (Text){(const char *)&length + sizeof length - width, width});
    queue_add(out, payload);
    frames->next_opcode = 0;
}

static void pass_payload(Frames *frames, const Swaps *swaps, Text part, Queue *out)
{
    frames->left -= part.length;
    bool is_last = !frames->left && frames->head[0] & IS_FINAL;
    Text ready = scrub(frames->head[0] & IS_CONTROL ? &frames->control : &frames->message, swaps, part, is_last);
    if (is_whole(frames))
        queue_add(out, ready);
    else if (ready.length || is_last)
        add_fragment(frames, ready, is_last, out);
    frames->is_in_payload = frames->left;
    frames->head_length = frames->left ? frames->head_length : 0;
}

bool frames_pass(Frames *frames, const Swaps *swaps, Text bytes, Queue *out)
{
    while (bytes.length) {
        if (!frames->is_in_payload) {
            frames->head[frames->head_length++] = (unsigned char)*bytes.start;
            bytes = text_after(bytes, 1);
            if (frames->head_length < whole_head_length(frames))
                continue;
            if (!begin_payload(frames, out))
                return false;
        }
        size_t count = MIN(bytes.length, frames->left);
        pass_payload(frames, swaps, (Text){bytes.start, count}, out);
        bytes = text_after(bytes, count);
    }
    return true;
}

void frames_free(Frames *frames)
{
    scrubber_free(&frames->message);
    scrubber_free(&frames->control);
}
