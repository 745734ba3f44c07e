#include "proto/wire/answer.h"

#include <string.h>

#include "proto/wire/decimal.h"

/* With its comma. */
static size_t widest_number(seg_type type)
{
    return 1 + (type == SEG_UINT8    ? strlen("255")
                : type == SEG_UINT16 ? SEG_WIDEST_WHOLE
                                     : SEG_WIDEST_FLOAT);
}

size_t seg_answer_bound(const seg_answer *answer)
{
    size_t bound = 0;
    for (const seg_piece *piece = answer->pieces; piece < answer->pieces + answer->count; piece++) {
        bound += piece->numbers.data
                     ? seg_array_count(&piece->numbers) * widest_number(piece->numbers.type)
                     : piece->bytes.size;
    }
    return bound;
}

static char *write_numbers(char *out, const seg_array *array)
{
    const size_t count = seg_array_count(array);
    const seg_type type = array->type;
    const void *data = array->data;
    for (size_t index = 0; index < count; index++) {
        out = type == SEG_UINT8    ? seg_write_whole(out, ((const uint8_t *)data)[index])
              : type == SEG_UINT16 ? seg_write_whole(out, ((const uint16_t *)data)[index])
                                   : seg_write_float(out, ((const float *)data)[index]);
        *out++ = ',';
    }
    return out - (count > 0);
}

size_t seg_answer_write(const seg_answer *answer, uint8_t *buffer, size_t *json_size)
{
    uint8_t *out = buffer;
    *json_size = 0;
    for (int index = 0; index < answer->count; index++) {
        const seg_piece *piece = &answer->pieces[index];
        if (piece->numbers.data) {
            out = (uint8_t *)write_numbers((char *)out, &piece->numbers);
        } else if (piece->bytes.size > 0) {
            out = mempcpy(out, piece->bytes.data, piece->bytes.size);
        }
        if (index < answer->json_pieces) {
            *json_size = (size_t)(out - buffer);
        }
    }
    return (size_t)(out - buffer);
}
